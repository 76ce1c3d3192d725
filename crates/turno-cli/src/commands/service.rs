use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use turno::systemd::Unit;

use crate::config::StoreUrl;
use crate::output::note;
use crate::session::{Globals, Session};

const EXAMPLES: &str = "Example:
  turno service --config /srv/shop/turno.toml | sudo tee /etc/systemd/system/turno.service
  sudo systemctl enable --now turno";

/// Print a hardened systemd unit that runs `turno work` with this configuration
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Service {
    /// The name of the service
    #[arg(long, default_value = "turno")]
    name: String,

    /// The user to run as [default: the owner of the SQLite file's folder, or of the configuration's]
    #[arg(long)]
    user: Option<String>,

    /// A further folder in which commands may write; repeat it for more
    #[arg(long, value_name = "FOLDER")]
    writable: Vec<PathBuf>,
}

impl Service {
    pub(crate) fn run(self, globals: &Globals) -> Result<()> {
        let Session { config, store, output } = Session::new(globals)?;
        config.require_file()?;
        let host = config.host();
        let program = plain(&std::env::current_exe().context("cannot find this program")?)?;
        let (file, folder) = (plain(config.source.path())?, plain(&config.folder)?);
        let store_folder = store.folder().map(plain).transpose()?;
        let heartbeat_folder = host.heartbeat_file.as_deref().and_then(Path::parent);

        let mut command = vec![program.clone(), "work".into(), "--config".into(), file];
        let mut environment_file = None;
        match store {
            _ if !globals.overrides_store() => {}
            StoreUrl::File { .. } => command.extend(["--store".into(), store.reveal()]),
            StoreUrl::Other(_) => environment_file = Some(format!("/etc/{}.env", self.name)),
        }
        let user = match self.user {
            Some(user) => user,
            None => owner(store_folder.as_ref().unwrap_or(&folder))?,
        };
        let writable = self.writable.iter().map(PathBuf::as_path).chain(heartbeat_folder);
        let writable =
            writable.map(plain).chain(store_folder.map(Ok)).collect::<Result<Vec<_>>>()?;

        let mut unit = Unit::new(&self.name, command).user(user).working_directory(&folder);
        unit = writable.iter().fold(unit, Unit::writable);
        unit = host.shutdown_timeout.into_iter().fold(unit, Unit::shutdown_timeout);
        unit = environment_file.iter().fold(unit, Unit::environment_file);
        let text = unit.render()?;

        if let Some(file) = environment_file {
            note(&format!(
                "anyone can read a unit, so the store's URL is not in it; write TURNO_STORE=URL in {file}, with mode 600"
            ));
        }
        if let Some(path) =
            [&program, &folder].into_iter().chain(&writable).find(|path| is_temporary(path))
        {
            note(&format!(
                "the service gets a /tmp and a /var/tmp of its own, so move {path} elsewhere"
            ));
        }
        output.print(&json!({ "unit": text }), |_| text.trim_end().into())
    }
}

/// Absolute, and without the `..` that systemd refuses. Other links are kept, because a deploy may move them.
fn plain(path: &Path) -> Result<String> {
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    let found = if goes_up { path.canonicalize() } else { std::path::absolute(path) };
    let found = found.with_context(|| format!("cannot find {}", path.display()))?;
    let text = found.to_str().map(str::to_owned);
    text.with_context(|| format!("a unit cannot name {}, which is not UTF-8", path.display()))
}

fn owner(folder: &str) -> Result<String> {
    let found = std::fs::metadata(folder);
    let user = found
        .with_context(|| format!("cannot find the owner of {folder}; create it, or give --user"))?
        .uid();
    if user == 0 {
        note(&format!(
            "root owns {folder}, so commands would run as root; give it to another user, or give --user"
        ));
    }
    Ok(user.to_string())
}

fn is_temporary(path: &str) -> bool {
    ["/tmp", "/var/tmp"].iter().any(|folder| Path::new(path).starts_with(folder))
}
