-- Taking jobs from the front of a line. Neither claims nor promotions ever wait for a lock.

-- Deletes and returns enough packs to hold a lane's first jobs.
CREATE FUNCTION turno.lift_ready(floor turno.front, wanted bigint) RETURNS turno.packs[] LANGUAGE plpgsql AS $$
DECLARE
    -- Fetched one by one, because a FOR loop would read ahead and lock more.
    line NO SCROLL CURSOR FOR
        SELECT ctid AS place, pack, at, first_id, last_id, cardinality(ids) AS jobs FROM turno.packs AS pack
        WHERE ready_lane = floor.lane AND (at, first_id) >= (floor.at, floor.id)
        ORDER BY at, first_id FOR UPDATE SKIP LOCKED;
    next record;
    lifted turno.packs[];
    places tid[];
    reach turno.front := floor;
BEGIN
    OPEN line;
    LOOP
        FETCH line INTO next;
        -- With enough jobs in hand, only a pack whose ids lie among theirs can still matter.
        EXIT WHEN NOT FOUND OR wanted <= 0 AND (next.at, next.first_id) > (reach.at, reach.id);
        lifted := lifted || next.pack;
        places := places || next.place;
        IF wanted > 0 AND (next.at, next.last_id) > (reach.at, reach.id) THEN
            reach.at := next.at;
            reach.id := next.last_id;
        END IF;
        wanted := wanted - next.jobs;
        EXIT WHEN wanted <= 0 AND (next.at, next.first_id) = (reach.at, reach.id);
    END LOOP;
    CLOSE line;
    IF places IS NOT NULL THEN
        DELETE FROM turno.packs WHERE ctid = ANY (places);
    END IF;
    RETURN lifted;
END $$;

-- Claimed jobs, column by column. Each names its entry in `packs`, counting from 1.
CREATE TYPE turno.claimed AS (
    packs text[], pack_numbers bigint[], ids uuid[], starts bigint[], created bigint[], completions bigint[],
    options text[], payloads text[]
);

CREATE FUNCTION turno.claim(claim jsonb, bookmark jsonb, OUT claimed turno.claimed) LANGUAGE plpgsql AS $$
DECLARE
    now bigint := turno.clock();
    bytes_left bigint := claim -> 'bytes';
    floors turno.front[] := turno.floors(bookmark);
    take record;
    wanted bigint;
    lifted turno.packs[];
    added turno.packs[];
    pack turno.packs;
    taken integer;
    first record;
    described text[] := '{}';
BEGIN
    FOR take IN
        SELECT until, floor
        FROM ROWS FROM (jsonb_to_recordset(claim -> 'takes') AS (lane text, until bigint)) WITH ORDINALITY AS step
        JOIN unnest(floors) AS floor USING (lane)
        WHERE EXISTS (SELECT FROM turno.servers WHERE id = claim ->> 'server')
        ORDER BY step.ordinality
    LOOP
        wanted := take.until - coalesce(cardinality(claimed.ids), 0);
        CONTINUE WHEN wanted <= 0 OR bytes_left <= 0;
        lifted := turno.lift_ready(take.floor, wanted);
        CONTINUE WHEN lifted IS NULL;

        SELECT array_agg(pack_number) AS pack_numbers, array_agg(id) AS ids, array_agg(start) AS starts,
               array_agg(created_at) AS created, array_agg(completions) AS completions, array_agg(options) AS options,
               array_agg(payload) AS payloads, max(bytes_so_far) AS bytes, max(at) AS last_at
        INTO first
        FROM (
            SELECT *, sum(octet_length(payload)) OVER (ROWS UNBOUNDED PRECEDING) AS bytes_so_far
            FROM (
                SELECT at, unnest(ids) AS id, unnest(starts) AS start, cardinality(described) + ordinality AS pack_number
                FROM unnest(lifted) WITH ORDINALITY ORDER BY 1, 2 LIMIT wanted
            ) AS member, LATERAL (
                SELECT created_at, completions, options, payload FROM turno.jobs WHERE id = member.id OFFSET 0
            ) AS job
        ) AS job
        WHERE bytes_so_far - octet_length(payload) < bytes_left;

        added := NULL;
        FOREACH pack IN ARRAY lifted LOOP
            taken := CASE
                WHEN pack.at < first.last_at THEN cardinality(pack.ids)
                WHEN pack.at = first.last_at THEN width_bucket(first.ids[cardinality(first.ids)], pack.ids)
                ELSE 0
            END;
            IF taken < cardinality(pack.ids) THEN
                added := added || turno.slice(pack, taken + 1, cardinality(pack.ids));
                pack := turno.slice(pack, 1, taken);
            END IF;
            pack.state := 3;
            pack.version := pack.version + 1;
            pack.holder := claim ->> 'server';
            pack.token := (claim -> 'token')::bigint;
            pack.claimed_at := now;
            pack.cancel_requested := false;
            added := added || pack;
            described := described || turno.describe(pack);
        END LOOP;
        PERFORM turno.replace_packs(lifted, added);

        bytes_left := bytes_left - first.bytes;
        claimed.pack_numbers := claimed.pack_numbers || first.pack_numbers;
        claimed.ids := claimed.ids || first.ids;
        claimed.starts := claimed.starts || first.starts;
        claimed.created := claimed.created || first.created;
        claimed.completions := claimed.completions || first.completions;
        claimed.options := claimed.options || first.options;
        claimed.payloads := claimed.payloads || first.payloads;
    END LOOP;
    claimed.packs := described;
END $$;

CREATE FUNCTION turno.promote_due(most bigint, bookmark jsonb, OUT promoted bigint, OUT lanes text[])
LANGUAGE plpgsql AS $$
DECLARE
    now bigint := turno.clock();
    floor turno.front := (SELECT floor FROM unnest(turno.floors(bookmark)) AS floor WHERE lane = '');
    line NO SCROLL CURSOR FOR
        SELECT ctid AS place, pack FROM turno.packs AS pack
        WHERE (due, first_id) >= (floor.at, floor.id) AND due <= now
        ORDER BY due, first_id FOR UPDATE SKIP LOCKED;
    next record;
    pack turno.packs;
    lifted turno.packs[];
    added turno.packs[];
    places tid[];
    taken integer;
BEGIN
    promoted := 0;
    OPEN line;
    WHILE promoted < most LOOP
        FETCH line INTO next;
        EXIT WHEN NOT FOUND;
        pack := next.pack;
        lifted := lifted || pack;
        places := places || next.place;
        taken := least(cardinality(pack.ids), most - promoted);
        IF taken < cardinality(pack.ids) THEN
            added := added || turno.slice(pack, taken + 1, cardinality(pack.ids));
            pack := turno.slice(pack, 1, taken);
        END IF;
        pack.state := 2;
        added := added || pack;
        promoted := promoted + taken;
    END LOOP;
    CLOSE line;
    DELETE FROM turno.packs WHERE ctid = ANY (places);
    PERFORM turno.replace_packs(lifted, added);
    lanes := ARRAY(SELECT DISTINCT lane FROM unnest(lifted));
END $$;
