-- A credential for an API or an MCP server. Times are milliseconds since 1970.
CREATE TABLE connections (
    source TEXT NOT NULL,
    -- SHA-256 of the source's origins and its `auth`. The credential serves no others.
    binding TEXT NOT NULL,
    -- A person, as in `person:ID`; `shared`; or `anyone` where nobody signs in.
    holder TEXT NOT NULL,
    -- Random, and new whenever `sealed` is.
    version TEXT NOT NULL,
    -- The secret or the tokens, encrypted.
    sealed TEXT NOT NULL,
    -- Until then one replica renews the token or, if `failure` says why it could not, none does.
    lease_until BIGINT NOT NULL DEFAULT 0,
    failure TEXT NOT NULL DEFAULT '',
    -- 1 if the credential was refused when it was last used.
    is_refused BIGINT NOT NULL DEFAULT 0,
    -- What an MCP server lists for this credential, encrypted, and its SHA-256. Empty until it has.
    tools TEXT NOT NULL DEFAULT '',
    tools_digest TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    PRIMARY KEY (source, binding, holder)
);

CREATE INDEX connections_by_holder ON connections (holder);

-- What OAuth keeps for a short while, encrypted: for each caller the authorization that they have
-- begun, and under the holder `registration`, Toolyard's client at the authorization server.
CREATE TABLE connection_notes (
    source TEXT NOT NULL,
    binding TEXT NOT NULL,
    holder TEXT NOT NULL,
    sealed TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (source, binding, holder)
);
