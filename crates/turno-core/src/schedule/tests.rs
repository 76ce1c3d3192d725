//! The decisions, at times that the tests choose.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::date;

use super::*;
use crate::job::Options;
use crate::store::{Due, Insert};
use crate::{Cron, JobState, NewJob, Timestamp, Zone};

const DAY: i64 = 86_400;
const NONE: [i64; 0] = [];

/// So many seconds after midnight on 1 March 2030.
fn at(seconds: i64) -> Timestamp {
    "2030-03-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds)
}

fn seconds(time: Timestamp) -> i64 {
    time.duration_since(at(0)).as_secs()
}

fn every(seconds: u64) -> Schedule {
    Schedule::every(Duration::from_secs(seconds))
}

fn cron(expression: &str) -> Schedule {
    Cron::new(expression, "UTC").unwrap().into()
}

fn try_definition(schedule: Schedule, job: NewJob) -> Result<Definition, crate::Error> {
    let mut definitions = Default::default();
    Definition::add(&mut definitions, "report", Origin::RunTime, schedule, job)?;
    Ok(definitions.pop_first().unwrap().1)
}

fn job() -> NewJob {
    NewJob::from_json("task", "{}")
}

fn definition(schedule: Schedule) -> Definition {
    try_definition(schedule, job()).unwrap()
}

fn entry(schedule: Schedule) -> Entry {
    Entry::new("report", definition(schedule), at(0))
}

fn ticks(jobs: &[Insert]) -> Vec<i64> {
    let tick = |job: &Insert| Options::from_stored(job.options.as_deref()).tick.unwrap().at;
    jobs.iter().map(tick).map(seconds).collect()
}

/// The ticks that get jobs from a server that has been up all along.
fn advance(entry: &mut Entry, now: i64) -> Vec<i64> {
    let jobs = entry.advance(at(now), at(0));
    assert!(entry.due().is_none_or(|due| due > at(now)), "it would be tended again at once");
    ticks(&jobs)
}

/// The ticks that get jobs from a server that has just started.
fn restart(entry: &mut Entry, now: i64) -> Vec<i64> {
    ticks(&entry.advance(at(now), at(now)))
}

fn end_oldest(entry: &mut Entry, state: JobState, now: i64) {
    let (job, tick) = entry.unfinished[0];
    let outcome = TickOutcome { tick, job, state: Some(state), ended_at: at(now), error: None };
    entry.note_end(outcome, at(now));
}

fn skipped(entry: &Entry) -> Vec<(SkipReason, i64, i64, u64)> {
    let brief = |run: &Skipped| (run.reason, seconds(run.first), seconds(run.last), run.ticks);
    entry.skipped.runs.iter().map(brief).collect()
}

#[test]
fn a_tick_that_falls_in_a_short_outage_gets_one_job() {
    let mut entry = entry(cron("0 10 * * *"));
    assert_eq!(advance(&mut entry, 35_997), NONE);
    assert_eq!(restart(&mut entry, 36_005), [36_000]);
    assert_eq!(restart(&mut entry, 36_006), NONE);
}

#[test]
fn after_a_long_outage_the_policy_says_how_many_ticks_get_jobs() {
    let end = 14 * DAY;
    for schedule in [every(5), cron("*/5 * * * * *")] {
        for (missed, expected) in [
            (Missed::Skip, vec![]),
            (Missed::Once, vec![end]),
            (Missed::CatchUp(3), vec![end - 10, end - 5, end]),
        ] {
            let mut entry = entry(schedule.clone().missed(missed).overlap(Overlap::Allow));
            assert_eq!(restart(&mut entry, end + 1), expected);
            let last_skipped = end - 5 * expected.len() as i64;
            assert_eq!(skipped(&entry), [(SkipReason::Missed, 5, last_skipped, 1_000)]);
            assert!(!entry.skipped.runs[0].is_exact);
            assert_eq!(entry.next, Some(at(end + 5)));
        }
    }
}

