-- The digest of a graph's `body` after its name, so that a model is known under any name and on any server.
CREATE TABLE graph_fingerprints (
    graph       INTEGER PRIMARY KEY REFERENCES graphs ON DELETE CASCADE,
    fingerprint TEXT NOT NULL
) STRICT;

CREATE INDEX graphs_by_fingerprint ON graph_fingerprints (fingerprint);

INSERT INTO graph_fingerprints SELECT id, digest(substr(json_remove(body, '$.name'), 2)) FROM graphs;

-- What was asked for, and when last. Asking again gives the same plan, and moves it to the front.
CREATE TABLE plan_requests (
    plan     INTEGER PRIMARY KEY REFERENCES plans ON DELETE CASCADE,
    turn     INTEGER NOT NULL UNIQUE,
    asked_ms INTEGER NOT NULL,
    dtype    TEXT,
    env      TEXT,   -- Canonical JSON. This and the next are NULL if none was named.
    backend  INTEGER -- tw_backend
) STRICT;

INSERT INTO plan_requests (plan, turn, asked_ms, dtype)
SELECT number, number, created_ms, ('{' || summary || '}') ->> 'dtype' FROM plans;

CREATE TABLE plan_dims (
    plan   INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    symbol TEXT NOT NULL,
    extent INTEGER NOT NULL,
    PRIMARY KEY (plan, symbol)
) STRICT, WITHOUT ROWID;

INSERT INTO plan_dims SELECT number, key, value FROM plans, json_each('{' || summary || '}', '$.dims');

-- Format 1 planned as ascendc does.
ALTER TABLE plan_groups ADD COLUMN backend INTEGER NOT NULL DEFAULT 0;
UPDATE plan_groups SET members = members || ',"backend":"ascendc"';
UPDATE plans SET summary = summary || ',"asked":{},"backend":"ascendc","launch_us":0';

-- A tw_group_profile.
ALTER TABLE plan_groups ADD COLUMN lead_us REAL NOT NULL DEFAULT 0;
ALTER TABLE plan_groups ADD COLUMN is_cube INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plan_groups ADD COLUMN cores INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plan_groups ADD COLUMN busiest_cores INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plan_groups ADD COLUMN waves INTEGER NOT NULL DEFAULT 0;

UPDATE plan_groups SET (lead_us, is_cube, cores, busiest_cores, waves) = (
    SELECT figures ->> 'launch_us', figures ->> 'unit' = 'cube',
           (figures ->> '$.work_per_core[0].cores') + coalesce(figures ->> '$.work_per_core[1].cores', 0),
           figures ->> '$.work_per_core[0].cores', figures ->> '$.work_per_core[0].tiles'
    FROM (SELECT '{' || members || '}' AS figures));

-- The pipes that a group keeps busy.
CREATE TABLE plan_pipes (
    plan     INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    pipe     TEXT NOT NULL,
    busy_us  REAL NOT NULL,
    PRIMARY KEY (plan, position, pipe)
) STRICT, WITHOUT ROWID;

INSERT INTO plan_pipes
SELECT plan, position, key, value FROM plan_groups, json_each('{' || members || '}', '$.pipes_us') WHERE value > 0;
