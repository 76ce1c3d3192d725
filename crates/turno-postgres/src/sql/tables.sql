-- `turno.` stands for the schema that the URL names. Times are microseconds since 1970. States are 0 scheduled,
-- 1 waiting, 2 ready, 3 running, 4 succeeded, 5 dead and 6 cancelled. A lane is the JSON text [queue, kind, priority].

-- What never changes about a job. One that succeeds at once writes its row once.
CREATE TABLE turno.jobs (
    id uuid PRIMARY KEY,
    -- Shared by up to 100 jobs that were inserted together. It leads to the job's pack.
    batch uuid NOT NULL,
    created_at bigint NOT NULL,
    -- How often a handler has completed the job in its own transaction, and under which token it last did.
    completions bigint,
    completed_by bigint,
    options text,
    payload text NOT NULL
);

-- What does change. A pack is some jobs of one batch that have the same status, and each job is in exactly one. Packs
-- are never updated: a write deletes some and inserts what has become of their jobs. So load, which makes batches,
-- divides the cost of rows and indexes by up to 100.
CREATE TABLE turno.packs (
    -- The least and greatest (at, id) of its jobs. Until they have ended, they all have the same time.
    at bigint NOT NULL,
    first_id uuid NOT NULL,
    last_at bigint NOT NULL,
    last_id uuid NOT NULL,
    batch uuid NOT NULL,
    -- A job's version is this plus its completions.
    version bigint NOT NULL,
    attempts bigint NOT NULL,
    runs bigint NOT NULL,
    state smallint NOT NULL,
    lane text COLLATE "C" NOT NULL,
    last_server text,
    error text,
    output text,

    -- While running.
    holder text,
    token bigint,
    claimed_at bigint,
    cancel_requested boolean,

    -- Each index starts with a column of its own, which leaves the planner one choice whatever its statistics say.
    ready_lane text COLLATE "C",
    due bigint,
    written xid8,

    -- An entry for each job, by time and then by id: when it ended, if it has, and when its last run started, if any.
    ids uuid[] NOT NULL,
    ends bigint[],
    starts bigint[]
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);

CREATE INDEX packs_by_batch ON turno.packs (batch);
CREATE INDEX packs_listed ON turno.packs (state, lane, last_at, last_id, at, first_id);
CREATE INDEX packs_ready ON turno.packs (ready_lane, at, first_id) WHERE ready_lane IS NOT NULL;
CREATE INDEX packs_scheduled ON turno.packs (due, first_id) WHERE due IS NOT NULL;
CREATE INDEX packs_running ON turno.packs (token) WHERE token IS NOT NULL;
CREATE INDEX packs_written ON turno.packs (written) WHERE written IS NOT NULL;

-- Each write appends how it changed the counts, so that no two wait for the same row. See counts.sql.
CREATE TABLE turno.tallies (
    written xid8 NOT NULL DEFAULT pg_current_xact_id(),
    jobs bigint NOT NULL,
    state smallint NOT NULL,
    lane text COLLATE "C" NOT NULL
) WITH (vacuum_truncate = false);

CREATE INDEX tallies_written ON turno.tallies (written);

CREATE TABLE turno.folds (
    number bigint PRIMARY KEY,
    mark jsonb NOT NULL
);

-- Without a key or this, a database that publishes all its tables would refuse to delete from them.
ALTER TABLE turno.packs REPLICA IDENTITY FULL;
ALTER TABLE turno.tallies REPLICA IDENTITY FULL;

CREATE TABLE turno.attachments (
    job uuid,
    name text COLLATE "C",
    value text NOT NULL,
    PRIMARY KEY (job, name)
);

CREATE TABLE turno.keys (
    name text COLLATE "C" PRIMARY KEY,
    -- Null only within the transaction that has locked a free name.
    job uuid,
    expires_at bigint
);

CREATE INDEX keys_expiring ON turno.keys (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE turno.records (
    space text COLLATE "C",
    name text COLLATE "C",
    version bigint NOT NULL,
    due bigint,
    value text NOT NULL,
    PRIMARY KEY (space, name)
);

CREATE INDEX records_due ON turno.records (space, due) WHERE due IS NOT NULL;

CREATE TABLE turno.servers (
    id text COLLATE "C" PRIMARY KEY,
    info text NOT NULL
);

-- Apart from servers, so that claims, which read those, never meet the dead rows that renewals leave.
CREATE TABLE turno.pulses (
    server text COLLATE "C" PRIMARY KEY,
    at bigint NOT NULL
);

-- The parts of an insert that is too large for one message, until the call that stores them all.
CREATE UNLOGGED TABLE turno.uploads (
    upload uuid,
    part integer,
    sent_at timestamptz NOT NULL DEFAULT now(),
    ids uuid[] NOT NULL,
    batches uuid[] NOT NULL,
    options text[] NOT NULL,
    payloads text[] NOT NULL,
    request text NOT NULL,
    PRIMARY KEY (upload, part)
);

ALTER TABLE turno.uploads
    ALTER ids SET STORAGE EXTERNAL,
    ALTER batches SET STORAGE EXTERNAL,
    ALTER payloads SET STORAGE EXTERNAL,
    ALTER request SET STORAGE EXTERNAL;

CREATE FUNCTION turno.clock() RETURNS bigint LANGUAGE sql AS $$
    SELECT (date_part('epoch', clock_timestamp()) * 1000000)::bigint
$$;

-- No later than the last time that Rust can represent.
CREATE FUNCTION turno.capped(at bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN at > 253402207200999999 THEN 253402207200999999 ELSE at END
$$;
