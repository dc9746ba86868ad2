-- It has a row once the samples were added, so that one that is deleted stays deleted.
CREATE TABLE samples (added BIGINT PRIMARY KEY);

-- An earlier store has had them if any is left.
INSERT INTO samples SELECT 1 WHERE EXISTS (
    SELECT 1 FROM documents JOIN tags USING (revision)
    WHERE tag = 'sample' AND id IN (
        'team-handbook', 'on-call-handbook', 'incident-response', 'release-process',
        'time-off-and-expenses'
    )
);
