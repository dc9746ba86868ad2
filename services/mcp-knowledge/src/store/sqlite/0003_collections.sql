CREATE TABLE collections (
    name TEXT PRIMARY KEY,
    -- JSON, with its readers and writers.
    record TEXT NOT NULL
);

ALTER TABLE documents ADD COLUMN collection TEXT NOT NULL DEFAULT 'default';
-- Milliseconds since 1970. The first release kept no time.
ALTER TABLE documents ADD COLUMN updated_at BIGINT;
-- JSON: where the document came from, and how it was read.
ALTER TABLE documents ADD COLUMN origin TEXT NOT NULL DEFAULT '{}';
CREATE INDEX documents_by_collection ON documents (collection, id);
