-- What an exchange and a commit share. Every writer takes its locks in this order: jobs, packs, records, intake rows,
-- keys, new ids.

-- Ends a commit, naming the job that holds a key if that is the reason.
CREATE FUNCTION turno.conflict(holder uuid DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE SQLSTATE 'TU002' USING MESSAGE = coalesce(holder::text, 'conflict');
END $$;

CREATE FUNCTION turno.write_records(writes jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new record;
BEGIN
    FOR new IN
        SELECT * FROM jsonb_to_recordset(writes)
            AS (space text, name text, expected bigint, version bigint, due bigint, value text)
        ORDER BY space, name
    LOOP
        IF new.expected IS NULL THEN
            INSERT INTO turno.records VALUES (new.space, new.name, new.version, new.due, new.value) ON CONFLICT DO NOTHING;
        ELSIF new.value IS NULL THEN
            DELETE FROM turno.records WHERE (space, name, version) = (new.space, new.name, new.expected);
        ELSE
            UPDATE turno.records SET version = new.version, due = new.due, value = new.value
            WHERE (space, name, version) = (new.space, new.name, new.expected);
        END IF;
        IF NOT FOUND THEN
            PERFORM turno.conflict();
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION turno.attach(attachments jsonb, refused uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH new AS (
        SELECT * FROM jsonb_to_recordset(attachments) AS (job uuid, name text, value text)
        WHERE job NOT IN (SELECT unnest(refused))
    ), removed AS (
        DELETE FROM turno.attachments WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM turno.attachments WHERE job = new.job AND name = new.name)
            FROM new WHERE value IS NULL
        ))
    )
    INSERT INTO turno.attachments SELECT * FROM new WHERE value IS NOT NULL
    ON CONFLICT (job, name) DO UPDATE SET value = excluded.value;
END $$;

-- Removes intake rows, and returns the ids of those that another server has admitted.
CREATE FUNCTION turno.unstage(admitted jsonb) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    wanted uuid[] := ARRAY(SELECT jsonb_array_elements_text(admitted)::uuid);
    gone uuid[];
BEGIN
    WITH removed AS (DELETE FROM turno.intake WHERE id = ANY (wanted) RETURNING id)
    SELECT array_agg(id) INTO gone FROM unnest(wanted) AS id WHERE id NOT IN (SELECT id FROM removed);
    RETURN gone;
END $$;

CREATE FUNCTION turno.change_keys(request jsonb, refused uuid[], now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    holder uuid;
BEGIN
    IF request ? 'releases' THEN
        DELETE FROM turno.keys WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM turno.keys WHERE name = freed AND job = release.job)
            FROM jsonb_to_recordset(request -> 'releases') AS release (job uuid, names text[]), unnest(names) AS freed
            WHERE release.job NOT IN (SELECT unnest(refused))
        ));
    END IF;
    IF request ? 'takes' THEN
        SELECT holders[1] INTO holder FROM turno.take_keys(ARRAY(
            SELECT (turn, job, unnest(names), turno.capped(at + "window"))::turno.ask
            FROM ROWS FROM (
                jsonb_to_recordset(request -> 'takes') AS (job uuid, names text[], at bigint, "window" bigint)
            ) WITH ORDINALITY AS take (job, names, at, "window", turn)
        ), now);
        IF holder IS NOT NULL THEN
            PERFORM turno.conflict(holder);
        END IF;
    END IF;
END $$;

-- Returns the jobs whose changes were refused, unless it must apply all or nothing.
CREATE FUNCTION turno.apply(
    changed uuid[], times bigint[], starts bigint[],
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[],
    request jsonb, all_or_nothing boolean
) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    refused uuid[];
    left_out uuid[];
    names text[];
    added record;
BEGIN
    IF cardinality(changed) > 0 THEN
        refused := turno.change(changed, times, starts, request, all_or_nothing);
    END IF;
    IF refused IS NOT NULL AND all_or_nothing THEN
        PERFORM turno.conflict();
    ELSIF refused IS NOT NULL THEN
        left_out := ARRAY(
            SELECT job FROM jsonb_to_recordset(request -> 'follow_ups') AS (job uuid, parent uuid)
            WHERE parent = ANY (refused)
        );
    END IF;
    IF request ? 'attachments' THEN
        PERFORM turno.attach(request -> 'attachments', refused);
    END IF;
    IF request ? 'records' THEN
        PERFORM turno.write_records(request -> 'records');
    END IF;
    IF request ? 'admitted' THEN
        left_out := turno.unstage(request -> 'admitted');
    END IF;
    IF request ?| '{keys, releases, takes}' THEN
        names := turno.key_names(request);
        PERFORM turno.lock_keys(names);
        PERFORM turno.change_keys(request, refused, turno.clock());
    END IF;

    IF cardinality(job_ids) > 0 THEN
        added := turno.add_jobs(job_ids, job_batches, job_options, payloads, request, left_out, turno.clock());
        -- These names come from the ids of intake rows that we have removed, so they need no lock.
        IF request ? 'forwards' AND added.duplicates IS NOT NULL THEN
            PERFORM turno.take_keys(ARRAY(
                SELECT (turn, holder, unnest(keys.names), turno.capped(turno.clock() + "window"))::turno.ask
                FROM unnest(added.duplicates, added.holders) WITH ORDINALITY AS duplicate (job, holder, turn),
                    jsonb_to_record(request -> 'forwards' -> job::text) AS keys (names text[], "window" bigint)
            ), turno.clock());
        END IF;
    END IF;
    IF names IS NOT NULL THEN
        PERFORM turno.drop_unused_keys(names);
    END IF;
    RETURN refused;
END $$;

-- Returns 'done', 'conflict', or the id of a key's holder.
CREATE FUNCTION turno.apply_all(
    changed uuid[], times bigint[], starts bigint[],
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[], request jsonb
) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM turno.apply(changed, times, starts, job_ids, job_batches, job_options, payloads, request, true);
    RETURN 'done';
EXCEPTION WHEN SQLSTATE 'TU002' THEN
    RETURN SQLERRM;
END $$;
