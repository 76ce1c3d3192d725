CREATE FUNCTION turno.delete_jobs(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM turno.jobs WHERE id = ANY (ids);
    DELETE FROM turno.attachments WHERE job = ANY (ids);
END $$;

CREATE FUNCTION turno.prune_lane(in_state smallint, in_lane text, before bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    line NO SCROLL CURSOR FOR
        SELECT ctid AS place, pack FROM turno.packs AS pack
        WHERE state = in_state AND lane = in_lane AND last_at <= turno.span_end(before) AND at < before
        ORDER BY last_at FOR UPDATE SKIP LOCKED;
    next record;
    pack turno.packs;
    lifted turno.packs[];
    added turno.packs[];
    places tid[];
    old uuid[] := '{}';
    taken integer;
    id uuid;
BEGIN
    OPEN line;
    WHILE cardinality(old) < most LOOP
        FETCH line INTO next;
        EXIT WHEN NOT FOUND;
        pack := next.pack;
        lifted := lifted || pack;
        places := places || next.place;
        taken := width_bucket(before - 1, pack.ends);
        FOREACH id IN ARRAY pack.ids[:taken] LOOP
            old := old || id;
        END LOOP;
        IF taken < cardinality(pack.ids) THEN
            added := added || turno.slice(pack, taken + 1, cardinality(pack.ids));
        END IF;
    END LOOP;
    CLOSE line;
    IF places IS NOT NULL THEN
        DELETE FROM turno.packs WHERE ctid = ANY (places);
        PERFORM turno.replace_packs(lifted, added);
        PERFORM turno.delete_jobs(old);
    END IF;
    RETURN cardinality(old);
END $$;

-- This alone locks packs before jobs, so it gives way long before that could count as a deadlock.
CREATE FUNCTION turno.prune_old(states smallint[], befores bigint[], most bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    now bigint := turno.clock();
    patience text := set_config('lock_timeout', '100ms', true);
    ended record;
    jobs bigint := 0;
    keys bigint;
BEGIN
    FOR ended IN
        SELECT state, lane, before FROM unnest(states, befores) AS rule (state, before) JOIN turno.totals() USING (state)
    LOOP
        EXIT WHEN jobs >= most;
        jobs := jobs + turno.prune_lane(ended.state, ended.lane, ended.before, most - jobs);
    END LOOP;
    DELETE FROM turno.keys WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM turno.keys WHERE expires_at <= now ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS keys = ROW_COUNT;
    -- Left by producers that died during a large insert.
    DELETE FROM turno.uploads WHERE sent_at < clock_timestamp() - interval '1 day';
    RETURN jobs + keys;
EXCEPTION WHEN lock_not_available THEN
    RETURN 0;
END $$;
