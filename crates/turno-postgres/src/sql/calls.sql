-- The writes that Rust calls. Each is a procedure that commits before it answers, so no lock is ever held while the
-- server waits for a client, and none depends on its session.

-- Guards lock and then read in a new statement, which needs this level whatever the database's default is.
CREATE PROCEDURE turno.begin_write() LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
END $$;

CREATE FUNCTION turno.announce(news text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(turno.channel(), item) FROM unnest(news) AS item;
END $$;

-- News has a transaction of its own, so that NOTIFY's lock is not held while the write is flushed.
CREATE PROCEDURE turno.end_write(news text[] DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    COMMIT AND CHAIN;
    IF cardinality(news) > 0 THEN
        PERFORM turno.announce(news);
        COMMIT AND CHAIN;
    END IF;
    IF random() < 1.0 / 256 THEN
        PERFORM turno.fold();
        COMMIT AND CHAIN;
    END IF;
END $$;

CREATE PROCEDURE turno.insert(
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[], request text, news text[],
    INOUT duplicates uuid[] DEFAULT NULL, INOUT holders uuid[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    CALL turno.begin_write();
    SELECT * INTO duplicates, holders FROM turno.insert_jobs(job_ids, job_batches, job_options, payloads, request::jsonb);
    CALL turno.end_write(news);
END $$;

CREATE PROCEDURE turno.insert_upload(
    upload uuid, parts integer, news text[], INOUT duplicates uuid[] DEFAULT NULL, INOUT holders uuid[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    CALL turno.begin_write();
    SELECT * INTO duplicates, holders FROM turno.insert_parts(upload, parts);
    CALL turno.end_write(news);
END $$;

CREATE FUNCTION turno.settle_and_claim(
    changed uuid[], times bigint[], starts bigint[],
    job_ids uuid[], job_batches uuid[], job_options text[], job_payloads text[], request jsonb, bookmark jsonb,
    OUT refused uuid[], OUT claimed turno.claimed
) LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(changed) > 0 THEN
        refused := turno.apply(changed, times, starts, job_ids, job_batches, job_options, job_payloads, request, false);
    END IF;
    IF request ? 'claim' THEN
        claimed := turno.claim(request -> 'claim', bookmark);
    END IF;
END $$;

CREATE PROCEDURE turno.exchange(
    changed uuid[], times bigint[], run_starts bigint[],
    job_ids uuid[], job_batches uuid[], job_options text[], job_payloads text[], request text, bookmark text,
    INOUT backlog text DEFAULT NULL, INOUT refused uuid[] DEFAULT NULL, INOUT packs text[] DEFAULT NULL,
    INOUT pack_numbers bigint[] DEFAULT NULL, INOUT ids uuid[] DEFAULT NULL, INOUT starts bigint[] DEFAULT NULL,
    INOUT created bigint[] DEFAULT NULL, INOUT completions bigint[] DEFAULT NULL, INOUT options text[] DEFAULT NULL,
    INOUT payloads text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    seen jsonb := bookmark;
BEGIN
    CALL turno.begin_write();
    SELECT done.refused, (done.claimed).*
    INTO refused, packs, pack_numbers, ids, starts, created, completions, options, payloads
    FROM turno.settle_and_claim(
        changed, times, run_starts, job_ids, job_batches, job_options, job_payloads, request::jsonb, seen
    ) AS done;
    CALL turno.end_write();
    backlog := turno.backlog(seen);
END $$;

CREATE PROCEDURE turno.commit(
    changed uuid[], times bigint[], starts bigint[],
    job_ids uuid[], job_batches uuid[], job_options text[], payloads text[], request text, news text[],
    INOUT outcome text DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    CALL turno.begin_write();
    outcome := turno.apply_all(changed, times, starts, job_ids, job_batches, job_options, payloads, request::jsonb);
    CALL turno.end_write(news);
END $$;

CREATE PROCEDURE turno.promote(
    most bigint, bookmark text, INOUT promoted bigint DEFAULT NULL, INOUT lanes text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    CALL turno.begin_write();
    SELECT * INTO promoted, lanes FROM turno.promote_due(most, bookmark::jsonb);
    CALL turno.end_write();
END $$;

CREATE PROCEDURE turno.prune(states smallint[], befores bigint[], most bigint, INOUT removed bigint DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    CALL turno.begin_write();
    removed := turno.prune_old(states, befores, most);
    CALL turno.end_write();
END $$;

-- The functions through which all others are reached set the terms. A queue's tables swing between empty and huge, so
-- statistics mislead: each statement is written for one plan, which is made once for each connection.
DO $$
DECLARE
    entry record;
BEGIN
    FOR entry IN
        SELECT oid::regprocedure AS name, proname <> 'complete' AS is_ours FROM pg_proc
        WHERE pronamespace = (SELECT typnamespace FROM pg_type WHERE oid = pg_typeof(NULL::turno.packs))
            -- Made just now, so not the application's own of the same name.
            AND xmin = pg_current_xact_id()::xid
            AND proname IN (
                'insert_jobs', 'insert_parts', 'settle_and_claim', 'apply_all', 'promote_due', 'prune_old', 'fold',
                'backlog', 'staged', 'holdings', 'counts', 'read_jobs', 'list_jobs', 'complete'
            )
    LOOP
        EXECUTE format(
            'ALTER FUNCTION %s SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
             SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off %s',
            entry.name, CASE WHEN entry.is_ours THEN 'SET lock_timeout = ''5s''' END
        );
    END LOOP;
END $$;
