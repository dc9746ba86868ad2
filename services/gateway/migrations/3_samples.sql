-- It has a row once the samples were added, so that one that is deleted stays deleted.
CREATE TABLE samples (added BIGINT PRIMARY KEY);

-- An earlier store has had them if any is left.
INSERT INTO samples SELECT 1 WHERE EXISTS (
    SELECT 1 FROM entries
    WHERE (kind = 'skill' AND name = 'calculation' AND record LIKE '%Arithmetic, primes, sequences and%')
       OR (kind = 'skill' AND name = 'user-directory' AND record LIKE '%Look up, add, change%')
       OR (kind = 'skill' AND name = 'document-search' AND record LIKE '%Answer questions from the%')
       OR (kind = 'skill' AND name = 'weather-and-time' AND record LIKE '%The weather, the forecast,%')
       OR (kind = 'agent' AND name = 'analyst' AND record LIKE '%Finds figures in the%')
       OR (kind = 'agent' AND name = 'helpdesk' AND record LIKE '%Answers questions about the%')
);
