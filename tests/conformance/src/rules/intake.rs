//! Enqueueing inside a caller's transaction, and admitting what it committed.

use std::time::Duration;

use tokio::join;
use turno_core::JobState::Scheduled;
use turno_core::store::{Admission, Commit, Committed, Due, Insert, Staged, Status};
use turno_core::{JobId, Json, Timestamp};

use super::values::assert_intact;
use crate::Transaction;
use crate::fixture::{Fixture, Route};
use crate::sample::{
    HOUR, MOMENT, SIMILAR_NAMES, awkward_json, delete, future, ids, job, jobs, keyed, keys_for,
    lane, lane_in, long_name, record, succeed,
};

/// A store may round a staged time up, by less than this.
const ROUNDING: Duration = Duration::from_millis(3);

async fn stage_in(store: &Fixture, transaction: &mut dyn Transaction, job: &Insert) {
    let (time, delay) = match job.due {
        Due::Now => (None, None),
        Due::At(time) => (Some(time.as_microsecond().to_string()), None),
        Due::In(delay) => (None, Some(delay.as_micros().to_string())),
    };
    let parameters = [
        Some(job.id.to_string()),
        Some(job.lane.kind.to_string()),
        Some(job.lane.queue.to_string()),
        Some(job.lane.priority.to_string()),
        Some(job.payload.as_str().into()),
        time,
        delay,
        job.options.clone(),
    ];
    assert_eq!(transaction.execute(&store.raw.statements().unwrap().stage, &parameters).await, 1);
}

async fn stage<'a>(store: &Fixture, jobs: impl IntoIterator<Item = &'a Insert>) {
    let mut transaction = store.backend.begin().await.unwrap();
    for job in jobs {
        stage_in(store, &mut *transaction, job).await;
    }
    transaction.commit().await;
}

async fn staged(store: &Fixture) -> Vec<Staged> {
    store.raw.staged(1000).await.unwrap()
}

async fn staged_ids(store: &Fixture) -> Vec<JobId> {
    staged(store).await.iter().map(|row| row.id).collect()
}

/// Admits jobs as the core does: each keyed one is forwarded under its own id.
fn admitting<'a>(jobs: impl IntoIterator<Item = &'a Insert>) -> Commit {
    let admission = |job: &Insert| Admission {
        job: job.clone(),
        forwarding: job.keys.as_ref().map(|_| keys_for(HOUR, &[&job.id.to_string()])),
    };
    Commit { admissions: jobs.into_iter().map(admission).collect(), ..Commit::default() }
}

