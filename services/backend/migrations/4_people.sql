CREATE TABLE usage (
    -- In UTC, as 2026-01-31.
    day TEXT NOT NULL,
    owner TEXT NOT NULL,
    model TEXT NOT NULL,
    -- The caller's name and groups when it last spent. Each group stands between line feeds.
    name TEXT NOT NULL,
    member_of TEXT NOT NULL,
    turns BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    PRIMARY KEY (day, owner, model)
);

CREATE INDEX usage_by_owner ON usage (owner, day);

CREATE TABLE budgets (
    -- `person:ID`, `group:NAME` or `key:ID`.
    holder TEXT PRIMARY KEY,
    daily_tokens BIGINT NOT NULL
);

-- The credential that began it.
ALTER TABLE conversations ADD COLUMN credential TEXT NOT NULL DEFAULT '';
UPDATE conversations SET credential = owner;
