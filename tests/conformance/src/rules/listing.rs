//! Pages of jobs.

use std::cmp::Reverse;

use turno_core::store::{Change, Cursor, Effect, Listing, StoredJob};
use turno_core::{JobId, JobState, Kind, Queue};

use crate::fixture::Fixture;
use crate::sample::{changing, ids, job, lane, lane_in, move_to, past, resting_states};

fn page_of(limit: usize) -> Listing {
    Listing { limit, ..Listing::default() }
}

/// Stores jobs of every state in four lanes, with only three times among them. Returns them as a listing should.
async fn variety(store: &Fixture) -> Vec<StoredJob> {
    let lanes =
        [lane_in("q", "k", 0), lane_in("q", "k", 5), lane_in("q", "l", 0), lane_in("r", "k", 0)];
    let given: Vec<_> = lanes.iter().cycle().take(48).map(job).collect();
    store.insert(&given).await;

    let added = store.jobs(given.iter().map(|job| job.id)).await;
    let (states, mut random) = (resting_states().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    let moves = added.iter().enumerate().map(|(n, job)| {
        let state = states[n / lanes.len() % states.len()];
        Change::if_unchanged(job, move_to(state, past(random.i64(0..3))))
    });
    store.write(changing(moves)).await;
    for lane in &lanes {
        store.claim(lane, 1).await;
    }

    let mut all = store.jobs(ids(&added)).await;
    all.sort_by_key(|job| Reverse(job.cursor()));
    all
}

/// Checks that `filter` lists the jobs that are `wanted`, whether in one page or in many.
async fn assert_lists(
    store: &Fixture,
    all: &[StoredJob],
    filter: Listing,
    wanted: impl Fn(&StoredJob) -> bool,
) {
    let expected = ids(all.iter().filter(|job| wanted(job)));
    assert!(!expected.is_empty(), "the scene has no job for {filter:?}");
    for limit in [1, 5, 100] {
        let mut listing = Listing { limit, ..filter.clone() };
        for expected in expected.chunks(limit).chain([&[][..]]) {
            let page = store.list(listing.clone()).await;
            assert_eq!(ids(&page), expected, "{listing:?}");
            listing.before = page.last().map(StoredJob::cursor);
        }
    }
}

pub async fn whole_jobs_come_by_time_and_then_by_id_greatest_first(store: &Fixture) {
    let all = variety(store).await;
    assert_eq!(store.list(page_of(100)).await, all);
}

pub async fn pages_neither_skip_nor_repeat_across_ties_lanes_and_states(store: &Fixture) {
    assert_lists(store, &variety(store).await, Listing::default(), |_| true).await;
}

pub async fn by_state(store: &Fixture) {
    let all = variety(store).await;
    for state in JobState::ALL {
        let filter = Listing { state: Some(state), ..Listing::default() };
        assert_lists(store, &all, filter, |job| job.status.state == state).await;
    }
}

pub async fn by_kind(store: &Fixture) {
    let filter = Listing { kind: Kind::new("k").ok(), ..Listing::default() };
    assert_lists(store, &variety(store).await, filter, |job| job.lane.kind == "k").await;
}

pub async fn by_queue(store: &Fixture) {
    let filter = Listing { queue: Queue::new("q").ok(), ..Listing::default() };
    assert_lists(store, &variety(store).await, filter, |job| job.lane.queue == "q").await;
}

pub async fn since_includes_its_own_time(store: &Fixture) {
    let filter = Listing { since: Some(past(1)), ..Listing::default() };
    assert_lists(store, &variety(store).await, filter, |job| job.status.at >= past(1)).await;
}

pub async fn filters_combine(store: &Fixture) {
    let all = variety(store).await;
    let StoredJob { lane, status, .. } = &all[all.len() / 2];
    let filter = Listing {
        state: Some(status.state),
        kind: Some(lane.kind.clone()),
        queue: Some(lane.queue.clone()),
        since: Some(status.at),
        ..Listing::default()
    };
    assert_lists(store, &all, filter, |job| {
        (job.status.state, &job.lane.kind, &job.lane.queue)
            == (status.state, &lane.kind, &lane.queue)
            && job.status.at >= status.at
    })
    .await;
}

pub async fn a_filter_that_matches_nothing_lists_nothing(store: &Fixture) {
    store.fill(&lane("kind"), 1).await;
    for name in ["kin", "KIND", "k%", "k*"] {
        assert_eq!(store.list(Listing { kind: Kind::new(name).ok(), ..page_of(9) }).await, []);
    }
    assert_eq!(store.list(Listing { queue: Queue::new("kind").ok(), ..page_of(9) }).await, []);
    assert_eq!(store.list(page_of(0)).await, []);
}

pub async fn a_cursor_still_works_when_its_job_is_gone(store: &Fixture) {
    let jobs = store.fill(&lane("a"), 3).await;
    store.write(changing([Change::if_unchanged(&jobs[1], Effect::Delete)])).await;
    let before = Some(jobs[1].cursor());
    assert_eq!(store.list(Listing { before, ..page_of(9) }).await, jobs[..1]);
}

pub async fn a_cursor_orders_by_time_before_id(store: &Fixture) {
    let early = store.place(&lane("a"), JobState::Dead, past(0)).await;
    store.place(&lane("a"), JobState::Dead, past(2)).await;
    for byte in [0, u8::MAX] {
        let before = Some(Cursor { at: past(1), id: JobId::from_bytes([byte; 16]) });
        assert_eq!(ids(&store.list(Listing { before, ..page_of(9) }).await), [early.id]);
    }
}
