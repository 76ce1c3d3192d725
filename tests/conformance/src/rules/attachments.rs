//! Named values that belong to a job.

use turno_core::JobId;
use turno_core::JobState::{Dead, Ready, Scheduled};
use turno_core::store::{Attachment, Change, Effect, StoredJob};

use crate::fixture::{Fixture, Route};
use crate::sample::{attachment, by_holder, changing, job, lane, move_to, past, succeed};

fn attaching<const N: usize>(running: &StoredJob, attachments: [Attachment; N]) -> Change {
    Change { attachments: attachments.into(), ..by_holder(running, Effect::Keep) }
}

fn removal(name: &str) -> Attachment {
    Attachment { name: name.into(), value: None }
}

async fn described(store: &Fixture, id: JobId) -> Vec<String> {
    store.attachments(id).await.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

pub async fn a_new_or_unknown_job_has_none(store: &Fixture) {
    assert_eq!(store.attachments(store.add(&job(&lane("a"))).await.id).await, []);
    assert_eq!(store.attachments(JobId::generate()).await, []);
}

pub async fn each_name_is_put_replaced_or_removed_by_itself(store: &Fixture) {
    for route in Route::BOTH {
        let job = store.start(&job(&route.lane())).await;
        let first = ["kept", "removed", "replaced"].map(|name| attachment(name, "old"));
        store.apply(route, attaching(&job, first)).await;
        let second = [attachment("replaced", "new"), removal("removed"), removal("unknown")];
        store.apply(route, attaching(&job, second)).await;
        assert_eq!(described(store, job.id).await, ["kept=old", "replaced=new"], "{route:?}");
    }
}

pub async fn two_jobs_may_use_the_same_name(store: &Fixture) {
    store.fill(&lane("a"), 2).await;
    let [a, b] = store.claim(&lane("a"), 2).await.try_into().unwrap();
    store
        .settle([attaching(&a, [attachment("log", "a")]), attaching(&b, [attachment("log", "b")])])
        .await;
    assert_eq!(described(store, a.id).await, ["log=a"]);

    store.settle([attaching(&a, [removal("log")])]).await;
    assert_eq!(store.attachments(a.id).await, []);
    assert_eq!(described(store, b.id).await, ["log=b"]);
}

pub async fn they_stay_with_a_job_through_all_its_runs(store: &Fixture) {
    let noting = |name, change| Change { attachments: vec![attachment(name, "x")], ..change };
    let first = store.start(&job(&lane("a"))).await;
    store.settle([noting("1", by_holder(&first, move_to(Scheduled, past(0))))]).await;
    store.promote(1).await;
    let second = store.claim(&lane("a"), 1).await.remove(0);
    let dead =
        store.apply(Route::Exchange, noting("2", by_holder(&second, move_to(Dead, past(1))))).await;
    store
        .write(changing([noting("3", Change::if_unchanged(&dead, move_to(Ready, past(2))))]))
        .await;
    store.settle(store.claim(&lane("a"), 1).await.iter().map(succeed)).await;
    assert_eq!(described(store, first.id).await, ["1=x", "2=x", "3=x"]);
}

pub async fn they_are_deleted_with_their_job(store: &Fixture) {
    let given = job(&lane("a"));
    let running = store.start(&given).await;
    let outcome = Change { attachments: vec![attachment("log", "x")], ..succeed(&running) };
    let ended = store.apply(Route::Exchange, outcome).await;
    store.write(changing([Change::if_unchanged(&ended, Effect::Delete)])).await;
    assert_eq!(store.attachments(given.id).await, []);

    store.add(&given).await;
    assert_eq!(store.attachments(given.id).await, [], "they were only hidden");
}
