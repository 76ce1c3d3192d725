use super::Client;
use crate::store::{Cursor, Listing};
use crate::{Error, JobInfo, JobState, Kind, Queue, Timestamp};

/// How many jobs one call may read while it searches.
const MAX_SCANNED: usize = 20_000;
const SCAN_PAGE: usize = 200;

/// Which jobs to list. With nothing set, the latest 100.
///
/// A job's time, here, is when it ended or, until then, when it is or was due.
#[derive(Clone, Debug, Default)]
pub struct JobFilter {
    /// Only jobs in this state.
    pub state: Option<JobState>,
    /// Only jobs of this kind.
    pub kind: Option<Kind>,
    /// Only jobs in this queue.
    pub queue: Option<Queue>,
    /// Only jobs whose key has this value.
    pub key: Option<String>,
    /// Only jobs whose payload contains this text, in any letter case.
    pub search: Option<String>,
    /// Only jobs whose time is this or later.
    pub since: Option<Timestamp>,
    /// Where to go on: the [`JobPage::next`] of the page before.
    pub after: Option<Cursor>,
    /// The most jobs on the page.
    pub limit: Option<usize>,
}

/// A page of jobs, latest first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobPage {
    /// The jobs.
    pub jobs: Vec<JobInfo>,
    /// Where the next page starts, unless the end was reached. A search may return a short page before the end.
    pub next: Option<Cursor>,
    /// How many jobs were read in order to fill this page.
    pub scanned: usize,
}

impl Client {
    /// Lists jobs, latest first. A filter by key or by text reads at most 20,000 jobs for each page.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn list(&self, filter: &JobFilter) -> Result<JobPage, Error> {
        self.admit_staged().await;
        let limit = filter.limit.unwrap_or(100);
        let search = filter.search.as_deref().map(str::to_lowercase);
        let matches = |job: &JobInfo| {
            filter
                .key
                .as_ref()
                .is_none_or(|value| job.key.as_ref().is_some_and(|key| key.value() == value))
                && search
                    .as_ref()
                    .is_none_or(|text| job.payload.as_str().to_lowercase().contains(text))
        };
        let is_search = filter.key.is_some() || search.is_some();
        let (most_scanned, per_read) =
            if is_search { (MAX_SCANNED, SCAN_PAGE) } else { (limit, limit) };

        let mut page = JobPage { jobs: vec![], next: filter.after, scanned: 0 };
        loop {
            let listing = Listing {
                state: filter.state,
                kind: filter.kind.clone(),
                queue: filter.queue.clone(),
                since: filter.since,
                before: page.next,
                // The extra one shows whether there is a next page.
                limit: per_read.saturating_add(1),
            };
            let read = self.store.list(listing).await?;
            let reached_end = read.len() <= per_read;
            for job in read {
                if page.jobs.len() == limit || page.scanned == most_scanned {
                    return Ok(page);
                }
                (page.next, page.scanned) = (Some(job.cursor()), page.scanned + 1);
                page.jobs.extend(Some(JobInfo::from(job)).filter(matches));
            }
            if reached_end {
                return Ok(JobPage { next: None, ..page });
            }
        }
    }
}
