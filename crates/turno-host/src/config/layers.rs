use std::path::PathBuf;
use std::{env, fmt};

use config::{Config, Environment, File, FileFormat, Source};
use serde::de::DeserializeOwned;

/// The sources of a program's configuration. For a program named `shop`, each of these overrides those before it:
///
/// 1. the file `shop.toml`, if there is one;
/// 2. the file `shop.staging.toml`, if there is one and `SHOP_ENVIRONMENT` is `staging`;
/// 3. environment variables such as `SHOP__MAIL__PORT`, for the key `mail.port`;
/// 4. [arguments](Self::arguments) such as `--mail.port=25`.
#[must_use = "nothing is read until `load` is called"]
pub struct Layers {
    name: String,
    file: Option<PathBuf>,
    arguments: Vec<String>,
}

/// Why the configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("invalid configuration: {0}")]
pub struct ConfigError(String);

impl Layers {
    /// The layers of the program called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), file: None, arguments: vec![] }
    }

    /// Reads this TOML file, which must exist, in place of `NAME.toml`. The environment's file is sought beside it.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.file = Some(path.into());
        self
    }

    /// Adds overrides, each as `--key=value` or `key=value`.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Reads and merges the layers.
    ///
    /// # Errors
    ///
    /// If a layer is unreadable, a value is missing or of the wrong type, or a key is one that `T` does not have.
    pub fn load<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let prefix = self.name.to_uppercase().replace('-', "_");
        let toml = |path| File::<config::FileSourceFile, _>::from(path).format(FileFormat::Toml);
        let file = self.file.clone().unwrap_or_else(|| format!("{}.toml", self.name).into());

        let mut layers =
            Config::builder().add_source(toml(file.clone()).required(self.file.is_some()));
        if let Ok(environment) = env::var(format!("{prefix}_ENVIRONMENT")) {
            let file = file
                .with_extension("")
                .with_added_extension(format!("{}.toml", environment.to_lowercase()));
            layers = layers.add_source(toml(file).required(false));
        }
        // Two underscores after the prefix, because Kubernetes sets `SHOP_PORT` and the like for a service `shop`.
        let variables = Environment::with_prefix(&prefix).separator("__");
        variables.collect().map_err(describe)?.keys().try_for_each(|key| refuse_index(key))?;
        layers = layers.add_source(variables);
        for (position, argument) in (1..).zip(&self.arguments) {
            let Some((key, value)) = argument.trim_start_matches("--").split_once('=') else {
                return Err(ConfigError(format!(
                    "argument {position} is not of the form --key=value"
                )));
            };
            refuse_index(key)?;
            layers = layers.set_override(key.replace('-', "_"), value).map_err(describe)?;
        }

        let mut unknown = vec![];
        let merged = layers.build().map_err(describe)?;
        let loaded = serde_ignored::deserialize(merged, |key| unknown.push(key.to_string()));
        if unknown.is_empty() {
            return loaded.map_err(describe);
        }
        unknown.sort();
        Err(ConfigError(format!(
            "there is no setting `{}`; check the spelling",
            unknown.join("`, `")
        )))
    }
}

/// `config` would make a list as long as the index says, however large that is.
fn refuse_index(key: &str) -> Result<(), ConfigError> {
    match key.contains('[') {
        true => Err(ConfigError(format!("{key:?} names an item of a list; give lists in a file"))),
        false => Ok(()),
    }
}

fn describe(error: config::ConfigError) -> ConfigError {
    // A syntax error quotes its line, which may hold a password. Its other lines give the place and the cause.
    let message = error.to_string();
    let is_quotation = |line: &&str| {
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|')
    };
    ConfigError(
        message
            .lines()
            .filter(|line| !line.is_empty() && !is_quotation(line))
            .collect::<Vec<_>>()
            .join(": "),
    )
}

/// Leaves out the arguments, which may hold passwords.
impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layers")
            .field("name", &self.name)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}
