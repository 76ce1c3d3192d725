use std::time::Duration;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use turno::Outcome::{Failed, Panicked, Snoozed, Succeeded, TimedOut};
use turno::{Backoff, Context, DeadJob, Error, Failure, Job, JobFilter, JobState, NewJob, Policy};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::rig::{HOUR, Task, connect, drain, outcomes, reaches, start, steered, steering, worker};

on_every_store!(
    success_keeps_the_output,
    each_attempt_keeps_its_server_times_and_whole_error,
    a_failure_waits_for_its_backoff_or_the_time_that_it_names,
    the_last_attempt_or_a_permanent_failure_ends_in_death,
    a_snooze_spends_no_attempt,
    a_panic_is_one_failed_attempt,
    a_timeout_drops_the_handler,
    the_producer_outranks_the_type_which_outranks_the_worker,
    a_death_enqueues_one_follow_up,
);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "double", output = u64)]
struct Double(u64);

async fn success_keeps_the_output(store: &TestStore) {
    let jobs = connect(store).await;
    let double =
        async |Double(number)| number.checked_mul(2).ok_or_else(|| Failure::permanent("too large"));
    let _host = start(worker(&jobs).handle(double)).await;

    let id = jobs.enqueue(Double(u64::MAX / 2)).await.unwrap().id;
    assert_eq!(soon(jobs.output::<Double>(id)).await.unwrap(), u64::MAX - 1);
    assert!(
        jobs.output::<Task>(id)
            .await
            .unwrap_err()
            .to_string()
            .contains("is of kind `double`, not `task`")
    );

    let id = jobs.enqueue(Double(u64::MAX)).await.unwrap().id;
    let error = soon(jobs.output::<Double>(id)).await.unwrap_err();
    assert!(matches!(error, Error::Unsuccessful { state: JobState::Dead, .. }));
    assert!(error.to_string().ends_with("is dead: too large"));
}

async fn each_attempt_keeps_its_server_times_and_whole_error(store: &TestStore) {
    let jobs = connect(store).await;
    let (worker, mut runs) = steered(worker(&jobs).server_name("web-1"));
    let _host = start(worker).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    runs.next()
        .await
        .fail(anyhow!("connection refused").context("cannot reach SMTP").context("cannot confirm"));
    let second = runs.next().await;
    assert_eq!(second.ctx.attempt(), 2);
    second.succeed();

    let details = reaches(&jobs, id, JobState::Succeeded).await;
    let [first, second] = &details.history[..] else { panic!("{details:?}") };
    assert_eq!(
        (first.attempt, first.outcome, second.attempt, second.outcome),
        (1, Failed, 2, Succeeded)
    );
    assert_eq!(
        first.error.as_deref(),
        Some("cannot confirm: cannot reach SMTP: connection refused")
    );
    assert!(first.server.as_str().starts_with("web-1:") && first.server == second.server);
    let times =
        [details.job.created_at, first.started_at, first.ended_at.unwrap(), second.started_at];
    assert!(times.is_sorted() && second.ended_at >= Some(second.started_at), "{details:?}");
    assert_eq!((details.job.attempts, details.job.error), (2, None));
}

async fn a_failure_waits_for_its_backoff_or_the_time_that_it_names(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let mut wait_after = async |failure: Failure| {
        let id = jobs.enqueue(Task(0)).backoff(Backoff::exponential(HOUR)).await.unwrap().id;
        runs.next().await.fail(failure);
        let details = reaches(&jobs, id, JobState::Scheduled).await;
        assert_eq!((details.job.attempts, details.job.error.as_deref()), (1, Some("busy")));
        details
            .job
            .due_at
            .unwrap()
            .duration_since(details.history[0].ended_at.unwrap())
            .as_secs_f64()
            .round()
    };
    assert!((3_600.0..=4_500.0).contains(&wait_after("busy".into()).await));
    assert_eq!(wait_after(Failure::retry_after(HOUR * 9, "busy")).await, 9.0 * 3_600.0);
}

