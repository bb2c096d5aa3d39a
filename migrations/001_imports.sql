-- A file whose results were stored. They point back here, so that they can be retracted together.
CREATE TABLE imports (
    number     INTEGER PRIMARY KEY,
    name       TEXT,
    format     TEXT NOT NULL,
    author     TEXT,
    created_ms INTEGER NOT NULL,
    row_count  INTEGER NOT NULL,
    stored     INTEGER NOT NULL,
    retracted  INTEGER NOT NULL DEFAULT 0
) STRICT;
