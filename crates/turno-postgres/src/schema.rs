//! The schema's name, and its migrations.

use tokio_postgres::types::Type;
use turno_core::Error;
use turno_core::store::{StoreError, StoreResult};

use crate::location::refusal;
use crate::pool::Pool;
use crate::row::column;

/// A schema's version is the number of these that it has had.
const MIGRATIONS: &[&str] = &[concat!(
    include_str!("sql/tables.sql"),
    include_str!("sql/intake.sql"),
    include_str!("sql/backlog.sql"),
    include_str!("sql/counts.sql"),
    include_str!("sql/packs.sql"),
    include_str!("sql/keys.sql"),
    include_str!("sql/insert.sql"),
    include_str!("sql/change.sql"),
    include_str!("sql/commit.sql"),
    include_str!("sql/claim.sql"),
    include_str!("sql/prune.sql"),
    include_str!("sql/read.sql"),
    include_str!("sql/calls.sql"),
)];

#[derive(Debug)]
pub(crate) struct Schema {
    name: String,
    /// Has only letters, digits and escapes between its quotes, so that it is safe within a function's body too.
    identifier: String,
}

impl Schema {
    pub(crate) fn new(name: &str) -> Result<Self, Error> {
        if name.len() > 63 || name.starts_with("pg_") {
            return Err(refusal(format!(
                "`schema` is {name:?}; PostgreSQL needs a name of at most 63 bytes that does not start with `pg_`"
            )));
        }
        let escaped = escape(name, |code| format!("\\+{code:06X}"));
        let prefix = if escaped == name { "" } else { "U&" };
        Ok(Self { name: name.into(), identifier: format!("{prefix}\"{escaped}\"") })
    }

    pub(crate) fn removal(&self) -> String {
        format!("DROP SCHEMA IF EXISTS {} CASCADE", self.identifier)
    }

    /// Puts this schema wherever `sql` says `turno.`.
    pub(crate) fn qualify(&self, sql: &str) -> String {
        sql.replace("turno.", &format!("{}.", self.identifier))
    }

    /// One statement, so that it happens wholly or not at all and never waits for its client.
    fn upgrade(&self) -> String {
        let name = escape(&self.name, |code| format!("\\U{code:08X}"));
        let (schema, mut steps) = (&self.identifier, String::new());
        for (done, migration) in MIGRATIONS.iter().enumerate() {
            steps += &format!(
                "IF (SELECT count(*) FROM turno.turno_migrations) = {done} THEN
                     {migration}
                     INSERT INTO turno.turno_migrations VALUES ({done} + 1);
                 END IF;"
            );
        }
        format!(
            "DO $upgrade$ BEGIN
                 COMMIT;
                 SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                 SET LOCAL search_path = pg_catalog, pg_temp;
                 PERFORM pg_advisory_xact_lock(hashtext('turno'), hashtext(E'{name}'));
                 IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = E'{name}') THEN
                     CREATE SCHEMA {schema};
                 END IF;
                 CREATE TABLE IF NOT EXISTS {schema}.turno_migrations (version integer PRIMARY KEY);
                 {steps}
             END $upgrade$"
        )
    }
}

fn escape(name: &str, escaped: impl Fn(u32) -> String) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    name.chars()
        .map(|letter| if is_plain(letter) { letter.into() } else { escaped(letter.into()) })
        .collect()
}

/// Only reads, unless there is something to do.
pub(crate) async fn migrate(pool: &Pool) -> StoreResult<()> {
    let mut found = version(pool).await?;
    if found < MIGRATIONS.len() {
        pool.query(&pool.location.schema.upgrade(), &[]).await?;
        found = version(pool).await?;
    }
    if found > MIGRATIONS.len() {
        return Err(StoreError::lasting(format!(
            "the schema of {} has version {found}, and Turno {} knows only up to {}; upgrade Turno",
            pool.location,
            env!("CARGO_PKG_VERSION"),
            MIGRATIONS.len()
        )));
    }
    Ok(())
}

async fn version(pool: &Pool) -> StoreResult<usize> {
    let sql = "SELECT current_setting('server_version_num')::integer / 10000, current_setting('server_encoding'),
                   EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = $1 AND tablename = 'turno_migrations')";
    let row = pool.call(sql, &[(&pool.location.schema.name, Type::TEXT)], 0).await?;
    let (release, encoding): (i32, &str) = (column(&row, 0)?, column(&row, 1)?);
    if release < 13 || encoding != "UTF8" {
        return Err(StoreError::lasting(format!(
            "{} is PostgreSQL {release} with the encoding {encoding}; Turno needs 13 or newer, with UTF8",
            pool.location
        )));
    }
    if !column::<bool>(&row, 2)? {
        return Ok(0);
    }
    let row =
        pool.call("SELECT coalesce(max(version), 0) FROM turno.turno_migrations", &[], 0).await?;
    Ok(column::<i32>(&row, 0)?.unsigned_abs() as usize)
}
