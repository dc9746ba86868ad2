-- A person who is removed leaves a row with no id, so that nobody else becomes that owner.
CREATE TABLE people (
    -- What their callers are called, as in `person:ID`.
    owner TEXT PRIMARY KEY,
    id TEXT UNIQUE,
    -- In lower case.
    email TEXT UNIQUE,
    -- JSON: what an admin sets. Once they are removed, SHA-256 of their email address.
    record TEXT NOT NULL,
    -- JSON: the groups that the issuer named at their last sign-in.
    issuer_groups TEXT NOT NULL,
    -- 1 if a setting let them in, and not an admin.
    came_by_setting BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

-- Callers that became a person: the issuer's subjects, and keys that were attached.
CREATE TABLE aliases (
    caller TEXT NOT NULL,
    -- Empty for a key.
    issuer TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES people (owner),
    PRIMARY KEY (caller, issuer)
);

CREATE INDEX aliases_by_owner ON aliases (owner);

-- Empty for a key that is no person's.
ALTER TABLE keys ADD COLUMN owner TEXT NOT NULL DEFAULT '';
CREATE INDEX keys_by_owner ON keys (owner, created_at);

-- The credential that asked.
ALTER TABLE approvals ADD COLUMN credential TEXT NOT NULL DEFAULT '';
UPDATE approvals SET credential = owner;

-- A browser's session or a client's access, from its invitation or its code on.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    -- Empty for the invitation of the first admin.
    owner TEXT NOT NULL,
    -- JSON: what was granted, and to which client.
    terms TEXT NOT NULL,
    -- SHA-256 of its invitation or code, of the part that all its refresh tokens share, and of the
    -- one ticket that is unspent.
    opener TEXT NOT NULL UNIQUE,
    family TEXT UNIQUE,
    ticket TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- When a ticket was last spent; 0 if none has been.
    used_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX grants_by_owner ON grants (owner, created_at);
CREATE INDEX grants_by_expiry ON grants (expires_at);

-- Sessions and access tokens.
CREATE TABLE grant_tokens (
    hash TEXT PRIMARY KEY,
    grant_id TEXT NOT NULL REFERENCES grants (id) ON DELETE CASCADE,
    -- JSON.
    scopes TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX grant_tokens_by_grant ON grant_tokens (grant_id, expires_at);

-- The OAuth clients that have registered.
CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    -- JSON.
    record TEXT NOT NULL,
    -- 1 once it has been given a token.
    is_used BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
);

CREATE INDEX clients_by_age ON clients (is_used, seen_at);

-- The key, grant or subject that a person came with.
ALTER TABLE audit ADD COLUMN credential TEXT NOT NULL DEFAULT '';

-- With the outcome in each, a filter by it and by one more field reads no record to count.
CREATE INDEX audit_by_caller ON audit (caller, id, outcome);
CREATE INDEX audit_by_caller_name ON audit (caller_name, id, outcome);
CREATE INDEX audit_by_credential ON audit (credential, id, outcome);
CREATE INDEX audit_by_action ON audit (action, id, outcome);
CREATE INDEX audit_by_tool ON audit (tool, id, outcome);
CREATE INDEX audit_by_outcome ON audit (outcome, id);
CREATE INDEX audit_by_trace ON audit (trace_id, id, outcome);
