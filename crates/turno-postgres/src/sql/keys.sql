-- One of the names that a job asks for. The names of one turn are taken together or not at all.
CREATE TYPE turno.ask AS (turn bigint, job uuid, name text COLLATE "C", expires_at bigint);

-- Locks all the names that a transaction will touch, in one order, with a row for each that has none.
CREATE FUNCTION turno.lock_keys(names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO turno.keys (name) SELECT DISTINCT unnest(names) COLLATE "C" ORDER BY 1
    ON CONFLICT (name) DO UPDATE SET job = NULL WHERE false;
END $$;

CREATE FUNCTION turno.drop_unused_keys(names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM turno.keys WHERE name = ANY (names) AND job IS NULL;
END $$;

CREATE FUNCTION turno.key_names(request jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT jsonb_array_elements_text(entry -> 'names')
        FROM unnest(ARRAY['keys', 'releases', 'takes']) AS list, jsonb_array_elements(request -> list) AS entry
    );
END $$;

-- Grants locked names as if turn by turn, and returns the jobs that were refused, each with the job in its way.
-- Each round grants the turns that are first in line for all their names, so two rounds nearly always do.
CREATE FUNCTION turno.take_keys(asks turno.ask[], now bigint, OUT losers uuid[], OUT holders uuid[])
LANGUAGE plpgsql AS $$
BEGIN
    WHILE cardinality(asks) > 0 LOOP
        WITH lost AS (
            SELECT DISTINCT ON (ask.turn) ask.turn, ask.job, held.job AS holder
            FROM unnest(asks) WITH ORDINALITY AS ask,
                LATERAL (SELECT * FROM turno.keys WHERE name = ask.name OFFSET 0) AS held
            WHERE held.job <> ask.job AND coalesce(held.expires_at > now, true)
            ORDER BY ask.turn, ask.ordinality
        ), open AS (
            SELECT *, bool_and(is_first) OVER (PARTITION BY turn) AS wins
            FROM (
                SELECT *, turn = min(turn) OVER (PARTITION BY name) AS is_first
                FROM unnest(asks) WHERE turn NOT IN (SELECT turn FROM lost)
            ) AS ranked
        ), granted AS (
            INSERT INTO turno.keys SELECT DISTINCT name, job, expires_at FROM open WHERE wins
            ON CONFLICT (name) DO UPDATE SET job = excluded.job, expires_at = excluded.expires_at
        )
        SELECT losers || array_agg(job), holders || array_agg(holder),
               ARRAY(SELECT (turn, job, name, expires_at)::turno.ask FROM open WHERE NOT wins)
        INTO losers, holders, asks
        FROM lost;
    END LOOP;
END $$;
