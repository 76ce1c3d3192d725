-- A count is the sum of its tallies. Now and then a writer folds them into one for each lane and state, and leaves a
-- mark, so that readers can pass over the deleted ones.

CREATE FUNCTION turno.totals() RETURNS TABLE (state smallint, lane text, jobs bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    folded jsonb := (SELECT mark FROM turno.folds ORDER BY number DESC LIMIT 1);
BEGIN
    RETURN QUERY SELECT tally.state, tally.lane, sum(tally.jobs)::bigint
        FROM turno.unseen(folded),
            LATERAL (SELECT * FROM turno.tallies WHERE written BETWEEN low AND high OFFSET 0) AS tally
        GROUP BY 1, 2 HAVING sum(tally.jobs) <> 0;
END $$;

-- Must be its transaction's first write, so that the new mark does not cover the new tallies.
CREATE FUNCTION turno.fold() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last turno.folds;
    new_mark jsonb;
BEGIN
    IF NOT pg_try_advisory_xact_lock(pg_typeof(last)::oid::integer, 0) THEN
        RETURN;
    END IF;
    SELECT * INTO last FROM turno.folds ORDER BY number DESC LIMIT 1;
    new_mark := turno.mark();
    WITH folded AS (
        DELETE FROM turno.tallies WHERE ctid = ANY (ARRAY(
            SELECT tally.ctid FROM turno.unseen(last.mark),
                LATERAL (SELECT ctid FROM turno.tallies WHERE written BETWEEN low AND high OFFSET 0) AS tally
        ))
        RETURNING state, lane, jobs
    )
    INSERT INTO turno.tallies (state, lane, jobs)
    SELECT state, lane, sum(jobs) FROM folded GROUP BY state, lane HAVING sum(jobs) <> 0;
    DELETE FROM turno.folds WHERE number = last.number;
    INSERT INTO turno.folds VALUES (coalesce(last.number, 0) + 1, new_mark);
END $$;

-- Ready lanes find their earliest time in the backlog.
CREATE FUNCTION turno.counts(bookmark jsonb, OUT backlog text, OUT counts text) LANGUAGE plpgsql STABLE AS $$
DECLARE
    seen jsonb := turno.look(bookmark);
    next_due bigint := jsonb_path_query_first(seen, '$.fronts[*] ? (@.lane == "").at');
BEGIN
    SELECT seen, coalesce(json_agg(counted), '[]') INTO backlog, counts
    FROM (
        SELECT total.*, (
            SELECT last_at FROM turno.packs
            WHERE total.state = 0 AND state = total.state AND lane = total.lane AND last_at >= next_due
            ORDER BY last_at LIMIT 1
        ) AS earliest
        FROM turno.totals() AS total
    ) AS counted;
END $$;
