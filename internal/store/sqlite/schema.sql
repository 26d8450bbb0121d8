CREATE TABLE documents (
    id         INTEGER PRIMARY KEY,
    collection TEXT NOT NULL,
    key        TEXT NOT NULL,
    format     INTEGER NOT NULL,
    until      INTEGER NOT NULL, -- microseconds since 1970
    expires    INTEGER,          -- likewise; NULL for never
    scope      TEXT,
    name       TEXT,
    node       TEXT,
    workload   TEXT,
    app        TEXT,
    body       TEXT NOT NULL,
    UNIQUE (collection, key)
);
CREATE INDEX by_expiry   ON documents (expires)                     WHERE expires IS NOT NULL;
CREATE INDEX by_scope    ON documents (collection, scope, until)    WHERE scope IS NOT NULL;
CREATE INDEX by_name     ON documents (collection, name)            WHERE name IS NOT NULL;
CREATE INDEX by_node     ON documents (collection, node, until)     WHERE node IS NOT NULL;
CREATE INDEX by_workload ON documents (collection, workload, until) WHERE workload IS NOT NULL;
CREATE INDEX by_app      ON documents (collection, app, until)      WHERE app IS NOT NULL;
PRAGMA user_version = 1;
