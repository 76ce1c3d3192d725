-- Finding the front of a line without walking over what has left it.
--
-- While an old snapshot is open, deleted rows stay in their indexes, and a scan from the start slows with every job.
-- So a reader keeps a bookmark: where each line began, and a mark of which transactions it could see then. A line can
-- now begin earlier only through a row that some other transaction wrote, and the indexes on `written` find those.
-- That is exact, however late a transaction commits and however old the time of a job that returns.

-- In microseconds, because the servers of one machine start within the same second.
CREATE FUNCTION turno.started() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (date_part('epoch', pg_postmaster_start_time()) * 1000000)::bigint
$$;

CREATE FUNCTION turno.mark() RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('started', turno.started(), 'snapshot', pg_current_snapshot()::text)
$$;

-- Transaction ids mean nothing after a failover or a restore.
CREATE FUNCTION turno.is_valid(mark jsonb) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (mark -> 'started')::bigint IS NOT DISTINCT FROM turno.started()
$$;

-- The ranges of transactions that a mark could not see and we can. Leaving out the rest spares every look the rows of
-- a transaction that is still open, and those restored from a server whose ids had run ahead of this one's.
CREATE FUNCTION turno.unseen(mark jsonb) RETURNS TABLE (low xid8, high xid8) LANGUAGE sql STABLE AS $$
    SELECT open, open FROM pg_snapshot_xip((mark ->> 'snapshot')::pg_snapshot) AS open
    WHERE turno.is_valid(mark) AND pg_visible_in_snapshot(open, pg_current_snapshot())
    UNION ALL
    SELECT pg_snapshot_xmax((mark ->> 'snapshot')::pg_snapshot),
           greatest((pg_snapshot_xmax(pg_current_snapshot())::text::bigint - 1)::text::xid8, pg_current_xact_id_if_assigned())
    WHERE turno.is_valid(mark)
    UNION ALL
    SELECT '0', '9223372036854775807' WHERE NOT turno.is_valid(mark)
$$;

-- Here and elsewhere, OFFSET 0 keeps a subquery apart, so that it runs once for each outer row, on its own index.
CREATE FUNCTION turno.packs_since(mark jsonb) RETURNS SETOF turno.packs LANGUAGE sql STABLE AS $$
    SELECT pack.* FROM turno.unseen(mark),
        LATERAL (SELECT * FROM turno.packs WHERE written BETWEEN low AND high OFFSET 0) AS pack
$$;

-- A place in a lane's line of ready jobs or, if the lane is empty text, in the one line of scheduled jobs.
CREATE TYPE turno.front AS (lane text COLLATE "C", at bigint, id uuid);

-- For each line that may have jobs, a place that none of them is before.
CREATE FUNCTION turno.floors(bookmark jsonb) RETURNS turno.front[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF turno.is_valid(bookmark) THEN
        RETURN ARRAY(
            SELECT DISTINCT ON (lane) (lane, at, id)::turno.front
            FROM (
                SELECT * FROM jsonb_populate_recordset(NULL::turno.front, bookmark -> 'fronts')
                UNION ALL
                SELECT coalesce(ready_lane, ''), at, first_id FROM turno.packs_since(bookmark) WHERE state IN (0, 2)
            ) AS places
            ORDER BY lane, at, id
        );
    END IF;
    RETURN ARRAY(
        WITH RECURSIVE lines (lane, at, id) AS (
            SELECT '' COLLATE "C", -9223372036854775807, uuid '00000000-0000-0000-0000-000000000000'
            UNION ALL
            SELECT next.* FROM lines, LATERAL (
                SELECT ready_lane, at, first_id FROM turno.packs WHERE ready_lane > lines.lane
                ORDER BY ready_lane, at, first_id LIMIT 1
            ) AS next
        )
        SELECT (lane, at, id)::turno.front FROM lines
    );
END $$;

-- The intake table is in the order of its transactions, so it needs no index but that.
CREATE FUNCTION turno.first_staged(bookmark jsonb, OUT written xid8, OUT place bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT first.written, first.place INTO written, place
    FROM (
        SELECT low, 0, high FROM turno.unseen(bookmark)
        UNION ALL
        SELECT (bookmark #>> '{staged,0}')::xid8, (bookmark #>> '{staged,1}')::bigint, '9223372036854775807'
    ) AS stretch (low, low_place, high), LATERAL (
        SELECT i.written, i.place FROM turno.intake AS i
        WHERE (i.written, i.place) >= (low, low_place) AND i.written <= high
        ORDER BY i.written, i.place LIMIT 1
    ) AS first
    ORDER BY 1, 2 LIMIT 1;
END $$;

-- The backlog, which is also the next bookmark.
CREATE FUNCTION turno.look(bookmark jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    floors turno.front[] := turno.floors(bookmark);
    staged record := turno.first_staged(bookmark);
    fronts jsonb;
BEGIN
    SELECT jsonb_agg((floor.lane, first.at, first.first_id)::turno.front) INTO fronts
    FROM unnest(floors) AS floor, LATERAL (
        (SELECT at, first_id FROM turno.packs
         WHERE floor.lane <> '' AND ready_lane = floor.lane AND (at, first_id) >= (floor.at, floor.id)
         ORDER BY at, first_id LIMIT 1)
        UNION ALL
        -- The planner cannot tell from a comparison of rows that `due` is not null, as its index requires.
        (SELECT due, first_id FROM turno.packs
         WHERE floor.lane = '' AND due IS NOT NULL AND (due, first_id) >= (floor.at, floor.id)
         ORDER BY due, first_id LIMIT 1)
    ) AS first;
    RETURN turno.mark() || jsonb_build_object(
        'fronts', coalesce(fronts, '[]'),
        'staged', CASE WHEN staged.place IS NOT NULL THEN jsonb_build_array(staged.written::text, staged.place) END,
        'now', turno.clock()
    );
END $$;

CREATE FUNCTION turno.backlog(bookmark jsonb) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN turno.look(bookmark);
END $$;

CREATE FUNCTION turno.staged(bookmark jsonb, most bigint) RETURNS SETOF turno.intake LANGUAGE plpgsql STABLE AS $$
DECLARE
    first record := turno.first_staged(bookmark);
BEGIN
    RETURN QUERY SELECT * FROM turno.intake WHERE (written, place) >= (first.written, first.place)
        ORDER BY written, place LIMIT most;
END $$;

-- The running packs of one server or, if that is null, of departed ones. This bookmark holds the tokens in use.
CREATE FUNCTION turno.holdings(bookmark jsonb, server text, OUT next_bookmark text, OUT held text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tokens bigint[];
BEGIN
    IF turno.is_valid(bookmark) THEN
        tokens := ARRAY(
            SELECT jsonb_array_elements(bookmark -> 'tokens')::bigint
            UNION SELECT token FROM turno.packs_since(bookmark) WHERE state = 3
        );
    ELSE
        tokens := ARRAY(SELECT DISTINCT token FROM (SELECT token FROM turno.packs WHERE state = 3 OFFSET 0) AS running);
    END IF;
    SELECT turno.mark() || jsonb_build_object('tokens', coalesce(jsonb_agg(DISTINCT token), '[]')),
           coalesce(json_agg(json_build_object('token', token, 'cancel_requested', cancel_requested, 'ids', ids)) FILTER (
               WHERE coalesce(holder = server, holder <> ALL (ARRAY(SELECT id FROM turno.servers ORDER BY id)))
           ), '[]')
    INTO next_bookmark, held
    FROM turno.packs WHERE token = ANY (tokens);
END $$;
