//! The handler of a job that is a command: the payload goes to its standard input, and its exit status decides.

mod pipe;
mod stderr;
mod stdout;

use std::io::ErrorKind;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use turno::{CurrentJob, Failure, Json};

use crate::process::{Invocation, Launcher};
use stderr::Stderr;
use stdout::Stdout;

/// `EX_DATAERR` of sysexits.h: the input is wrong, so no retry would help.
const PERMANENT_FAILURE: i32 = 65;

/// How long a command has to clean up after a timeout or a cancellation.
const GRACE: Duration = Duration::from_secs(2);

/// How long the pipes may stay open after the group has ended. Only a process that left the group can hold them.
const LINGER: Duration = Duration::from_secs(1);

/// The pause before a job whose guardian died runs again, so that a guardian which keeps dying causes no spin.
const AFTER_GUARDIAN: Duration = Duration::from_secs(1);

/// The command of one kind of job.
pub(crate) struct CommandJob {
    /// The program as the configuration names it.
    pub(crate) name: String,
    pub(crate) invocation: Invocation,
}

impl CommandJob {
    pub(crate) async fn run(
        &self,
        job: &CurrentJob,
        launcher: &Launcher,
    ) -> Result<Option<Json>, Failure> {
        let context = job.context();
        // A retry must not overlap this run, so the slot is kept until the processes are gone.
        let _hold = context.hold();
        let cannot_run = |error| format!("cannot run `{}`: {error}", self.name);
        let invocation = self.invocation_for(job);
        let (mut group, pipes) = tokio::select! {
            biased;
            launched = launcher.launch(&invocation) => launched.map_err(cannot_run)?,
            () = context.out_of_time() => return Err("the command could not start in time".into()),
        };

        let exit = async {
            tokio::select! {
                // Work that has finished counts, even at the last moment.
                biased;
                exit = group.wait() => exit.map(Some),
                () = context.out_of_time() => {
                    // At the shutdown deadline, the command has had its time already.
                    let grace = if context.is_stopping() { Duration::ZERO } else { GRACE };
                    group.end(grace).await.map(|_| None)
                }
            }
        };
        let (mut stdout, mut stderr) = (Stdout::default(), Stderr::new(&context));
        let streams = async {
            tokio::join!(
                feed(pipes.stdin, job.payload()),
                stdout.read(pipes.stdout),
                stderr.read(pipes.stderr)
            );
        };
        let exit = alongside(exit, streams).await;
        let last_words = stderr.finish();

        if let Err(error) = &exit
            && error.kind() == ErrorKind::ConnectionAborted
        {
            // As with a crash of the worker itself, the job spends no attempt.
            context.log(format!("{error}, so the command was killed and will run again"));
            return Err(Failure::snooze(AFTER_GUARDIAN));
        }
        match exit.map_err(cannot_run)? {
            None => Err("the run is out of time".into()),
            Some(status) if status.success() => stdout.into_output().map_err(|fault| {
                Failure::permanent(format!("`{}` succeeded, but {fault}", self.name))
            }),
            Some(status) => Err(self.failure(status, &last_words)),
        }
    }

    fn invocation_for(&self, job: &CurrentJob) -> Invocation {
        let (mut invocation, context) = (self.invocation.clone(), job.context());
        invocation.variables.extend([
            ("TURNO_JOB_ID".into(), job.id().to_string()),
            ("TURNO_ATTEMPT".into(), context.attempt().to_string()),
            ("TURNO_IDEMPOTENCY_KEY".into(), context.idempotency_key().into()),
        ]);
        if let Some(tick) = job.tick() {
            invocation.variables.extend([
                ("TURNO_SCHEDULE".into(), tick.schedule),
                ("TURNO_TICK".into(), tick.at.to_string()),
            ]);
        }
        invocation
    }

    fn failure(&self, status: ExitStatus, last_words: &str) -> Failure {
        let ending = match status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was ended by {}", status.to_string().replace("signal:", "signal")),
        };
        let separator = if last_words.is_empty() { "" } else { ": " };
        let error = format!("`{}` {ending}{separator}{last_words}", self.name);
        if status.code() == Some(PERMANENT_FAILURE) {
            Failure::permanent(error)
        } else {
            error.into()
        }
    }
}

/// Drives `streams` until `exit` is known, and for at most [`LINGER`] longer.
async fn alongside<T>(exit: impl Future<Output = T>, streams: impl Future<Output = ()>) -> T {
    let (mut exit, mut streams) = (pin!(exit), pin!(streams));
    tokio::select! {
        () = &mut streams => exit.await,
        exit = &mut exit => {
            drop(timeout(LINGER, streams).await);
            exit
        }
    }
}

/// The line break is for tools that read lines, such as the shell's `read`.
async fn feed(mut stdin: impl AsyncWrite + Unpin, payload: &Json) {
    // A command is free not to read its input.
    drop(stdin.write_all(format!("{payload}\n").as_bytes()).await);
}
