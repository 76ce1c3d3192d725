-- The guards and the effect that the changes `first` to `last` share.
CREATE TYPE turno.edit AS (
    first integer, last integer, token bigint, version bigint, effect text,
    state smallint, attempts bigint, runs bigint, last_server text, error text, output text,
    needs_lock boolean
);

-- Deletes and returns the packs that may hold the jobs of these claims, and those that hold these other jobs.
--
-- Deleting locks them, in the order of their places. If one was replaced while we waited for it, we let go of all and
-- start again, because to lock its successor now would break that order.
CREATE FUNCTION turno.lift(claims jsonb, others uuid[]) RETURNS turno.packs[] LANGUAGE plpgsql AS $$
DECLARE
    lifted turno.packs[];
    has_all boolean;
BEGIN
    LOOP
        BEGIN
            WITH wanted AS (
                SELECT pack.ctid FROM jsonb_to_recordset(claims) AS claim (token bigint, low uuid, high uuid),
                    LATERAL (SELECT ctid, first_id, last_id FROM turno.packs WHERE token = claim.token OFFSET 0) AS pack
                WHERE first_id <= high AND last_id >= low
                UNION
                SELECT pack.ctid FROM turno.jobs AS job,
                    LATERAL (SELECT ctid FROM turno.packs WHERE batch = job.batch AND job.id = ANY (ids) LIMIT 1) AS pack
                WHERE job.id = ANY (others)
            ), deleted AS (
                DELETE FROM turno.packs AS pack WHERE ctid = ANY (ARRAY(SELECT * FROM wanted)) RETURNING pack
            )
            SELECT array_agg(pack), count(*) = (SELECT count(*) FROM wanted) INTO lifted, has_all FROM deleted;
            IF has_all THEN
                RETURN lifted;
            END IF;
            RAISE SQLSTATE 'TU001';
        EXCEPTION WHEN SQLSTATE 'TU001' THEN
        END;
    END LOOP;
END $$;

CREATE FUNCTION turno.moved(INOUT pack turno.packs, edit turno.edit, ids uuid[], times bigint[], starts bigint[])
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    pack.ids := ids;
    pack.at := times[1];
    pack.ends := CASE WHEN edit.state >= 4 THEN times END;
    pack.starts := CASE WHEN edit.last_server IS NOT NULL THEN starts END;
    pack.version := pack.version + 1;
    pack.state := edit.state;
    pack.attempts := edit.attempts;
    pack.runs := edit.runs;
    pack.last_server := edit.last_server;
    pack.error := edit.error;
    pack.output := edit.output;
    pack.holder := NULL;
    pack.token := NULL;
    pack.claimed_at := NULL;
    pack.cancel_requested := NULL;
END $$;

-- Applies the effects whose guards hold, and returns the jobs of the others.
--
-- A job that a caller's transaction is completing has its row locked: we wait for that if we may, and otherwise refuse
-- the change. The usual change, a plain success in a claim that has no such transaction open, touches no job's row.
CREATE FUNCTION turno.change(job_ids uuid[], times bigint[], starts bigint[], request jsonb, may_wait boolean)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    edits turno.edit[];
    edit turno.edit;
    to_lock uuid[];
    unclaimed uuid[];
    locked uuid[];
    locked_completions bigint[];
    lifted turno.packs[];
    added turno.packs[];
    pack turno.packs;
    piece record;
    refused uuid[];
    released uuid[];
    deleted uuid[];
BEGIN
    FOR edit IN SELECT * FROM jsonb_populate_recordset(NULL::turno.edit, request -> 'edits') LOOP
        edit.needs_lock := may_wait OR edit.version IS NOT NULL OR edit.state IS DISTINCT FROM 4
            OR pg_try_advisory_xact_lock(edit.token) IS NOT TRUE;
        edits := edits || edit;
        FOR place IN edit.first .. CASE WHEN edit.needs_lock THEN edit.last ELSE 0 END LOOP
            to_lock := to_lock || job_ids[place];
            IF edit.token IS NULL THEN
                unclaimed := unclaimed || job_ids[place];
            END IF;
        END LOOP;
    END LOOP;

    IF may_wait THEN
        SELECT array_agg(id), array_agg(coalesce(completions, 0)) INTO locked, locked_completions
        FROM (SELECT id, completions FROM turno.jobs WHERE id = ANY (to_lock) ORDER BY id FOR NO KEY UPDATE) AS job;
    ELSIF to_lock IS NOT NULL THEN
        SELECT array_agg(id), array_agg(coalesce(completions, 0)) INTO locked, locked_completions
        FROM (SELECT id, completions FROM turno.jobs WHERE id = ANY (to_lock) FOR NO KEY UPDATE SKIP LOCKED) AS job;
    END IF;
    lifted := turno.lift(request -> 'claims', unclaimed);

    -- A piece is the jobs of one pack that have one fate. Full joins cannot be planned as nested loops.
    FOR piece IN
        SELECT pack_number, edit_number, completions, array_agg(id) AS ids, array_agg(at) AS times, array_agg(start) AS starts
        FROM (
            SELECT pack_number, edit_number, completions, CASE WHEN ends THEN turno.span_end(at) ELSE at END AS span,
                   at, id, start
            FROM (
                SELECT ordinality AS edit_number, state >= 4 AS ends, unnest(job_ids[first:last]) AS id,
                       unnest(times[first:last]) AS at, unnest(change.starts[first:last]) AS start
                FROM unnest(edits) WITH ORDINALITY
            ) AS changed
            FULL JOIN (
                SELECT ordinality AS pack_number, unnest(ids) AS id FROM unnest(lifted) WITH ORDINALITY
            ) AS member USING (id)
            FULL JOIN unnest(locked, locked_completions) AS job (id, completions) USING (id)
            ORDER BY 1, 2, 3, 4, 5, 6
        ) AS job
        GROUP BY pack_number, edit_number, completions, span
    LOOP
        pack := lifted[piece.pack_number];
        edit := edits[piece.edit_number];
        IF piece.edit_number IS NOT NULL AND (
            piece.pack_number IS NOT NULL
            AND (piece.completions IS NOT NULL OR NOT edit.needs_lock)
            AND (edit.token IS NULL OR edit.token = pack.token)
            AND (edit.version IS NULL OR edit.version = pack.version + piece.completions)
        ) IS NOT TRUE THEN
            refused := refused || piece.ids;
            edit.effect := 'keep';
        END IF;

        CASE coalesce(edit.effect, 'keep')
        WHEN 'move' THEN
            IF pack.state = 3 AND edit.needs_lock THEN
                released := released || piece.ids;
            END IF;
            pack := turno.moved(pack, edit, piece.ids, piece.times, piece.starts);
        WHEN 'keep' THEN
            pack := turno.subset(pack, piece.ids);
        WHEN 'request_cancel' THEN
            pack := turno.subset(pack, piece.ids);
            pack.cancel_requested := true;
            pack.version := pack.version + 1;
        WHEN 'delete' THEN
            deleted := deleted || piece.ids;
            CONTINUE;
        END CASE;
        added := added || pack;
    END LOOP;
    PERFORM turno.replace_packs(lifted, added);

    IF released IS NOT NULL THEN
        -- A caller whose snapshot still shows the job running now fails to serialize when it tries to complete it.
        UPDATE turno.jobs SET completed_by = NULL WHERE id = ANY (released);
    END IF;
    IF deleted IS NOT NULL THEN
        PERFORM turno.delete_jobs(deleted);
    END IF;
    RETURN refused;
END $$;
