-- A plan is a snapshot, and never changes. Columns called `summary`, `details`, `members` and `tiling` hold the members
-- of JSON objects, as server/formats/plan_json.h describes them.
CREATE TABLE plans (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    graph      INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    platform   TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    summary    TEXT NOT NULL,
    details    TEXT NOT NULL -- Last, so that a list reads none of it.
) STRICT;

CREATE INDEX plans_by_graph ON plans (graph);

CREATE TABLE plan_groups (
    plan         INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position     INTEGER NOT NULL,
    workload     INTEGER NOT NULL REFERENCES workloads,
    config       TEXT NOT NULL,
    source       TEXT NOT NULL,
    count        INTEGER NOT NULL,
    predicted_us REAL NOT NULL,
    measured_us  REAL NOT NULL, -- 0 if there is none.
    headroom_us  REAL NOT NULL,
    members      TEXT NOT NULL,
    tiling       TEXT NOT NULL,
    PRIMARY KEY (plan, position)
) STRICT;

CREATE TABLE plan_kernels (
    plan           INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position       INTEGER NOT NULL,
    group_position INTEGER NOT NULL,
    start_us       REAL NOT NULL,
    memory_bytes   INTEGER NOT NULL,
    members        TEXT NOT NULL,
    PRIMARY KEY (plan, position)
) STRICT, WITHOUT ROWID;

-- The state of each workload's results and choice when the plan was last found to be current.
CREATE TABLE plan_workloads (
    plan     INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    workload INTEGER NOT NULL REFERENCES workloads,
    stamp    TEXT NOT NULL,
    PRIMARY KEY (plan, workload)
) STRICT, WITHOUT ROWID;

CREATE INDEX plans_by_workload ON plan_workloads (workload);
