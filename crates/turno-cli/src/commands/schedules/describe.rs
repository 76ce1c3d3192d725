//! Schedules for people. Their times are shown in their own zone.

use turno::{JobState, ScheduleInfo, Skipped, Timestamp, Timing, Zone};

use crate::output::{Table, fields, text};

pub(super) fn table() -> Table {
    Table::new(["name", "job", "when", "state", "next", "last", "skipped"])
}

pub(super) fn row(info: &ScheduleInfo) -> [String; 7] {
    let next = info.next.first().map(|&tick| text::local_time(tick, info.schedule.timing.zone()));
    let last =
        info.last_outcome.as_ref().map(|last| last.state.map_or("removed", JobState::as_str));
    [
        info.name.clone(),
        info.kind.to_string(),
        info.schedule.timing.to_string(),
        state(info).0.to_owned(),
        next.unwrap_or_default(),
        last.unwrap_or_default().to_owned(),
        if info.skipped.is_empty() { String::new() } else { count(&info.skipped) },
    ]
}

pub(super) fn in_full(info: &ScheduleInfo) -> String {
    let (schedule, zone) = (&info.schedule, info.schedule.timing.zone());
    let time = |time: &Timestamp| text::local_time(*time, zone);
    let dialect = match &schedule.timing {
        Timing::Cron(cron) => Some(cron.dialect().to_string()),
        _ => None,
    };
    let (state, meaning) = state(info);
    let origin = if info.declared { "declared by a server" } else { "created at run time" };
    let last = info.last_outcome.as_ref().map(|last| format!("for {}, {last}", time(&last.tick)));
    fields([
        ("name", Some(info.name.clone())),
        ("origin", Some(origin.to_owned())),
        ("state", Some(format!("{state}{meaning}"))),
        ("when", Some(schedule.timing.to_string())),
        ("dialect", dialect),
        ("start", schedule.start.as_ref().map(time)),
        ("end", schedule.end.as_ref().map(time)),
        ("except", lines(schedule.except.iter().map(ToString::to_string))),
        ("jitter", (!schedule.jitter.is_zero()).then(|| text::length(schedule.jitter))),
        ("missed", Some(schedule.missed.to_string())),
        ("overlap", Some(schedule.overlap.to_string())),
        ("job", Some(info.kind.to_string())),
        ("queue", Some(info.queue.to_string())),
        ("priority", Some(info.priority.to_string())),
        ("payload", Some(info.payload.to_string())),
        ("next", lines(info.next.iter().map(time))),
        ("under way", lines(info.unfinished.iter().map(|job| format!("job {job}")))),
        ("waiting", lines(info.waiting.iter().map(time))),
        ("last", last),
        ("succeeded", info.last_success_at.as_ref().map(time)),
        ("skipped", lines(info.skipped.iter().map(|run| skipped(run, zone)))),
    ])
}

/// One word, and what may follow it to explain.
fn state(info: &ScheduleInfo) -> (&'static str, &'static str) {
    match info {
        ScheduleInfo { paused: true, .. } => ("paused", ""),
        _ if info.next.is_empty() && info.waiting.is_empty() => ("over", ": it has no more ticks"),
        ScheduleInfo { served: true, .. } => ("active", ""),
        ScheduleInfo { declared: true, .. } => ("unserved", ": no live server declares it"),
        _ => ("unserved", ": no worker is running"),
    }
}

fn skipped(run: &Skipped, zone: &Zone) -> String {
    let (first, last) = (text::local_time(run.first, zone), text::local_time(run.last, zone));
    match run.ticks {
        1 => format!("{first}: {}", run.reason),
        _ => {
            format!("{first} to {last}, {} ticks: {}", count(std::slice::from_ref(run)), run.reason)
        }
    }
}

fn count(runs: &[Skipped]) -> String {
    let ticks: u64 = runs.iter().map(|run| run.ticks).sum();
    format!("{ticks}{}", if runs.iter().all(|run| run.is_exact) { "" } else { "+" })
}

fn lines(items: impl Iterator<Item = String>) -> Option<String> {
    items.reduce(|lines, line| lines + "\n" + &line)
}