pub async fn a_row_is_staged_as_given_and_is_not_yet_a_job(store: &Fixture) {
    let given = Insert { options: Some(r#"{"a":1}"#.into()), ..job(&lane_in("mail", "send", -3)) };
    stage(store, [&given]).await;
    let expected = Staged {
        id: given.id,
        kind: "send".into(),
        queue: "mail".into(),
        priority: -3,
        payload: given.payload,
        run_at: None,
        once_key: None,
        unique_key: None,
        options: given.options,
    };
    assert_eq!(staged(store).await, [expected]);
    assert_eq!(store.all_jobs().await, []);
}

pub async fn a_row_shows_only_once_its_transaction_commits(store: &Fixture) {
    let given = job(&lane("a"));
    let mut transaction = store.backend.begin().await.unwrap();
    stage_in(store, &mut *transaction, &given).await;
    assert_eq!((staged(store).await, store.backlog().await.has_staged), (vec![], false));

    transaction.commit().await;
    assert_eq!(staged_ids(store).await, [given.id]);
    assert!(store.backlog().await.has_staged);
    assert!(store.exchange(vec![], None).await.backlog.has_staged);
}

pub async fn a_rollback_leaves_nothing(store: &Fixture) {
    let mut transaction = store.backend.begin().await.unwrap();
    stage_in(store, &mut *transaction, &job(&lane("a"))).await;
    transaction.roll_back().await;
    assert_eq!((staged(store).await, store.backlog().await.has_staged), (vec![], false));
}

pub async fn the_oldest_rows_come_first_and_stay_until_admitted(store: &Fixture) {
    let given = jobs(&lane("a"), 5);
    stage(store, &given[..2]).await;
    stage(store, &given[2..]).await;
    for limit in [0, 3, 3, 5] {
        let rows = store.raw.staged(limit).await.unwrap();
        assert!(
            rows.iter().map(|row| row.id).eq(given[..limit].iter().map(|job| job.id)),
            "{rows:?}"
        );
    }
}

pub async fn a_time_is_never_made_earlier(store: &Fixture) {
    let times = [future(0), future(1), future(999_999), Timestamp::UNIX_EPOCH];
    stage(store, &times.map(|time| Insert { due: Due::At(time), ..job(&lane("a")) })).await;
    let rows = staged(store).await;
    for (n, time) in times.into_iter().enumerate() {
        assert!(
            (time..time + ROUNDING).contains(&rows[n].run_at.unwrap()),
            "{time}: {:?}",
            rows[n]
        );
    }
}

pub async fn a_delay_is_counted_by_the_stores_clock(store: &Fixture) {
    let before = store.now().await;
    stage(store, [&Insert { due: Due::In(HOUR), ..job(&lane("a")) }]).await;
    let expected = before + HOUR..store.now().await + HOUR + ROUNDING;
    let run_at = staged(store).await[0].run_at.unwrap();
    assert!(expected.contains(&run_at), "{run_at} is not in {expected:?}");
}

pub async fn times_past_the_last_one_stop_there(store: &Fixture) {
    let dues = [Due::At(Timestamp::MAX), Due::In(HOUR * 24 * 365 * 9000), Due::In(Duration::MAX)];
    stage(store, &dues.map(|due| Insert { due, ..job(&lane("a")) })).await;
    let seconds: Vec<_> =
        staged(store).await.iter().map(|row| row.run_at.map(Timestamp::as_second)).collect();
    assert_eq!(seconds, [Some(Timestamp::MAX.as_second()); 3]);
}

pub async fn text_names_and_priorities_are_intact(store: &Fixture) {
    let longest = long_name(255, 'a');
    let names = SIMILAR_NAMES.into_iter().chain([&*longest]);
    let given: Vec<_> =
        (names.zip(awkward_json().iter().cycle()).zip([i16::MIN, i16::MAX].iter().cycle()))
            .map(|((name, text), &priority)| Insert {
                payload: Json::from_stored(text),
                options: Some(text.clone()),
                ..job(&lane_in(name, name, priority))
            })
            .collect();
    stage(store, &given).await;

    let rows = staged(store).await;
    assert_eq!(rows.len(), given.len());
    for (row, job) in rows.iter().zip(&given) {
        assert_eq!(lane_in(&row.queue, &row.kind, row.priority), job.lane);
        assert_intact(Some(row.payload.as_str()), job.payload.as_str());
        assert_intact(row.options.as_deref(), job.payload.as_str());
    }
}

pub async fn an_admission_replaces_its_row_with_the_job_that_the_core_made(store: &Fixture) {
    let rows = jobs(&lane("as staged"), 2);
    stage(store, &rows).await;
    let made = Insert { id: rows[0].id, due: Due::At(future(0)), ..keyed(&["k"]) };
    store.write(admitting([&made])).await;

    assert_eq!(staged_ids(store).await, [rows[1].id]);
    let [stored] = store.all_jobs().await.try_into().unwrap();
    assert_eq!((stored.id, stored.lane, stored.payload), (made.id, made.lane, made.payload));
    assert_eq!(stored.status, Status::new(Scheduled, future(0)));
    assert_eq!(store.key_holder("k").await, Some(made.id));
    assert_eq!(store.key_holder(&made.id.to_string()).await, None, "only duplicates are forwarded");

    store.write(admitting(&rows[1..])).await;
    assert!(!store.backlog().await.has_staged);
}

pub async fn an_admission_whose_row_is_gone_does_nothing(store: &Fixture) {
    let holder = store.add(&keyed(&["held"])).await;
    let (free, duplicate) = (keyed(&["free"]), keyed(&["held"]));
    store.write(admitting([&free, &duplicate])).await;
    assert_eq!(store.all_jobs().await, [holder]);
    assert_eq!(store.key_holder("free").await, None);
    assert_eq!(store.key_holder(&duplicate.id.to_string()).await, None);
}

pub async fn a_row_with_the_id_of_a_job_is_a_resend(store: &Fixture) {
    let given = job(&lane("a"));
    let ended = store.apply(Route::Exchange, succeed(&store.start(&given).await)).await;
    stage(store, [&given]).await;
    store.write(admitting([&given])).await;
    assert_eq!((staged(store).await, store.all_jobs().await), (vec![], vec![ended]));
}

pub async fn a_duplicate_is_dropped_and_forwarded_to_the_holder(store: &Fixture) {
    let earlier = store.add(&keyed(&["a"])).await;
    let given = [keyed(&["a"]), keyed(&["b"]), keyed(&["b"])];
    stage(store, &given).await;
    store.write(admitting(&given)).await;

    assert_eq!(staged(store).await, []);
    assert_eq!(ids(&store.all_jobs().await), [earlier.id, given[1].id]);
    assert_eq!(store.key_holder(&given[0].id.to_string()).await, Some(earlier.id));
    assert_eq!(store.key_holder(&given[2].id.to_string()).await, Some(given[1].id));
}

pub async fn forwarding_expires_counting_from_now(store: &Fixture) {
    let later = || Insert { due: Due::At(future(0)), ..keyed(&["k"]) };
    let (holder, job) = (store.add(&later()).await, later());
    stage(store, [&job]).await;
    let admissions = vec![Admission { job, forwarding: Some(keys_for(MOMENT, &["forward"])) }];
    store.write(Commit { admissions, ..Commit::default() }).await;

    store.wait_until_after(store.now().await + MOMENT).await;
    assert_eq!(
        (store.key_holder("forward").await, store.key_holder("k").await),
        (None, Some(holder.id))
    );
}

pub async fn a_commit_that_conflicts_admits_nothing(store: &Fixture) {
    let given = job(&lane("a"));
    stage(store, [&given]).await;
    let failing = Commit { records: vec![delete(&record("unknown", ""))], ..admitting([&given]) };
    assert_eq!(store.commit(failing).await, Committed::Conflict);
    assert_eq!((staged_ids(store).await, store.all_jobs().await), (vec![given.id], vec![]));
}

pub async fn two_servers_that_admit_at_once_store_each_job_once(store: &Fixture) {
    let [a, b] = store.rivals().await;
    for round in 1..=20 {
        let mut given = jobs(&lane("a"), 8);
        given.extend([keyed(&[&round.to_string()]), keyed(&[&round.to_string()])]);
        stage(store, &given).await;
        join!(a.write(admitting(&given)), b.write(admitting(given[2..].iter().rev())));
        assert_eq!((staged(store).await, store.all_jobs().await.len()), (vec![], round * 9));
    }
}
