-- Users' own platforms; the built-in ones are in the executable. A row never changes. An external one has no figures.
CREATE TABLE platforms (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE COLLATE NOCASE,
    is_assumed INTEGER NOT NULL CHECK (is_assumed IN (0, 1))
) STRICT;

CREATE TABLE platform_figures (
    platform INTEGER NOT NULL REFERENCES platforms,
    name     TEXT NOT NULL,
    value    REAL NOT NULL CHECK (value >= 0),
    PRIMARY KEY (platform, name)
) STRICT, WITHOUT ROWID;
