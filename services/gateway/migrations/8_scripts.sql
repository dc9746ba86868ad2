-- Replies that were too large to show, for a second selection.
CREATE TABLE kept_results (
    -- A version 7 UUID, so the order of ids is that of time.
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    size BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- Encrypted for its owner, with the names of the tools that it came from.
    reply TEXT NOT NULL
);

-- JSON: what a script's approved run has written so far, and the approval that it waits for next.
ALTER TABLE approvals ADD COLUMN trail TEXT;
-- Encrypted: all that a paused script has been told, from which it is replayed.
ALTER TABLE approvals ADD COLUMN journal TEXT;

ALTER TABLE audit ADD COLUMN script TEXT NOT NULL DEFAULT '';
CREATE INDEX audit_by_script ON audit (script, id) WHERE script <> '';
