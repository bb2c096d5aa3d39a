CREATE TABLE studies (
    number       INTEGER PRIMARY KEY,
    fingerprint  TEXT NOT NULL, -- The digest of the settings that it was created with.
    name         TEXT,
    plan         TEXT,          -- NULL for a study of one workload.
    platform     TEXT NOT NULL,
    budget       INTEGER NOT NULL CHECK (budget > 0),
    seed         INTEGER NOT NULL,
    lease_ms     INTEGER NOT NULL CHECK (lease_ms > 0),
    remeasure    INTEGER NOT NULL, -- tw_remeasure
    uses_history INTEGER NOT NULL,
    is_stopped   INTEGER NOT NULL DEFAULT 0,
    author       TEXT,
    created_ms   INTEGER NOT NULL
) STRICT;

CREATE INDEX studies_by_fingerprint ON studies (fingerprint);

-- One for each workload that a study tunes.
CREATE TABLE study_parts (
    number       INTEGER PRIMARY KEY,
    study        INTEGER NOT NULL REFERENCES studies,
    series       INTEGER NOT NULL REFERENCES series,
    launches     INTEGER NOT NULL, -- Kernels of the plan that have this workload.
    predicted_us REAL NOT NULL,    -- These two are 0 without a plan.
    floor_us     REAL NOT NULL,
    is_used_up   INTEGER NOT NULL DEFAULT 0,
    -- Counts of its trials, which the triggers below keep.
    spent        INTEGER NOT NULL DEFAULT 0,
    open         INTEGER NOT NULL DEFAULT 0,
    succeeded    INTEGER NOT NULL DEFAULT 0,
    failed       INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX study_parts_by_study ON study_parts (study);
CREATE INDEX study_parts_by_series ON study_parts (series);

CREATE TABLE trials (
    number     INTEGER PRIMARY KEY,
    study      INTEGER NOT NULL REFERENCES studies,
    part       INTEGER NOT NULL REFERENCES study_parts,
    config     INTEGER NOT NULL REFERENCES configs,
    is_repeat  INTEGER NOT NULL,
    -- tw_trial_state: 0 open, 1 succeeded, 2 failed, 3 abandoned, 4 dropped.
    state      INTEGER NOT NULL DEFAULT 0 CHECK (state BETWEEN 0 AND 4),
    attempt    INTEGER NOT NULL DEFAULT 0, -- Leases so far.
    lapses     INTEGER NOT NULL DEFAULT 0, -- Leases before this one that ran out.
    worker     TEXT,
    leased_ms  INTEGER NOT NULL DEFAULT 0,
    expires_ms INTEGER NOT NULL DEFAULT 0, -- 0 before its first lease, and once handed back.
    result     INTEGER
) STRICT;

CREATE INDEX trials_by_study ON trials (study);
CREATE INDEX trials_by_part ON trials (part, config);
CREATE INDEX trials_open ON trials (study) WHERE state = 0;

-- What each ask with a key was given.
CREATE TABLE asks (
    study   INTEGER NOT NULL,
    key     TEXT NOT NULL,
    trial   INTEGER NOT NULL REFERENCES trials,
    attempt INTEGER NOT NULL,
    PRIMARY KEY (study, key, trial)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_new_trial AFTER INSERT ON trials
BEGIN
    UPDATE study_parts SET spent = spent + 1, open = open + 1, is_used_up = 0 WHERE number = new.part;
END;

CREATE TRIGGER count_changed_trial AFTER UPDATE OF state ON trials
BEGIN
    UPDATE study_parts
    SET spent = spent + (old.state = 4) - (new.state = 4), open = open + (new.state = 0) - (old.state = 0),
        succeeded = succeeded + (new.state = 1), failed = failed + (new.state = 2)
    WHERE number = new.part;
END;
