//! A server lives for as long as it holds the operating system's lock on a file of its own, beside the database.
//!
//! Heartbeats would not do: SQLite has one writer, so an application's long transaction would silence them all.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::params;
use turno_core::ServerId;
use turno_core::store::{Lease, Pulse, Server, StoreError, StoreResult, Token, async_trait};

use crate::connection::Connection;
use crate::row::text;

#[derive(Clone, Debug)]
pub(crate) struct Servers {
    writer: Connection,
    reader: Connection,
    /// `None` for a database in memory, whose servers all share this process.
    folder: Option<Arc<Path>>,
}

impl Servers {
    /// `database` has no symbolic links left in it, so that every process finds the same folder.
    pub(crate) fn new(writer: Connection, reader: Connection, database: Option<&Path>) -> Self {
        let folder = database.map(|path| {
            let mut folder = path.as_os_str().to_owned();
            folder.push("-servers");
            PathBuf::from(folder).into()
        });
        Self { writer, reader, folder }
    }

    pub(crate) async fn all(&self) -> StoreResult<Vec<Server>> {
        let folder = self.folder.clone();
        let read = self.reader.read(move |transaction| {
            transaction.all("SELECT id, info, lock_file FROM turno_servers", [], |row| {
                let lock_file = text(row, 2)?;
                let pulse = folder
                    .as_ref()
                    .map_or(Ok(Pulse::Alive), |folder| probe(&folder.join(&*lock_file)));
                let (id, info) =
                    (ServerId::from_stored(&text(row, 0)?), text(row, 1)?.into_owned());
                Ok(pulse.map(|pulse| Server { id, info, pulse }))
            })
        });
        read.await?.into_iter().collect::<io::Result<_>>().map_err(|error| self.explain(error))
    }

    pub(crate) async fn join(&self, id: ServerId, info: String) -> StoreResult<Box<dyn Lease>> {
        let name = format!("{:016x}.lock", Token::generate().0);
        // Locked before the row exists, so that no peer ever finds the server dead.
        let lock = self.folder.as_deref().map(|folder| Lock::take(folder, &name)).transpose();
        let lease = FileLease {
            servers: self.clone(),
            id: id.clone(),
            _lock: lock.map_err(|error| self.explain(error))?,
        };
        let sql = "INSERT OR REPLACE INTO turno_servers (id, lock_file, info) VALUES (?1, ?2, ?3)";
        self.writer
            .write(move |transaction| transaction.execute(sql, params![id.as_str(), name, info]))
            .await?;
        Ok(Box::new(lease))
    }

    async fn remove(&self, id: ServerId) -> StoreResult<()> {
        let sql = "DELETE FROM turno_servers WHERE id = ?1 RETURNING lock_file";
        let removed = self
            .writer
            .write(move |transaction| transaction.first(sql, [id.as_str()], |row| row.get(0)));
        let name: Option<String> = removed.await?;
        if let (Some(name), Some(folder)) =
            (name.as_deref().map(Path::new).and_then(Path::file_name), &self.folder)
        {
            // A file left behind does no harm.
            drop(fs::remove_file(folder.join(name)));
        }
        Ok(())
    }

    fn explain(&self, error: io::Error) -> StoreError {
        let folder = self.folder.as_deref().unwrap_or(Path::new("")).display();
        StoreError::lasting(format!("cannot use the servers' lock files in {folder}"))
            .caused_by(error)
    }
}

fn probe(path: &Path) -> io::Result<Pulse> {
    // Shared, so that two who probe at once do not take each other for the owner.
    match File::open(path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
        Err(TryLockError::WouldBlock) => Ok(Pulse::Alive),
        Err(TryLockError::Error(error)) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(Pulse::Dead),
    }
}

struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn take(folder: &Path, name: &str) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let path = folder.join(name);
        let file = File::create_new(&path)?;
        file.lock()?;
        Ok(Self { path, _file: file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

struct FileLease {
    servers: Servers,
    id: ServerId,
    _lock: Option<Lock>,
}

#[async_trait]
impl Lease for FileLease {
    async fn renew(&mut self) -> StoreResult<Vec<Server>> {
        self.servers.all().await
    }

    async fn revoke(&mut self, peer: &Server) -> StoreResult<()> {
        // A pulse can only go from alive to dead, so one that is the same now has not changed.
        if self.servers.all().await?.contains(peer) {
            self.servers.remove(peer.id.clone()).await
        } else {
            Ok(())
        }
    }

    async fn leave(&mut self) -> StoreResult<()> {
        self.servers.remove(self.id.clone()).await
    }
}
