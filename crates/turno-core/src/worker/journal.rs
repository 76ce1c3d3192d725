use tokio::time::Instant;

use crate::job::Entry;
use crate::store::{Attachment, Insert};
use crate::text::BoundedText;
use crate::{Json, Progress};

const MAX_LOG_BYTES: usize = 256 * 1024;

/// What a handler leaves behind during one run.
#[derive(Debug)]
pub(super) struct Journal {
    log: BoundedText,
    progress: Option<Progress>,
    unsaved: bool,
    pub(super) written_at: Option<Instant>,
    pub(super) output: Option<Json>,
    pub(super) on_success: Vec<Insert>,
}

impl Journal {
    pub(super) fn new() -> Self {
        Self {
            log: BoundedText::new(MAX_LOG_BYTES),
            progress: None,
            unsaved: false,
            written_at: None,
            output: None,
            on_success: vec![],
        }
    }

    pub(super) fn log(&mut self, line: &str) {
        self.log.push(line);
        self.log.push("\n");
        self.note_write();
    }

    pub(super) fn progress(&mut self, progress: Progress) {
        self.progress = Some(progress);
        self.note_write();
    }

    fn note_write(&mut self) {
        (self.unsaved, self.written_at) = (true, Some(Instant::now()));
    }

    /// Whether anything is new since the last call.
    pub(super) fn take_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.unsaved)
    }

    /// The log and the progress of run number `run`, whole, so that a save which was lost costs nothing.
    pub(super) fn attachments(&self, run: u32) -> Vec<Attachment> {
        let log = (!self.log.is_empty()).then(|| (Entry::Log(run), Some(self.log.render())));
        let progress =
            self.progress.map(|progress| (Entry::Progress, serde_json::to_string(&progress).ok()));
        log.into_iter()
            .chain(progress)
            .map(|(entry, value)| Attachment { name: entry.name(), value })
            .collect()
    }
}
