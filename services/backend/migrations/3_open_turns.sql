-- The turns that can go on: those that wait for approval, have begun to write, or broke off.
CREATE TABLE open_turns (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    -- The turn's place. NULL and 0 if its caller keeps the conversation.
    conversation_id TEXT REFERENCES conversations (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    -- For a turn that came with no conversation id and has written, a digest of its request.
    opening TEXT,
    -- Counts the saves, so that a turn is taken up only as it was read.
    version BIGINT NOT NULL,
    -- The token of whoever runs the turn. Nobody else can save it.
    holder TEXT NOT NULL,
    held_until BIGINT NOT NULL,
    -- 0 unless the turn waits for approval.
    waits_until BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- JSON, and NULL once the turn has finished.
    turn TEXT
);

CREATE INDEX open_turns_by_place ON open_turns (conversation_id, number);
CREATE INDEX open_turns_by_opening ON open_turns (opening, updated_at);
CREATE INDEX open_turns_by_age ON open_turns (updated_at);
CREATE INDEX open_turns_that_wait ON open_turns (owner, waits_until) WHERE waits_until > 0;

-- Every approval that an open turn has asked for.
CREATE TABLE turn_approvals (
    approval_id TEXT PRIMARY KEY,
    turn_id TEXT NOT NULL REFERENCES open_turns (id) ON DELETE CASCADE,
    has_expired BIGINT NOT NULL
);

CREATE INDEX turn_approvals_by_turn ON turn_approvals (turn_id);

-- The two databases share no JSON function, so a turn's number is found by its approval's id.
INSERT INTO open_turns
    (id, owner, conversation_id, number, version, holder, held_until, waits_until, updated_at, turn)
SELECT approval_id, owner, conversation_id,
    COALESCE((
        SELECT MIN(number) FROM turns
        WHERE turns.conversation_id = waiting_turns.conversation_id
            AND exchange LIKE '%"pending_approval":{"id":"' || approval_id || '"%'
    ), 0),
    0, '', 0, CASE WHEN turn IS NULL THEN 0 ELSE expires_at END, expires_at, turn
FROM waiting_turns;

INSERT INTO turn_approvals SELECT approval_id, approval_id, 0 FROM waiting_turns;

DROP TABLE waiting_turns;
