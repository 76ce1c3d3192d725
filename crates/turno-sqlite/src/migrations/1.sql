-- Every name starts with turno_, because the file may be the application's own database.
-- Times are microseconds since 1970. States are 0 scheduled, 1 waiting, 2 ready, 3 running, 4 succeeded, 5 dead and
-- 6 cancelled.

CREATE TABLE turno_lanes (
    id INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    kind TEXT NOT NULL,
    priority INTEGER NOT NULL,
    UNIQUE (queue, kind, priority)
);

CREATE TABLE turno_jobs (
    seq INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    lane INTEGER NOT NULL,
    state INTEGER NOT NULL,
    at INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0,
    holder TEXT,
    token INTEGER,
    claimed_at INTEGER,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    completed INTEGER NOT NULL DEFAULT 0,
    last_server TEXT,
    last_started_at INTEGER,
    options TEXT,
    error TEXT,
    output TEXT,
    payload TEXT NOT NULL
);

-- Serves claims, listings and retention alike.
CREATE INDEX turno_jobs_by_lane ON turno_jobs (state, lane, at, id);
CREATE INDEX turno_jobs_scheduled ON turno_jobs (at) WHERE state = 0;

-- Kept in step by each write. A lane and state without jobs has no row.
CREATE TABLE turno_counts (
    state INTEGER NOT NULL,
    lane INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    PRIMARY KEY (state, lane)
) WITHOUT ROWID;

CREATE TABLE turno_attachments (
    job BLOB NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job, name)
);

CREATE TABLE turno_keys (
    name TEXT PRIMARY KEY,
    job BLOB NOT NULL,
    expires_at INTEGER
) WITHOUT ROWID;

CREATE INDEX turno_keys_expiring ON turno_keys (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE turno_records (
    space TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    due INTEGER,
    value TEXT NOT NULL,
    PRIMARY KEY (space, name)
);

CREATE INDEX turno_records_due ON turno_records (space, due) WHERE due IS NOT NULL;

CREATE TABLE turno_servers (
    id TEXT PRIMARY KEY,
    lock_file TEXT NOT NULL,
    info TEXT NOT NULL
);

-- The one table that applications write to. A constraint's name is the message that its violation shows.
CREATE TABLE turno_intake (
    id TEXT NOT NULL PRIMARY KEY DEFAULT (lower(printf(
        '%08x-%04x-7%.3s-8%.3s-%s',
        CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER) >> 16,
        CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER) & 65535,
        hex(randomblob(2)), hex(randomblob(2)), hex(randomblob(6))
    ))),
    kind TEXT NOT NULL,
    payload TEXT NOT NULL DEFAULT '{}',
    queue TEXT NOT NULL DEFAULT 'default',
    priority INTEGER NOT NULL DEFAULT 0,
    run_at TEXT,
    once_key TEXT,
    unique_key TEXT,
    options TEXT,
    CONSTRAINT "id must be a UUID in lower case" CHECK (
        typeof(id) = 'text' AND id GLOB '????????-????-????-????-????????????' AND length(CAST(id AS BLOB)) = 36
        AND length(replace(id, '-', '')) = 32 AND id NOT GLOB '*[^0-9a-f-]*'
    ),
    CONSTRAINT "kind, queue and keys must be 1 to 255 bytes" CHECK (
        length(CAST(kind AS BLOB)) BETWEEN 1 AND 255 AND length(CAST(queue AS BLOB)) BETWEEN 1 AND 255
        AND length(CAST(once_key AS BLOB)) BETWEEN 1 AND 255 AND length(CAST(unique_key AS BLOB)) BETWEEN 1 AND 255
    ),
    CONSTRAINT "keys must be text, not blobs" CHECK (typeof(once_key) <> 'blob' AND typeof(unique_key) <> 'blob'),
    CONSTRAINT "payload must be JSON of at most 1 MiB" CHECK (
        length(CAST(payload AS BLOB)) <= 1048576 AND json_valid(payload)
    ),
    CONSTRAINT "priority must be an integer from -32768 to 32767" CHECK (
        typeof(priority) = 'integer' AND priority BETWEEN -32768 AND 32767
    ),
    CONSTRAINT "run_at must be a time such as 2030-01-31 09:00:00Z" CHECK (
        run_at IS NULL OR (run_at GLOB '????-??-??*' AND julianday(run_at) IS NOT NULL)
    ),
    CONSTRAINT "set once_key or unique_key, not both" CHECK (once_key IS NULL OR unique_key IS NULL)
);
