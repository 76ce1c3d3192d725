CREATE TYPE turno.stored_job AS (
    pack text, id uuid, ended bigint, started bigint, created_at bigint, completions bigint, completed_by bigint,
    options text, payload text
);

CREATE FUNCTION turno.read_jobs(wanted uuid[]) RETURNS SETOF turno.stored_job LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
        SELECT pack.description, id, pack.ends[place], pack.starts[place], created_at, completions, completed_by,
               options, payload
        FROM turno.jobs AS job, LATERAL (
            SELECT turno.describe(pack) AS description, ends, starts, array_position(ids, job.id) AS place
            FROM turno.packs AS pack WHERE batch = job.batch AND job.id = ANY (ids) LIMIT 1
        ) AS pack
        WHERE id = ANY (wanted);
END $$;

-- A page's jobs are in the packs that reach across its cursor, or else in the `most` that end next below it. Those in
-- turn are in the `most` lanes whose own next pack is highest.
CREATE FUNCTION turno.list_jobs(
    in_state smallint, in_queue text, in_kind text, since bigint, before_at bigint, before_id uuid, most bigint
) RETURNS SETOF turno.stored_job LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM turno.read_jobs(ARRAY(
        WITH shelves AS (
            SELECT state, lane FROM turno.totals()
            WHERE coalesce(state = in_state, true)
                AND (in_queue IS NULL OR lane::json ->> 0 = in_queue)
                AND (in_kind IS NULL OR lane::json ->> 1 = in_kind)
        ), highest AS (
            SELECT shelf.* FROM shelves AS shelf, LATERAL (
                SELECT last_at, last_id FROM turno.packs
                WHERE state = shelf.state AND lane = shelf.lane
                    AND last_at >= since AND (last_at, last_id) < (before_at, before_id)
                ORDER BY last_at DESC, last_id DESC LIMIT 1
            ) AS next
            ORDER BY last_at DESC, last_id DESC LIMIT most
        ), below AS (
            SELECT next.ctid FROM highest AS shelf, LATERAL (
                SELECT ctid, last_at, last_id FROM turno.packs
                WHERE state = shelf.state AND lane = shelf.lane
                    AND last_at >= since AND (last_at, last_id) < (before_at, before_id)
                ORDER BY last_at DESC, last_id DESC LIMIT most
            ) AS next
            ORDER BY last_at DESC, last_id DESC LIMIT most
        ), across AS (
            SELECT pack.ctid FROM shelves AS shelf, LATERAL (
                SELECT ctid FROM turno.packs
                WHERE state = shelf.state AND lane = shelf.lane AND shelf.state >= 4
                    AND (last_at, last_id) >= (before_at, before_id) AND last_at <= turno.span_end(before_at)
                    AND at <= before_at
                UNION ALL
                SELECT ctid FROM turno.packs
                WHERE state = shelf.state AND lane = shelf.lane AND shelf.state < 4
                    AND last_at = before_at AND last_id >= before_id AND first_id < before_id
                OFFSET 0
            ) AS pack
        )
        SELECT id FROM (
            SELECT coalesce(member.ended, pack.at) AS at, member.id
            FROM turno.packs AS pack, unnest(pack.ids, pack.ends) AS member (id, ended)
            WHERE pack.ctid = ANY (ARRAY(SELECT * FROM below UNION ALL SELECT * FROM across))
        ) AS job
        WHERE at >= since AND (at, id) < (before_at, before_id)
        ORDER BY at DESC, id DESC LIMIT most
    ));
END $$;
