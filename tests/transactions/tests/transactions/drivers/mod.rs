//! Every driver behind one face, so that one test serves them all.

pub(crate) mod diesel_async;
pub(crate) mod rusqlite;
pub(crate) mod sea_orm;
pub(crate) mod sqlx;
pub(crate) mod tokio_postgres;

use turno::{Completion, Enqueue, Error, JobId};

/// One connection.
pub(crate) trait Driver {
    async fn connect(url: &str) -> Self;
    async fn begin(&mut self) -> impl Open;
}

/// An open transaction. Its methods call Turno as an application on that driver would.
pub(crate) trait Open {
    async fn run(&mut self, sql: &str);
    async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error>;
    async fn complete(&mut self, completion: &Completion) -> Result<(), Error>;
    async fn commit(self);
    async fn rollback(self);
}

/// Makes a test of each of these functions for each driver and each store that it can reach.
macro_rules! on_every_driver {
    ($($test:ident),+ $(,)?) => {
        on_every_driver!(@store sqlite [] [$($test)+]
            rusqlite: rusqlite::Connection,
            sea_orm: sea_orm::DatabaseConnection,
            sqlx: sqlx::SqliteConnection,
            sqlx_any: sqlx::AnyConnection
        );
        on_every_driver!(@server postgres [#[ignore = "needs PostgreSQL"]] [$($test)+]);
        on_every_driver!(@server pgbouncer [#[ignore = "needs PgBouncer"]] [$($test)+]);
    };
    (@server $store:ident $attributes:tt $tests:tt) => {
        on_every_driver!(@store $store $attributes $tests
            diesel_async: diesel_async::AsyncPgConnection,
            sea_orm: sea_orm::DatabaseConnection,
            sqlx: sqlx::PgConnection,
            sqlx_any: sqlx::AnyConnection,
            tokio_postgres: tokio_postgres::Client
        );
    };
    (@store $store:ident $attributes:tt $tests:tt $($name:ident: $driver:ty),+) => {
        mod $store {
            $(mod $name { on_every_driver!(@tests $store $driver, $attributes $tests); })+
        }
    };
    (@tests $store:ident $driver:ty, $attributes:tt [$($test:ident)+]) => {
        $(on_every_driver!(@test $store $driver, $attributes $test);)+
    };
    (@test $store:ident $driver:ty, [$(#[$attribute:meta])*] $test:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$attribute])*
        async fn $test() {
            let store = turno_testbed::TestStore::$store();
            let app = crate::app::App::on(&store).await;
            let url = crate::app::database_url(&store);
            super::super::$test(&app, <$driver as crate::drivers::Driver>::connect(url).await).await;
        }
    };
}
