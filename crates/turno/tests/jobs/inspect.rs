use std::time::Duration;

use serde_json::json;
use turno::{JobFilter, JobState, NewJob};
use turno_testbed::{TestStore, eventually, on_every_store};

use crate::rig::{HOUR, Task, connect, reaches, recording, start, steered, worker};

on_every_store!(
    pages_cover_every_job_once_latest_first,
    filters_narrow_a_listing,
    stats_count_each_state_in_each_queue,
    a_new_kind_waits_unserved_until_a_new_server_joins,
);

async fn pages_cover_every_job_once_latest_first(store: &TestStore) {
    let jobs = connect(store).await;
    let spread =
        (0..30).map(|task| NewJob::new(&Task(task)).queue(["a", "b", "c"][task as usize % 3]));
    let mut expected: Vec<_> =
        jobs.enqueue_all(spread).await.unwrap().iter().map(|job| job.id).collect();
    expected.reverse();

    let (mut filter, mut pages) = (JobFilter { limit: Some(10), ..JobFilter::default() }, vec![]);
    loop {
        let page = jobs.list(&filter).await.unwrap();
        pages.push(page.jobs.iter().map(|job| job.id).collect::<Vec<_>>());
        let Some(next) = page.next else { break };
        filter.after = Some(next.to_string().parse().unwrap());
    }
    assert_eq!(pages, expected.chunks(10).collect::<Vec<_>>());
}

async fn filters_narrow_a_listing(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue(NewJob::from_json("greet", r#""Olá, JOÃO 100%""#).once("j")).await.unwrap();
    jobs.enqueue_all((0..500).map(Task)).await.unwrap();
    let later = jobs.enqueue(Task(777)).queue("mail").delay(HOUR).await.unwrap().id;

    let payloads = async |filter: JobFilter| -> Vec<_> {
        jobs.list(&filter).await.unwrap().jobs.iter().map(|job| job.payload.to_string()).collect()
    };
    let (any, greeting) = (JobFilter::default, [r#""Olá, JOÃO 100%""#]);
    assert_eq!(payloads(any()).await.len(), 100);
    assert_eq!(
        payloads(JobFilter { kind: Some("greet".parse().unwrap()), ..any() }).await,
        greeting
    );
    assert_eq!(payloads(JobFilter { search: Some("joão 100%".into()), ..any() }).await, greeting);
    assert_eq!(payloads(JobFilter { key: Some("j".into()), ..any() }).await, greeting);
    assert_eq!(
        payloads(JobFilter { queue: Some("mail".parse().unwrap()), ..any() }).await,
        ["777"]
    );
    assert_eq!(payloads(JobFilter { state: Some(JobState::Scheduled), ..any() }).await, ["777"]);
    assert_eq!(
        payloads(JobFilter { since: jobs.get(later).await.unwrap().due_at, ..any() }).await,
        ["777"]
    );
    assert_eq!(payloads(JobFilter { state: Some(JobState::Dead), ..any() }).await, [""; 0]);
}

async fn stats_count_each_state_in_each_queue(store: &TestStore) {
    let jobs = connect(store).await;
    let enqueued = jobs.enqueue_all((0..3).map(Task)).await.unwrap();
    jobs.cancel(enqueued[0].id).await.unwrap();
    jobs.enqueue(Task(3)).queue("mail").delay(HOUR).await.unwrap();

    let mut stats = serde_json::to_value(jobs.stats().await.unwrap()).unwrap();
    assert!(stats["queues"]["default"]["oldest_ready_seconds"].take().is_number());
    let counts = |scheduled, ready, cancelled, rest: serde_json::Value| {
        let mut counts =
            json!({ "scheduled": scheduled, "waiting": 0, "ready": ready, "running": 0 });
        let ended = json!({ "succeeded": 0, "dead": 0, "cancelled": cancelled });
        counts
            .as_object_mut()
            .unwrap()
            .extend([ended, rest].into_iter().flat_map(|part| part.as_object().unwrap().clone()));
        counts
    };
    let age = || json!({ "oldest_ready_seconds": null });
    let rest = json!({
        "queues": { "default": counts(0, 2, 1, age()), "mail": counts(1, 0, 0, age()) },
        "unserved": [{ "queue": "default", "kind": "task", "ready": 2 }],
    });
    assert_eq!(stats, counts(1, 2, 1, rest));
}

async fn a_new_kind_waits_unserved_until_a_new_server_joins(store: &TestStore) {
    let jobs = connect(store).await;
    let nothing = async |_: turno::Json| Ok::<_, turno::Failure>(None);
    let _old = start(worker(&jobs).handle_json("old", turno::Policy::new(), nothing)).await;
    let new = jobs.enqueue(Task(0)).delay(Duration::from_millis(20)).await.unwrap().id;
    reaches(&jobs, new, JobState::Ready).await;
    reaches(
        &jobs,
        jobs.enqueue(NewJob::from_json("old", "0")).await.unwrap().id,
        JobState::Succeeded,
    )
    .await;

    let waiting = jobs.details(new).await.unwrap();
    assert_eq!(
        (waiting.job.state, waiting.job.attempts, waiting.history.len()),
        (JobState::Ready, 0, 0)
    );
    let unserved = jobs.stats().await.unwrap().unserved;
    assert_eq!(
        unserved.iter().map(|lane| (lane.kind.as_str(), lane.ready)).collect::<Vec<_>>(),
        [("task", 1)]
    );

    // A server for other queues does not count.
    let _elsewhere = start(recording(worker(&jobs).queues(["mail"])).0).await;
    eventually(async || jobs.servers().await.unwrap().len() == 2).await;
    assert_eq!(jobs.stats().await.unwrap().unserved, unserved);

    jobs.enqueue(Task(1)).await.unwrap();
    let (worker, mut runs) = steered(worker(&jobs).concurrency(1));
    let _new = start(worker).await;
    let run = runs.next().await;
    assert_eq!((run.task, run.ctx.attempt()), (0, 1));
    assert_eq!(jobs.stats().await.unwrap().unserved, []);
}
