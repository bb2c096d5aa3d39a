-- What narrows the search for an earlier copy of a file. Imports of format 1 have none of the three.
ALTER TABLE imports ADD COLUMN workload_bits INTEGER; -- A bit for each of its workloads, chosen by the id.
ALTER TABLE imports ADD COLUMN first_moment REAL;     -- The span of its start times; NULL unless every row has one.
ALTER TABLE imports ADD COLUMN last_moment REAL;

-- Rows of an import that an earlier one had stored. Such a result stands until all its imports are retracted.
CREATE TABLE import_shares (
    import INTEGER NOT NULL,
    result INTEGER NOT NULL,
    PRIMARY KEY (import, result)
) STRICT, WITHOUT ROWID;

CREATE INDEX import_shares_by_result ON import_shares (result);

-- The workloads that launches were filed under, by what a profile can tell of them (server/formats/likeness.h).
CREATE TABLE profiled_workloads (
    likeness TEXT NOT NULL,
    workload INTEGER NOT NULL REFERENCES workloads,
    PRIMARY KEY (likeness, workload)
) STRICT, WITHOUT ROWID;
