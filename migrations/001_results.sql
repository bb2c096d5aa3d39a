CREATE TABLE workloads (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE, -- The digest of the definition.
    is_custom  INTEGER NOT NULL,
    title      TEXT NOT NULL,
    created_ms INTEGER NOT NULL
) STRICT;

-- Apart, so that listing workloads never pages through a large space.
CREATE TABLE workload_definitions (
    workload   INTEGER PRIMARY KEY REFERENCES workloads,
    definition TEXT NOT NULL -- Canonical JSON.
) STRICT;

CREATE TABLE configs (
    number INTEGER PRIMARY KEY,
    text   TEXT NOT NULL UNIQUE -- Canonical JSON; 'null' is the vendor's kernel.
) STRICT;

-- The results that may be compared: one workload on one platform in one environment.
CREATE TABLE series (
    number       INTEGER PRIMARY KEY,
    workload     INTEGER NOT NULL REFERENCES workloads,
    platform     TEXT NOT NULL,
    env          TEXT NOT NULL, -- Canonical JSON; 'null' if the results name none.
    result_count INTEGER NOT NULL DEFAULT 0 CHECK (result_count >= 0),
    last_result  INTEGER NOT NULL DEFAULT 0,
    UNIQUE (workload, platform, env)
) STRICT;

CREATE TABLE retractions (
    number     INTEGER PRIMARY KEY,
    reason     TEXT NOT NULL,
    author     TEXT,
    created_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE results (
    number     INTEGER PRIMARY KEY, -- Rows are never deleted, so no number is used twice.
    series     INTEGER NOT NULL REFERENCES series,
    config     INTEGER NOT NULL REFERENCES configs,
    status     INTEGER NOT NULL CHECK (status BETWEEN 0 AND 4), -- tw_result_status; 0 is a success.
    time_us    REAL CHECK (time_us > 0 AND time_us <= 1e12),    -- The median of its samples.
    created_ms INTEGER NOT NULL,
    retraction INTEGER REFERENCES retractions,
    trial      INTEGER,
    import     INTEGER,
    key        TEXT,
    author     TEXT,
    source     TEXT,
    metrics    TEXT, -- A JSON object.
    samples    BLOB, -- Little-endian doubles in the order given; NULL where `time_us` is the only one.
    CHECK ((status = 0) = (time_us IS NOT NULL))
) STRICT;

CREATE INDEX results_by_series ON results (series) WHERE retraction IS NULL;
CREATE INDEX results_failed ON results (series) WHERE status != 0 AND retraction IS NULL;
CREATE UNIQUE INDEX results_by_key ON results (series, key) WHERE key IS NOT NULL AND retraction IS NULL;
CREATE UNIQUE INDEX results_by_trial ON results (trial) WHERE trial IS NOT NULL;
CREATE INDEX results_by_import ON results (import) WHERE import IS NOT NULL;
CREATE INDEX results_retracted ON results (number) WHERE retraction IS NOT NULL;

CREATE TRIGGER results_are_never_edited
BEFORE UPDATE OF number, series, config, status, time_us, created_ms, trial, import, key, author, source, metrics, samples
ON results
BEGIN
    SELECT raise(ABORT, 'a result is never edited');
END;

-- The next two tables follow from the results that stand; server/store/summary.c keeps them so.

-- Each option's samples, in order, but for those that are still in its own row.
CREATE TABLE samples (
    series  INTEGER NOT NULL,
    config  INTEGER NOT NULL,
    time_us REAL NOT NULL,
    count   INTEGER NOT NULL,
    PRIMARY KEY (series, config, time_us)
) STRICT, WITHOUT ROWID;

CREATE TABLE options (
    series        INTEGER NOT NULL,
    config        INTEGER NOT NULL,
    rank_us       REAL NOT NULL,    -- The median; 1e300 if it has no time or gave a wrong result.
    median_us     REAL,             -- NULL where that is `rank_us`, or there is none.
    below         INTEGER NOT NULL, -- Those in `samples` that are under the median: where a walk to any rank starts.
    sample_count  INTEGER NOT NULL,
    result_count  INTEGER NOT NULL,
    failure_count INTEGER NOT NULL,
    wrong_count   INTEGER NOT NULL,
    recent        BLOB,             -- Its newest samples, as little-endian doubles in ascending order.
    PRIMARY KEY (series, config)
) STRICT, WITHOUT ROWID;

CREATE INDEX options_by_rank ON options (series, rank_us);
