use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use turno::{
    Context, CurrentJob, Failure, Host, Job, JobState, NewJob, Next, Outcome, Scope, Scoped, State,
    blocking,
};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::rig::{Task, connect, drain, outcomes, reaches, start, steering, worker};

on_every_store!(
    each_run_gets_the_state_and_a_scope_of_its_own,
    middleware_wraps_the_handler_in_order,
    a_former_kind_reaches_the_same_handler,
    progress_and_logs_show_during_the_run,
    logs_are_kept_for_the_last_three_runs,
    a_blocking_handler_keeps_its_job_until_it_has_really_ended,
);

type Events = Arc<Mutex<Vec<String>>>;

fn note(events: &Events, event: impl ToString) {
    events.lock().unwrap().push(event.to_string());
}

async fn each_run_gets_the_state_and_a_scope_of_its_own(store: &TestStore) {
    struct Session(Events);

    impl Scope for Session {
        type State = Events;

        async fn open(events: &Events) -> Result<Self, Failure> {
            note(events, "open");
            Ok(Self(events.clone()))
        }
    }

    impl Drop for Session {
        fn drop(&mut self) {
            note(&self.0, "close");
        }
    }

    async fn handler(
        _: Task,
        State(events): State<Events>,
        _session: Scoped<Session>,
        ctx: Context,
    ) {
        note(&events, ctx.attempt());
        assert!(ctx.attempt() > 1);
    }

    let (jobs, events) = (connect(store).await, Events::default());
    jobs.enqueue(Task(0)).await.unwrap();
    soon(
        Host::new("test")
            .state(events.clone())
            .service(worker(&jobs).handle(handler))
            .run_until_empty(),
    )
    .await
    .unwrap();
    assert_eq!(*events.lock().unwrap(), ["open", "1", "close", "open", "2", "close"]);
}

async fn middleware_wraps_the_handler_in_order(store: &TestStore) {
    let (jobs, events) = (connect(store).await, Events::default());
    let layer = |name: &'static str| {
        let events = events.clone();
        move |job: CurrentJob, next: Next| {
            let events = events.clone();
            async move {
                note(&events, format!("{name} {}", job.payload()));
                let result = next.run().await;
                note(&events, format!("{name} saw {result:?}"));
                result.map_err(|failure| Failure::permanent(format!("{name}: {failure}")))
            }
        }
    };
    let id = jobs.enqueue(Task(5)).await.unwrap().id;
    drain(
        worker(&jobs)
            .around(layer("outer"))
            .handle(async |Task(_)| Err::<(), _>("no"))
            .around(layer("inner")),
    )
    .await;

    assert_eq!(
        *events.lock().unwrap(),
        ["outer 5", "inner 5", "inner saw Err(no)", "outer saw Err(inner: no)"]
    );
    let job = jobs.get(id).await.unwrap();
    assert_eq!((job.state, job.error.as_deref()), (JobState::Dead, Some("outer: inner: no")));
}

async fn a_former_kind_reaches_the_same_handler(store: &TestStore) {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "new", aliases = ["older", "old"], output = u32)]
    struct Renamed(u32);

    let jobs = connect(store).await;
    let id = jobs.enqueue(NewJob::from_json("old", "41")).await.unwrap().id;
    drain(worker(&jobs).handle(async |Renamed(number)| Ok::<_, Failure>(number + 1))).await;
    assert_eq!(jobs.output::<Renamed>(id).await.unwrap(), 42);
}

async fn progress_and_logs_show_during_the_run(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    let run = runs.next().await;
    run.ctx.log("reading");
    run.ctx.progress(3, 10);
    eventually(async || {
        jobs.details(id).await.unwrap().progress.is_some_and(|progress| progress.done == 3)
    })
    .await;
    let details = jobs.details(id).await.unwrap();
    assert_eq!(
        (details.history[0].outcome, details.history[0].log.as_deref()),
        (Outcome::Running, Some("reading\n"))
    );

    run.ctx.log("written");
    run.ctx.progress(10, 10);
    run.succeed();
    let details = reaches(&jobs, id, JobState::Succeeded).await;
    assert_eq!(details.history[0].log.as_deref(), Some("reading\nwritten\n"));
    assert_eq!(details.progress.map(|progress| (progress.done, progress.total)), Some((10, 10)));
}

async fn logs_are_kept_for_the_last_three_runs(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).attempts(5).await.unwrap().id;
    let handler = async |Task(_), ctx: Context| {
        ctx.log(ctx.attempt().to_string());
        Err::<(), _>("no")
    };
    drain(worker(&jobs).handle(handler)).await;

    let history = jobs.details(id).await.unwrap().history;
    let logs: Vec<_> = history.iter().map(|run| run.log.as_deref()).collect();
    assert_eq!(logs, [None, None, Some("3\n"), Some("4\n"), Some("5\n")]);
}

async fn a_blocking_handler_keeps_its_job_until_it_has_really_ended(store: &TestStore) {
    let (jobs, gate, overdue) =
        (connect(store).await, Arc::new(Barrier::new(2)), Arc::new(AtomicU32::new(0)));
    let (handler_gate, handler_overdue) = (gate.clone(), overdue.clone());
    let stubborn = move |Task(_), ctx: Context| {
        while !ctx.is_out_of_time() {
            std::thread::sleep(Duration::from_millis(1));
        }
        handler_overdue.fetch_add(1, SeqCst);
        handler_gate.wait();
        ctx.check_time()
    };
    let quick = async |_: turno::Json| Ok::<_, Failure>(None);
    let _host = start(worker(&jobs).handle(blocking(stubborn)).handle_json(
        "quick",
        turno::Policy::new(),
        quick,
    ))
    .await;
    let id = jobs.enqueue(Task(0)).timeout(Duration::from_millis(20)).attempts(2).await.unwrap().id;

    for attempt in 1..=2 {
        eventually(async || overdue.load(SeqCst) == attempt).await;
        // A retry that was wrongly released would be claimed no later than this job.
        soon(jobs.wait(jobs.enqueue(NewJob::from_json("quick", "0")).await.unwrap().id))
            .await
            .unwrap();
        let job = jobs.get(id).await.unwrap();
        assert_eq!(
            (job.state, job.attempts, overdue.load(SeqCst)),
            (JobState::Running, attempt, attempt)
        );
        gate.wait();
    }
    assert_eq!(outcomes(&reaches(&jobs, id, JobState::Dead).await), [Outcome::TimedOut; 2]);
}

#[tokio::test(flavor = "current_thread")]
async fn blocking_handlers_run_beside_each_other_and_off_the_async_thread() {
    let (jobs, all_three) = (turno::connect("sqlite::memory:").await.unwrap(), Barrier::new(3));
    jobs.enqueue_all((0..3).map(Task)).await.unwrap();
    drain(worker(&jobs).handle(blocking(move |Task(_)| _ = all_three.wait()))).await;
    assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Succeeded), 3);
}
