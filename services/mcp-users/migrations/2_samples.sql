-- It has a row once the samples were added, so that one that is deleted stays deleted.
CREATE TABLE samples (added BIGINT PRIMARY KEY);

-- An earlier store has had them if any is left.
INSERT INTO samples SELECT 1 WHERE EXISTS (
    SELECT 1 FROM users
    WHERE (user_id = '1' AND email = 'alice@example.com')
       OR (user_id = '2' AND email = 'bob@example.com')
       OR (user_id = '3' AND email = 'charlie@example.com')
);
