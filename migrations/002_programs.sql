-- A script as `tilewright pypto` captured it. The scripts of one program differ in what its workload leaves out: their
-- places, comments, tiles and pins.
CREATE TABLE scripts (
    number   INTEGER PRIMARY KEY,
    digest   TEXT NOT NULL UNIQUE, -- Of its text.
    workload INTEGER NOT NULL REFERENCES workloads,
    turn     INTEGER NOT NULL,     -- The highest is the one of its workload that was sent last.
    text     TEXT NOT NULL         -- JSON: its capture, pins and parameters.
) STRICT;

CREATE INDEX scripts_by_workload ON scripts (workload, turn);

-- For a program, the script that its space follows from.
ALTER TABLE study_parts ADD COLUMN script INTEGER REFERENCES scripts;

-- The last timeline of each config of a program.
CREATE TABLE traces (
    workload     INTEGER NOT NULL REFERENCES workloads,
    platform     TEXT NOT NULL,
    is_simulated INTEGER NOT NULL,
    config       TEXT NOT NULL,
    launches     TEXT NOT NULL, -- JSON: for each, its tasks.
    PRIMARY KEY (workload, platform, is_simulated, config)
) STRICT;
