CREATE FUNCTION turno.due_at(batch jsonb, now bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT turno.capped(greatest(now + (batch ->> 'delay')::bigint, (batch ->> 'time')::bigint))
$$;

-- Stores new jobs, apart from those left out, and returns the duplicates with their holders. Their keys are locked.
CREATE FUNCTION turno.add_jobs(
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[], request jsonb, left_out uuid[], now bigint,
    OUT duplicates uuid[], OUT holders uuid[]
) LANGUAGE plpgsql AS $$
DECLARE
    batches jsonb := request -> 'batches';
    stored record;
    pack turno.packs;
    packs turno.packs[];
BEGIN
    IF request ? 'keys' THEN
        SELECT * INTO duplicates, holders FROM turno.take_keys(ARRAY(
            SELECT (turn, job, unnest(names), turno.capped(turno.due_at(batches -> batch, now) + "window"))::turno.ask
            FROM ROWS FROM (
                jsonb_to_recordset(request -> 'keys') AS (job uuid, batch text, names text[], "window" bigint)
            ) WITH ORDINALITY AS keyed (job, batch, names, "window", turn)
            WHERE job NOT IN (SELECT unnest(left_out)) AND (SELECT id FROM turno.jobs WHERE id = job) IS NULL
        ), now);
    END IF;

    pack.version := 0;
    pack.attempts := 0;
    pack.runs := 0;
    FOR stored IN
        WITH inserted AS (
            INSERT INTO turno.jobs (id, batch, options, payload, created_at)
            SELECT *, now FROM (
                SELECT unnest(job_ids) AS id, unnest(job_batches), unnest(job_options), unnest(payloads)
            ) AS job
            WHERE id NOT IN (SELECT unnest(left_out || duplicates))
            ON CONFLICT DO NOTHING
            RETURNING id, batch
        )
        SELECT batch, array_agg(id ORDER BY id) AS ids, batches -> batch::text AS shared FROM inserted GROUP BY batch
    LOOP
        pack.batch := stored.batch;
        pack.ids := stored.ids;
        pack.lane := stored.shared ->> 'lane';
        pack.at := turno.due_at(stored.shared, now);
        pack.state := CASE WHEN pack.at > now THEN 0 ELSE 2 END;
        packs := packs || pack;
    END LOOP;
    PERFORM turno.replace_packs(NULL, packs);
END $$;

CREATE FUNCTION turno.insert_jobs(
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[], request jsonb,
    OUT duplicates uuid[], OUT holders uuid[]
) LANGUAGE plpgsql AS $$
DECLARE
    names text[];
BEGIN
    IF request ? 'keys' THEN
        names := turno.key_names(request);
        PERFORM turno.lock_keys(names);
    END IF;
    SELECT * INTO duplicates, holders
    FROM turno.add_jobs(job_ids, job_batches, job_options, payloads, request, NULL, turno.clock());
    IF names IS NOT NULL THEN
        PERFORM turno.drop_unused_keys(names);
    END IF;
END $$;

CREATE FUNCTION turno.insert_parts(wanted uuid, parts integer, OUT duplicates uuid[], OUT holders uuid[])
LANGUAGE plpgsql AS $$
DECLARE
    names text[] := ARRAY(SELECT unnest(turno.key_names(request::jsonb)) FROM turno.uploads WHERE upload = wanted);
    sent turno.uploads;
    now bigint;
BEGIN
    PERFORM turno.lock_keys(names);
    now := turno.clock();
    FOR number IN 0 .. parts - 1 LOOP
        DELETE FROM turno.uploads WHERE upload = wanted AND part = number RETURNING * INTO sent;
        IF NOT FOUND THEN
            RAISE connection_failure USING MESSAGE = 'the server restarted during a large insert';
        END IF;
        SELECT insert_parts.duplicates || added.duplicates, insert_parts.holders || added.holders
        INTO duplicates, holders
        FROM turno.add_jobs(sent.ids, sent.batches, sent.options, sent.payloads, sent.request::jsonb, NULL, now) AS added;
    END LOOP;
    PERFORM turno.drop_unused_keys(names);
END $$;
