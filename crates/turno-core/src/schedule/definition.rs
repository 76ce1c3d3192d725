use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Schedule;
use super::template::Template;
use crate::name::check_name;
use crate::{Error, NewJob};

/// What a program or an operator asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) origin: Origin,
    pub(super) schedule: Schedule,
    pub(super) job: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// By a worker. Only workers that declare it fire it.
    Declared,
    /// Through a client. Any worker fires it.
    RunTime,
}

impl Definition {
    /// Checks a definition, and adds it to those of the same worker or the same write.
    pub(crate) fn add(
        definitions: &mut BTreeMap<String, Self>,
        name: &str,
        origin: Origin,
        schedule: Schedule,
        job: NewJob,
    ) -> Result<(), Error> {
        check_name("schedule name", name)?;
        let refusal = |fault| Error::invalid("schedule", format!("`{name}` {fault}"));
        let job = schedule.check().and_then(|()| Template::new(job));
        let job = job.map_err(|error| refusal(format!("has an {error}")))?;
        match definitions.insert(name.to_owned(), Self { origin, schedule, job }) {
            Some(_) => Err(refusal("is given twice; give each schedule its own name".into())),
            None => Ok(()),
        }
    }
}