async fn the_last_attempt_or_a_permanent_failure_ends_in_death(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).attempts(2).await.unwrap().id;
    runs.next().await.fail("first");
    runs.next().await.fail(Failure::retry_after(HOUR, "second"));
    let job = reaches(&jobs, id, JobState::Dead).await.job;
    assert_eq!((job.attempts, job.error.as_deref()), (2, Some("second")));

    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    runs.next().await.fail(Failure::permanent("no such order"));
    assert_eq!(reaches(&jobs, id, JobState::Dead).await.job.attempts, 1);
}

async fn a_snooze_spends_no_attempt(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).attempts(1).await.unwrap().id;
    runs.next().await.fail(Failure::snooze(Duration::ZERO));
    runs.next().await.fail(Failure::snooze(Duration::from_millis(5)));
    let run = runs.next().await;
    assert_eq!(run.ctx.attempt(), 1);
    run.fail(Failure::snooze(Duration::MAX));

    eventually(async || {
        jobs.details(id).await.unwrap().history.get(2).is_some_and(|run| run.ended_at.is_some())
    })
    .await;
    let details = jobs.details(id).await.unwrap();
    assert_eq!(
        (details.job.state, details.job.attempts, outcomes(&details)),
        (JobState::Scheduled, 0, vec![Snoozed; 3])
    );
}

async fn a_panic_is_one_failed_attempt(store: &TestStore) {
    let jobs = connect(store).await;
    let enqueued = jobs.enqueue_all((0..20).map(Task)).await.unwrap();
    let handler = async |Task(task), ctx: Context| {
        assert!(task != 7 || ctx.attempt() > 1, "seven is unlucky")
    };
    drain(worker(&jobs).concurrency(1).handle(handler)).await;

    let unlucky = jobs.details(enqueued[7].id).await.unwrap();
    assert_eq!(outcomes(&unlucky), [Panicked, Succeeded]);
    assert_eq!(unlucky.history[0].error.as_deref(), Some("panicked: seven is unlucky"));
    let all = jobs.list(&JobFilter::default()).await.unwrap().jobs;
    assert_eq!(all.iter().map(|job| job.attempts).sum::<u32>(), 21);
}

async fn a_timeout_drops_the_handler(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).timeout(Duration::from_millis(30)).attempts(2).await.unwrap().id;
    runs.next().await.dropped().await;
    runs.next().await.dropped().await;

    let details = reaches(&jobs, id, JobState::Dead).await;
    assert_eq!(outcomes(&details), [TimedOut, TimedOut]);
    assert_eq!(details.job.error.as_deref(), Some("timed out after 30ms"));
}

async fn the_producer_outranks_the_type_which_outranks_the_worker(store: &TestStore) {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "typed", attempts = 3)]
    struct Typed;

    let jobs = connect(store).await;
    let all = [NewJob::new(&Typed).attempts(4), Typed.into(), Task(0).into()];
    let enqueued = jobs.enqueue_all(all).await.unwrap();
    let policy = Policy::new().attempts(2).backoff(Backoff::fixed(Duration::ZERO));
    let failing = worker(&jobs)
        .handle(async |Typed| Err::<(), _>("no"))
        .handle(async |Task(_)| Err::<(), _>("no"));
    drain(failing.policy(policy)).await;

    for (job, attempts) in enqueued.iter().zip([4, 3, 2]) {
        assert_eq!(jobs.get(job.id).await.unwrap().attempts, attempts);
    }
}

async fn a_death_enqueues_one_follow_up(store: &TestStore) {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "alert", attempts = 1)]
    struct Alert(DeadJob);

    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).attempts(3).await.unwrap().id;
    let worker = worker(&jobs)
        .handle(async |Task(_)| Err::<(), _>("out of stock"))
        .handle(async |Alert(_)| Err::<(), _>("the pager is down too"))
        .on_dead(|_| -> Alert { panic!("a faulty hook") })
        .on_dead(|dead| Alert(dead.clone()));
    drain(worker).await;

    let alerts = jobs
        .list(&JobFilter { kind: Some("alert".parse().unwrap()), ..JobFilter::default() })
        .await
        .unwrap();
    let [alert] = &alerts.jobs[..] else { panic!("{alerts:?}") };
    let Alert(dead) = alert.payload.decode().unwrap();
    assert_eq!(
        (dead.id, dead.kind.as_str(), dead.attempts, dead.error.as_str()),
        (id, "task", 3, "out of stock")
    );
    assert_eq!(alert.state, JobState::Dead);
}
