use tokio_postgres::types::Type;
use turno_core::store::StoreResult;

use crate::pool::Pool;
use crate::row::column;

/// Another role's start time is hidden, so what has outlasted a million transactions also counts as old. No query's
/// text is shown, because it may hold secrets.
const HOLDING_BACK_VACUUM: &str = "
    SELECT format('%s keeps PostgreSQL from removing dead rows, so Turno''s tables grow; %s', culprit, remedy)
    FROM (
        SELECT format(
                'the transaction of process %s (user %s, application %L), open since %s,',
                pid, usename, application_name, coalesce(date_trunc('second', xact_start)::text, 'a hidden time')
            ), format('end it, if need be with pg_terminate_backend(%s)', pid),
            xact_start, greatest(age(backend_xmin), age(backend_xid))
        FROM pg_catalog.pg_stat_activity
        WHERE (datname = current_database() OR datname IS NULL) AND pid <> pg_backend_pid()
            AND backend_type IS DISTINCT FROM 'autovacuum worker'
        UNION ALL
        SELECT format('the prepared transaction %L', gid), 'commit it or roll it back', prepared, age(transaction)
        FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()
        UNION ALL
        SELECT format('the replication slot %L', slot_name), 'let its reader catch up, or drop it', NULL, age(xmin)
        FROM pg_catalog.pg_replication_slots
    ) AS holder (culprit, remedy, since, transactions)
    WHERE transactions >= 0 AND (date_part('epoch', clock_timestamp() - since) > $1 OR transactions > 1000000)
    ORDER BY transactions DESC LIMIT 5";

pub(crate) async fn warnings(pool: &Pool) -> StoreResult<Vec<String>> {
    let seconds = pool.location.old_transaction.as_secs_f64();
    pool.query(HOLDING_BACK_VACUUM, &[(&seconds, Type::FLOAT8)])
        .await?
        .iter()
        .map(|row| column(row, 0))
        .collect()
}
