-- Taking packs apart and putting them back.

-- Ended jobs share a pack only within the same 65 ms, which bounds the search for packs that reach across a time.
CREATE FUNCTION turno.span_end(at bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT at | 65535
$$;

CREATE FUNCTION turno.slice(INOUT pack turno.packs, first integer, last integer) LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    pack.ids := pack.ids[first:last];
    pack.ends := pack.ends[first:last];
    pack.starts := pack.starts[first:last];
END $$;

CREATE FUNCTION turno.subset(INOUT pack turno.packs, kept uuid[]) LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(kept) < cardinality(pack.ids) THEN
        SELECT array_agg(id), array_agg(ended) FILTER (WHERE ended IS NOT NULL),
               array_agg(started) FILTER (WHERE started IS NOT NULL)
        INTO pack.ids, pack.ends, pack.starts
        FROM unnest(pack.ids, pack.ends, pack.starts) AS member (id, ended, started)
        WHERE id = ANY (kept);
    END IF;
END $$;

-- Stores the packs that take the place of deleted ones, with the columns that follow from the others, and tallies the
-- difference. Empty packs are left out.
CREATE FUNCTION turno.replace_packs(deleted turno.packs[], added turno.packs[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH stored AS (
        INSERT INTO turno.packs (
            at, first_id, last_at, last_id, ready_lane, due, written,
            batch, version, attempts, runs, state, lane, last_server, error, output,
            holder, token, claimed_at, cancel_requested, ids, ends, starts
        )
        SELECT coalesce(ends[1], at), ids[1], coalesce(ends[cardinality(ids)], at), ids[cardinality(ids)],
            CASE state WHEN 2 THEN lane END, CASE state WHEN 0 THEN at END,
            CASE WHEN state IN (0, 2, 3) THEN pg_current_xact_id() END,
            batch, version, attempts, runs, state, lane, last_server, error, output,
            holder, token, claimed_at, cancel_requested, ids, ends, starts
        FROM unnest(added) WHERE cardinality(ids) > 0
        RETURNING state, lane, cardinality(ids) AS jobs
    )
    INSERT INTO turno.tallies (state, lane, jobs)
    SELECT state, lane, sum(jobs)
    FROM (SELECT * FROM stored UNION ALL SELECT state, lane, -cardinality(ids) FROM unnest(deleted)) AS moves
    GROUP BY state, lane HAVING sum(jobs) <> 0;
END $$;

-- What a pack's jobs have in common, as Rust reads it.
CREATE FUNCTION turno.describe(pack turno.packs) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT json_build_object(
        'lane', pack.lane, 'state', pack.state, 'at', pack.at, 'version', pack.version, 'attempts', pack.attempts,
        'runs', pack.runs, 'last_server', pack.last_server, 'error', pack.error, 'output', pack.output,
        'holder', pack.holder, 'token', pack.token, 'claimed_at', pack.claimed_at,
        'cancel_requested', pack.cancel_requested
    )::text
$$;
