-- Secrets are stored only as hashes. A revoked token keeps its row, so that access control stays on.
CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role       TEXT NOT NULL CHECK (role IN ('viewer', 'tuner', 'reviewer', 'admin')),
    hash       BLOB NOT NULL UNIQUE,
    created_ms INTEGER NOT NULL,
    revoked_ms INTEGER
) STRICT;

-- A browser's cookie holds a secret of its own, never the token.
CREATE TABLE sessions (
    hash       BLOB PRIMARY KEY,
    token      INTEGER NOT NULL REFERENCES tokens,
    expires_ms INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
