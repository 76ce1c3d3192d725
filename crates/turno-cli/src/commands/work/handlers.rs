use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use toml::Spanned;
use turno::{CurrentJob, DeadJob, Json, Kind, NewJob, Schedule, Worker};

use crate::command_job::CommandJob;
use crate::config::{Config, JobSettings, StoreUrl};
use crate::process::{Invocation, Launcher};

/// The jobs of the configuration, each with a program that exists, and its schedules.
pub(super) struct Handlers<'a> {
    config: &'a Config,
    jobs: Vec<(&'a Kind, &'a JobSettings, CommandJob)>,
    schedules: Vec<(&'a str, Schedule, NewJob)>,
}

impl<'a> Handlers<'a> {
    /// Fails now, so that no job spends its attempts on a mistake in the file.
    pub(super) fn find(config: &'a Config, store: &StoreUrl) -> Result<Self> {
        config.require_file()?;
        let file = config.source.path();
        ensure!(
            !config.jobs.is_empty() || !config.schedules.is_empty(),
            "{} has no jobs; add a [jobs.KIND] table with a `command`",
            file.display()
        );
        let jobs = config.jobs.iter().map(|(kind, settings)| {
            Ok((kind, settings.get_ref(), find_command(kind, settings, config, store)?))
        });
        Ok(Self {
            config,
            jobs: jobs.collect::<Result<_>>()?,
            schedules: config.declared_schedules()?,
        })
    }

    pub(super) fn add_to(self, mut worker: Worker) -> Result<Worker> {
        let launcher = Arc::new(Launcher::new().context("cannot prepare to run commands")?);
        for (kind, settings, command) in self.jobs {
            let (command, launcher) = (Arc::new(command), Arc::clone(&launcher));
            worker = worker.handle_json(
                kind.as_str(),
                settings.policy(),
                move |_: Json, job: CurrentJob| {
                    let (command, launcher) = (Arc::clone(&command), Arc::clone(&launcher));
                    async move { command.run(&job, &launcher).await }
                },
            );
            if let Some(follow_up) = &settings.on_dead {
                worker = on_dead(worker, kind.clone(), follow_up, self.config);
            }
        }
        for (name, schedule, job) in self.schedules {
            let kind = &self.config.schedules[name].get_ref().job;
            warn_if_foreign(kind, &format!("schedule `{name}`"), self.config);
            worker = worker.schedule(name, schedule, job);
        }
        Ok(worker)
    }
}

fn find_command(
    kind: &Kind,
    settings: &Spanned<JobSettings>,
    config: &Config,
    store: &StoreUrl,
) -> Result<CommandJob> {
    let command = settings.get_ref().command.as_ref().ok_or_else(|| {
        let cause =
            format!(r#"job `{kind}` has no `command`; add one such as ["python3", "{kind}.py"]"#);
        config.source.fault(settings.span().start, cause)
    })?;
    let name = &command.get_ref().program;
    let program =
        which::which_in(name, std::env::var_os("PATH"), &config.folder).map_err(|_| {
            let cause =
                format!("the command of job `{kind}` cannot run: {}", why_missing(name, config));
            config.source.fault(command.span().start, cause)
        })?;
    let invocation = Invocation {
        program: program.into(),
        arguments: command.get_ref().arguments.clone(),
        folder: config.folder.clone().into(),
        // So that `turno enqueue` in a command reaches this store, however the worker was told of it.
        variables: vec![("TURNO_STORE".into(), store.reveal())],
    };
    Ok(CommandJob { name: name.clone(), invocation })
}

fn why_missing(name: &str, config: &Config) -> String {
    let path = config.folder.join(name);
    match (name.contains(std::path::is_separator), path.is_file()) {
        _ if name.contains(' ') && !path.exists() => {
            format!("there is no program `{name}`; give each argument as an item of its own")
        }
        (true, true) => format!("{} is not executable; try `chmod +x`", path.display()),
        (true, false) => format!("there is no file {}", path.display()),
        (false, true) => {
            format!("`{name}` is not on the PATH; for the file in this folder, write `./{name}`")
        }
        (false, false) => format!("`{name}` is not on the PATH; install it, or give its path"),
    }
}

fn warn_if_foreign(kind: &Kind, named_by: &str, config: &Config) {
    if !config.jobs.contains_key(kind) {
        let doubt = config.spelling_doubt(kind);
        tracing::warn!(doubt, "{named_by} names `{kind}`, which another worker must serve");
    }
}

fn on_dead(worker: Worker, kind: Kind, follow_up: &Kind, config: &Config) -> Worker {
    warn_if_foreign(follow_up, &format!("`on_dead` of `{kind}`"), config);
    let new_job = config.template(follow_up);
    worker.on_dead_if(move |dead: &DeadJob| {
        let payload = (dead.kind == kind).then(|| Json::encode(dead).ok()).flatten()?;
        Some(new_job(payload.as_str()))
    })
}
