-- Carries a user's answer to the replica whose call waits for it, and the call's result back.
CREATE TABLE mailboxes (
    id TEXT PRIMARY KEY,
    -- Encrypted. Null while the box is empty.
    letter TEXT,
    expires_at BIGINT NOT NULL
);

-- What each program offered when it last ran, so that it need not run to be listed.
CREATE TABLE program_lists (
    source TEXT PRIMARY KEY,
    -- Encrypted for the program's definition, so that it opens for no other.
    lists TEXT NOT NULL
);