#[test]
fn a_stretch_ends_as_a_plain_walk_does() {
    let mut rng = fastrand::Rng::with_seed(5);
    let holiday = [date(2030, 3, 2)];
    for schedule in [every(97), cron("*/20 * 3 * * *"), cron("*/2 * * * *").except(holiday)] {
        let all: Vec<_> = schedule.ticks_after(at(0)).take(2_500).collect();
        for _ in 0..20 {
            let (length, keep) = (rng.usize(1..all.len()), rng.usize(..4));
            let until = all[length - 1] + SignedDuration::from_millis(rng.i64(0..2) * 700);
            let stretch = schedule.stretch(all[0], until, keep);
            let (dropped, kept) = all[..length].split_at(length.saturating_sub(keep));
            assert_eq!(stretch.kept, kept);
            assert_eq!(stretch.dropped.map(|dropped| dropped.last), dropped.last().copied());
        }
    }
}

#[test]
fn a_late_server_that_was_up_has_missed_nothing() {
    let mut entry = entry(every(10).missed(Missed::Skip).overlap(Overlap::Allow));
    assert_eq!(advance(&mut entry, 35), [10, 20, 30]);
    assert_eq!(restart(&mut entry, 41), [40]);
}

#[test]
fn ticks_merge_while_they_wait_and_start_however_the_job_ends() {
    for state in [JobState::Succeeded, JobState::Dead, JobState::Cancelled] {
        let mut entry = entry(every(10));
        assert_eq!(advance(&mut entry, 10), [10]);
        for now in [20, 30, 40] {
            assert_eq!(advance(&mut entry, now), NONE);
        }
        assert_eq!(skipped(&entry), [(SkipReason::Merged, 20, 30, 2)]);

        end_oldest(&mut entry, state, 43);
        assert_eq!(entry.due(), Some(at(43)));
        assert_eq!(advance(&mut entry, 43), [40]);
        assert_eq!(entry.last_success_at, (state == JobState::Succeeded).then_some(at(43)));
    }
}

#[test]
fn a_tick_that_waited_through_an_outage_merges_with_the_missed_ones() {
    for (missed, expected) in [(Missed::Once, 90), (Missed::Skip, 20), (Missed::CatchUp(2), 80)] {
        let mut entry = entry(every(10).missed(missed));
        assert_eq!(advance(&mut entry, 20), [10]);
        end_oldest(&mut entry, JobState::Succeeded, 22);
        assert_eq!(restart(&mut entry, 95), [expected]);
    }
}

#[test]
fn changes_during_an_outage_do_not_add_to_its_one_job() {
    let mut entry = entry(every(10).overlap(Overlap::Allow));
    for (interval, now) in [(20, 105), (10, 205), (20, 305)] {
        entry.redefine(definition(every(interval).overlap(Overlap::Allow)), at(now));
    }
    assert_eq!(restart(&mut entry, 405), [400]);
}

#[test]
fn an_overlapping_tick_can_be_skipped() {
    let mut entry = entry(every(10).overlap(Overlap::Skip));
    assert_eq!(advance(&mut entry, 10), [10]);
    assert_eq!(advance(&mut entry, 20), NONE);
    assert_eq!(restart(&mut entry, 35), NONE);
    end_oldest(&mut entry, JobState::Succeeded, 36);
    assert_eq!(advance(&mut entry, 36), NONE);
    assert_eq!(advance(&mut entry, 40), [40]);
    assert_eq!(skipped(&entry), [(SkipReason::Overlap, 20, 30, 2)]);
}

#[test]
fn without_overlap_missed_ticks_are_caught_up_one_after_another() {
    for overlap in [Overlap::Queue, Overlap::Skip] {
        let mut entry = entry(every(100).missed(Missed::CatchUp(3)).overlap(overlap));
        assert_eq!(restart(&mut entry, 510), [300]);
        for (now, expected) in [(511, vec![400]), (512, vec![500]), (513, vec![])] {
            end_oldest(&mut entry, JobState::Succeeded, now);
            assert_eq!(restart(&mut entry, now), expected);
        }
    }
}

#[test]
fn a_change_of_definition_neither_loses_nor_doubles_a_tick() {
    let mut entry = entry(every(100).overlap(Overlap::Allow));
    let change = |entry: &mut Entry, schedule: Schedule, now| {
        entry.redefine(definition(schedule.overlap(Overlap::Allow)), at(now));
        restart(entry, now)
    };
    assert_eq!(change(&mut entry, every(50), 105), [100], "it was due under the old definition");
    assert_eq!(advance(&mut entry, 150), [150]);
    assert_eq!(change(&mut entry, every(30), 150), NONE, "both definitions have this tick");
    assert_eq!(change(&mut entry, every(30), 185), [180]);
}

