-- A graph never changes. Its text comes last, so that a list reads none of it.
CREATE TABLE graphs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    digest     TEXT NOT NULL UNIQUE, -- of `body`
    name       TEXT NOT NULL,
    node_count INTEGER NOT NULL,
    dims       TEXT NOT NULL,        -- JSON: the symbols that a plan must bind
    created_ms INTEGER NOT NULL,
    body       TEXT NOT NULL         -- canonical JSON, without weights
) STRICT;
