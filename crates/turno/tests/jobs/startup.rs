use turno::{Host, State, Worker};

use crate::rig::{HOUR, Task};

#[tokio::test]
async fn a_mistake_in_a_worker_fails_the_start_with_its_remedy() {
    let jobs = turno::connect("sqlite::memory:").await.unwrap();
    let worker = || Worker::new(&jobs).handle(async |Task(_)| {});
    let needs_state = Worker::new(&jobs).handle(async |Task(_), State(_): State<u8>| {});
    let mistakes = [
        (needs_state, "for `task`, the host has no state of type `u8`; add it with `Host::state`"),
        (worker().handle(async |Task(_)| {}), "`task` has two"),
        (Worker::new(&jobs), "it has no handlers"),
        (worker().concurrency(0), "invalid concurrency: 0 is not between 1 and"),
        (worker().queues(["a", "b", "a"]), "`a` is listed twice"),
        (worker().queues([""; 0]), "the list is empty"),
        (worker().weighted_queues([("a", 0)]), "`a` has weight 0"),
        (worker().lease(HOUR * 2), "invalid lease"),
    ];
    for (worker, expected) in mistakes {
        let error = Host::new("test").service(worker).start().await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_bad_url_is_refused_without_showing_its_password() {
    for (url, expected) in
        [("mysql://app:hunter2@db/jobs", "`mysql:` is not a store"), ("hunter2.db", "no scheme")]
    {
        let error = turno::connect(url).await.unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}
