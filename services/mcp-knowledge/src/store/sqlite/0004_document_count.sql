-- An index that holds more documents than this knows that some were removed.
ALTER TABLE state RENAME COLUMN removals TO documents;
UPDATE state SET documents = (SELECT count(*) FROM documents);
