-- After these, server/service/upgrade.c refiles what format 1 stored: it needs the tilers, so it cannot be SQL.
-- A backend is a tw_backend, or -1 for none.

-- A config is built by one backend. The vendor's kernel has one row, as ascendc's.
CREATE TABLE built_configs (
    number  INTEGER PRIMARY KEY,
    text    TEXT NOT NULL, -- Canonical JSON; 'null' is the vendor's kernel.
    backend INTEGER NOT NULL,
    UNIQUE (text, backend)
) STRICT;

INSERT INTO built_configs SELECT number, text, iif(text = 'null', 0, -1) FROM configs;
DROP TABLE configs;
ALTER TABLE built_configs RENAME TO configs;

-- One workload on one platform in one environment, either measured or simulated.
CREATE TABLE marked_series (
    number       INTEGER PRIMARY KEY,
    workload     INTEGER NOT NULL REFERENCES workloads,
    platform     TEXT NOT NULL,
    env          TEXT NOT NULL, -- Canonical JSON; 'null' if the results name none.
    is_simulated INTEGER NOT NULL DEFAULT 0,
    result_count INTEGER NOT NULL DEFAULT 0 CHECK (result_count >= 0),
    last_result  INTEGER NOT NULL DEFAULT 0,
    backends     INTEGER NOT NULL DEFAULT 0, -- A bit for each backend that a tile of it has ever had a result under.
    activity     BLOB,                       -- A tw_activity, without its unused end.
    UNIQUE (workload, platform, env, is_simulated)
) STRICT;

INSERT INTO marked_series (number, workload, platform, env, result_count, last_result)
SELECT number, workload, platform, env, result_count, last_result FROM series;
DROP TABLE series;
ALTER TABLE marked_series RENAME TO series;
CREATE INDEX series_by_platform ON series (platform);

-- Faster than the chip can be: such a result is in no option's samples.
ALTER TABLE results ADD COLUMN is_impossible INTEGER NOT NULL DEFAULT 0;
CREATE INDEX results_impossible ON results (series) WHERE is_impossible AND retraction IS NULL;
-- From here on `rank_us` is also 1e300 for an option that is unreliable.
ALTER TABLE options ADD COLUMN impossible_count INTEGER NOT NULL DEFAULT 0;

-- So slow that its unit is probably wrong. An option's `sample_count` and median are of its plausible samples, if any.
ALTER TABLE results ADD COLUMN is_implausible INTEGER NOT NULL DEFAULT 0;
ALTER TABLE options ADD COLUMN plausible_samples INTEGER NOT NULL DEFAULT 0;
ALTER TABLE options ADD COLUMN implausible_samples INTEGER NOT NULL DEFAULT 0;

ALTER TABLE study_parts ADD COLUMN backend INTEGER NOT NULL DEFAULT -1;
ALTER TABLE proposals ADD COLUMN backend INTEGER NOT NULL DEFAULT -1;

-- Workloads that share it can guide each other's studies.
ALTER TABLE workloads ADD COLUMN kinship TEXT NOT NULL DEFAULT '';
CREATE INDEX workloads_by_kinship ON workloads (kinship);