#[test]
fn ticks_do_not_repeat_when_the_clock_steps_back() {
    let mut entry = entry(every(600).overlap(Overlap::Allow));
    assert_eq!(advance(&mut entry, 3_600).len(), 6);
    assert_eq!(advance(&mut entry, 600), NONE);
    entry.pause();
    entry.resume(at(700));
    entry.redefine(definition(every(300).overlap(Overlap::Allow)), at(800));
    assert_eq!(advance(&mut entry, 3_600), NONE);
    assert_eq!(advance(&mut entry, 3_900), [3_900]);
}

#[test]
fn a_pause_outlasts_a_change_and_its_ticks_are_skipped() {
    let mut entry = entry(every(10).missed(Missed::CatchUp(9)));
    entry.pause();
    assert_eq!(entry.due(), None);
    entry.redefine(definition(every(20).missed(Missed::CatchUp(9))), at(25));
    assert_eq!(advance(&mut entry, 45), NONE);
    entry.resume(at(65));
    assert_eq!(advance(&mut entry, 80), [80]);
    assert_eq!(skipped(&entry), [(SkipReason::Paused, 10, 60, 4)]);
}

#[test]
fn a_job_with_a_unique_key_waits_for_its_holder() {
    let unique = try_definition(every(10).overlap(Overlap::Allow), job().unique("all")).unwrap();
    let mut entry = Entry::new("report", unique, at(0));
    assert_eq!(advance(&mut entry, 20), [10]);
    entry.key_holder = None;
    assert_eq!(advance(&mut entry, 21), [20]);
}

#[test]
fn start_end_and_excluded_dates_bound_the_ticks() {
    let all = |schedule: Schedule| schedule.ticks_after(at(-DAY)).map(seconds).collect::<Vec<_>>();
    assert_eq!(all(every(10).start(at(3)).end(at(33))), [3, 13, 23]);
    assert_eq!(all(cron("* * * * *").start(at(60)).end(at(181))), [60, 120, 180]);

    // 2 March in Tokyo is from 15:00 on the 1st to 15:00 on the 2nd in UTC.
    let tokyo = Schedule::every_in(Duration::from_hours(5), Zone::new("Asia/Tokyo").unwrap());
    let hours = all(tokyo.start(at(0)).end(at(2 * DAY)).except([date(2030, 3, 2)]));
    assert_eq!(hours, [0, 5, 10, 40, 45].map(|hour| hour * 3_600));
}

#[test]
fn jitter_delays_jobs_and_leaves_their_ticks() {
    let mut entry = entry(every(60).jitter(Duration::from_secs(30)).overlap(Overlap::Allow));
    let jobs = entry.advance(at(6_000), at(0));
    assert_eq!(ticks(&jobs), (1..=100).map(|minute| minute * 60).collect::<Vec<_>>());
    let delay = |(job, tick): (&Insert, i64)| match job.due {
        Due::At(due) => seconds(due) - tick,
        other => panic!("{other:?}"),
    };
    let delays: Vec<_> = jobs.iter().zip(ticks(&jobs)).map(delay).collect();
    assert!(delays.iter().all(|delay| (0..=30).contains(delay)));
    assert!(delays.iter().any(|&delay| delay < 15) && delays.iter().any(|&delay| delay >= 15));
}

#[test]
fn a_definition_that_cannot_work_is_refused_by_name() {
    let large = NewJob::from_json("task", &format!("{:?}", "x".repeat(70_000)));
    for (schedule, job, expected) in [
        (cron("0 0 30 2 *"), job(), "never fires"),
        (every(0), job(), "interval: 0s is not"),
        (every(5).start(at(9)).end(at(9)), job(), "not later than the start"),
        (every(5).jitter(Duration::from_secs(6)), job(), "6s is too long; use at most 5s"),
        (every(5).missed(Missed::CatchUp(0)), job(), "0 is not between 1 and 1,000"),
        (every(5), job().once("a"), "`once` key"),
        (every(5), job().delay(Duration::from_secs(1)), "its schedule says when"),
        (every(5), large, "the limit is 64 KiB"),
    ] {
        let refusal = try_definition(schedule, job).unwrap_err().to_string();
        assert!(refusal.contains("`report`") && refusal.contains(expected), "{refusal}");
    }
}
