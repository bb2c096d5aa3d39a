CREATE TABLE proposals (
    number     INTEGER PRIMARY KEY,
    workload   INTEGER NOT NULL REFERENCES workloads,
    platform   TEXT NOT NULL,
    config     TEXT NOT NULL, -- Canonical JSON.
    state      TEXT NOT NULL CHECK (state IN ('open', 'approved', 'rejected', 'withdrawn', 'superseded')),
    series     INTEGER REFERENCES series, -- The environment that was current when it was decided.
    author     TEXT,          -- NULL where access control was off.
    created_ms INTEGER NOT NULL,
    reason     TEXT NOT NULL
) STRICT;

-- The approved proposal is the choice, and only one can stand.
CREATE UNIQUE INDEX choices ON proposals (workload, platform) WHERE state = 'approved';
CREATE INDEX proposals_by_workload ON proposals (workload, platform);
CREATE INDEX proposals_by_state ON proposals (state);

-- What was said and decided, in order.
CREATE TABLE reviews (
    number     INTEGER PRIMARY KEY,
    proposal   INTEGER NOT NULL REFERENCES proposals,
    verdict    TEXT NOT NULL CHECK (verdict IN ('approve', 'reject', 'comment', 'withdraw', 'supersede')),
    author     TEXT,
    created_ms INTEGER NOT NULL,
    text       TEXT,
    evidence   TEXT -- JSON, as it stood at a decision.
) STRICT;

CREATE INDEX reviews_by_proposal ON reviews (proposal);

CREATE TRIGGER proposals_are_never_edited
BEFORE UPDATE OF number, workload, platform, config, author, created_ms, reason ON proposals
BEGIN
    SELECT raise(ABORT, 'the history of reviews cannot be edited');
END;

CREATE TRIGGER reviews_are_never_edited BEFORE UPDATE ON reviews
BEGIN
    SELECT raise(ABORT, 'the history of reviews cannot be edited');
END;

CREATE TRIGGER reviews_are_never_deleted BEFORE DELETE ON reviews
BEGIN
    SELECT raise(ABORT, 'the history of reviews cannot be edited');
END;
