-- What runs in callers' own transactions.

-- The one table that applications write to. A constraint's name is the message that its violation shows.
CREATE TABLE turno.intake (
    -- A UUID of version 7: the time in milliseconds, then the random end of one of version 4.
    id uuid PRIMARY KEY DEFAULT (
        lpad(to_hex((date_part('epoch', clock_timestamp()) * 1000)::bigint), 12, '0')
        || '7' || substr(gen_random_uuid()::text, 16)
    )::uuid,
    kind text NOT NULL,
    payload text NOT NULL DEFAULT '{}',
    queue text NOT NULL DEFAULT 'default',
    priority smallint NOT NULL DEFAULT 0,
    run_at timestamptz,
    once_key text,
    unique_key text,
    options text,
    written xid8 NOT NULL DEFAULT pg_current_xact_id(),
    place bigint GENERATED ALWAYS AS IDENTITY,
    CONSTRAINT "kind, queue and keys must be 1 to 255 bytes" CHECK (
        octet_length(kind) BETWEEN 1 AND 255 AND octet_length(queue) BETWEEN 1 AND 255
        AND octet_length(once_key) BETWEEN 1 AND 255 AND octet_length(unique_key) BETWEEN 1 AND 255
    ),
    CONSTRAINT "payload must be JSON of at most 1 MiB" CHECK (
        octet_length(payload) <= 1048576 AND payload::json IS NOT NULL
    ),
    CONSTRAINT "run_at must be a time in the years 1 to 9999" CHECK (
        run_at >= '0001-01-01 00:00Z' AND run_at < '10000-01-01 00:00Z'
    ),
    CONSTRAINT "set once_key or unique_key, not both" CHECK (once_key IS NULL OR unique_key IS NULL)
) WITH (vacuum_truncate = false);

CREATE INDEX intake_in_order ON turno.intake (written, place);

-- Seconds are added apart from microseconds, because intervals are multiplied in floating point.
CREATE FUNCTION turno.to_time(at numeric) RETURNS timestamptz LANGUAGE sql STABLE STRICT AS $$
    SELECT timestamptz 'epoch' + micros / 1000000 * interval '1 second' + micros % 1000000 * interval '1 microsecond'
    FROM CAST(least(greatest(at, 0), 253402207200999999) AS bigint) AS micros
$$;

-- NOTIFY makes commits take turns, so only the first to commit after a server has gone idle sends one. The flag is a
-- sequence because that takes no row lock and is the same in every snapshot: 1 is set, and anything else is not.
CREATE SEQUENCE turno.idle MINVALUE 1 START 2 CYCLE;

CREATE FUNCTION turno.channel() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'turno_' || pg_typeof(NULL::turno.intake)::oid::text
$$;

CREATE FUNCTION turno.ring() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT last_value = 1 FROM turno.idle) THEN
        -- PostgreSQL refuses to prepare a transaction that has notified. Polling finds its jobs.
        IF nextval((SELECT tableoid FROM turno.idle)) = 2 AND current_query() !~* 'prepare[[:space:]]+transaction' THEN
            PERFORM pg_notify(turno.channel(), '');
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- Deferred to the commit, since a server may go idle while the transaction is open.
CREATE CONSTRAINT TRIGGER ring AFTER INSERT ON turno.intake DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION turno.ring();

CREATE FUNCTION turno.go_idle() RETURNS void LANGUAGE sql AS $$
    SELECT setval(tableoid, 1) FROM turno.idle WHERE last_value <> 1
$$;

CREATE FUNCTION turno.runs_under(job uuid, claim bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM turno.packs WHERE token = claim AND job = ANY (ids));
END $$;

-- Locks the job and not its pack, so that the rest of the pack can be settled while the transaction stays open. The
-- shared lock on the token tells turno.change that it must look for such locks.
CREATE FUNCTION turno.complete(job uuid, claim bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- A stale attempt must not hold up the one that has taken over.
    IF NOT turno.runs_under(job, claim) THEN
        RETURN false;
    END IF;
    -- A host that loses power now would otherwise keep the job from recovery until TCP gives up, hours later.
    IF current_setting('idle_in_transaction_session_timeout') = '0' THEN
        PERFORM set_config('idle_in_transaction_session_timeout', '30s', true);
    END IF;
    PERFORM pg_advisory_xact_lock_shared(claim);
    PERFORM FROM turno.jobs WHERE id = job FOR NO KEY UPDATE;
    UPDATE turno.jobs SET completed_by = claim, completions = coalesce(completions, 0) + 1
    WHERE id = job AND completed_by IS DISTINCT FROM claim AND turno.runs_under(job, claim);
    RETURN FOUND;
END $$;
