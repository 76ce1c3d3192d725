use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use turno_host::channel::{SendError, Sender};
use turno_host::{
    ChannelWorker, Context, Failure, Host, Scope, Scoped, State, channel, service_fn,
};

use crate::journal::Journal;

struct Unit(Journal);

impl Scope for Unit {
    type State = Journal;

    async fn open(journal: &Journal) -> Result<Self, Failure> {
        Ok(Self(journal.clone()))
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.0.add("closed");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_messages_hurt_only_themselves_and_every_scope_is_closed() {
    async fn handle(message: &'static str, Scoped(unit): Scoped<Unit>) -> Result<(), Failure> {
        match message {
            "fail" => return Err("no".into()),
            "panic" => panic!("no"),
            "hang" => pending().await,
            _ => unit.0.add(message),
        }
        Ok(())
    }
    let (journal, (sender, receiver)) = (Journal::default(), channel(4));
    ["fail", "panic", "hang", "good"]
        .into_iter()
        .for_each(|message| sender.try_send(message).unwrap());
    assert_eq!(sender.try_send("extra"), Err(SendError::Full("extra")));
    let worker = ChannelWorker::new("test", receiver, handle).timeout(Duration::from_secs(1));

    Host::new("test").state(journal.clone()).service(worker).run_until_empty().await.unwrap();

    assert_eq!(journal.events(), ["closed", "closed", "closed", "good", "closed"]);
    assert_eq!(sender.send("late").await, Err(SendError::Closed("late")));
}

#[tokio::test(flavor = "multi_thread")]
async fn many_senders_through_a_narrow_channel_lose_nothing() {
    let (journal, (sender, receiver)) = (Journal::default(), channel(2));
    let handle = async |n: u32, State(journal): State<Journal>| journal.add(n);
    let worker = ChannelWorker::new("test", receiver, handle).concurrency(3);
    let host = Host::new("test").state(journal.clone()).service(worker).start().await.unwrap();

    let sends = (0..8).map(|first| {
        let sender = sender.clone();
        tokio::spawn(async move {
            for n in (first..8000).step_by(8) {
                sender.send(n).await.unwrap();
            }
        })
    });
    futures_util::future::try_join_all(sends).await.unwrap();
    host.stop().await.unwrap();

    let mut handled: Vec<u32> = journal.events().iter().map(|n| n.parse().unwrap()).collect();
    handled.sort();
    assert_eq!(handled, Vec::from_iter(0..8000));
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_messages_and_concurrency_bounds_them() {
    async fn handle((): (), State(journal): State<Journal>, State(began): State<Instant>) {
        journal.add(began.elapsed().as_secs());
        sleep(Duration::from_secs(1)).await;
    }
    let (journal, (sender, receiver)) = (Journal::default(), channel(5));
    let host = Host::new("test").state(journal.clone()).state(Instant::now());
    host.lifetime().pause();
    let host = host
        .service(ChannelWorker::new("test", receiver, handle).concurrency(2))
        .start()
        .await
        .unwrap();
    (0..5).for_each(|_| sender.try_send(()).unwrap());
    timeout(Duration::from_secs(10), sender.send(())).await.unwrap_err();

    host.lifetime().resume();
    journal.wait_for_count(5).await;

    assert_eq!(journal.events(), ["10", "10", "11", "11", "12"]);
    host.stop().await.unwrap();
}

#[tokio::test]
async fn the_stop_reports_what_the_deadline_cut_off() {
    let (sender, receiver) = channel(3);
    (0..3).for_each(|_| sender.try_send(()).unwrap());
    let worker =
        ChannelWorker::new("mail", receiver, async |(): (), _: Context| pending::<()>().await);
    let host = Host::new("test").shutdown_timeout(Duration::from_millis(20)).service(worker);

    let error = host.start().await.unwrap().stop().await.unwrap_err();

    assert_eq!(error.to_string(), "`mail` failed: the stop cut off 3 of its accepted messages");
}

#[tokio::test]
async fn each_message_has_its_own_idempotency_key() {
    let (journal, (sender, receiver)) = (Journal::default(), channel(2));
    (0..2).for_each(|_| sender.try_send(()).unwrap());
    let handle = async |(): (), ctx: Context, State(journal): State<Journal>| {
        journal.add(ctx.idempotency_key())
    };
    let host = Host::new("test").state(journal.clone());

    host.service(ChannelWorker::new("test", receiver, handle)).run_until_empty().await.unwrap();

    assert_ne!(journal.events()[0], journal.events()[1]);
}

#[tokio::test]
async fn a_handler_that_spends_its_whole_budget_in_every_poll_still_times_out() {
    async fn busy((): ()) {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }
    let (sender, receiver) = channel(1);
    sender.try_send(()).unwrap();
    let worker = ChannelWorker::new("test", receiver, busy).timeout(Duration::from_millis(200));
    let host = Host::new("test").service(worker).start().await.unwrap();

    // At the deadline, the message would be reported as cut off.
    host.stop().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn until_empty_waits_for_messages_whose_worker_has_not_woken_yet() {
    async fn produce(State(first): State<Sender<u8>>) -> Result<(), Failure> {
        Ok(first.try_send(1)?)
    }
    async fn pass_on(n: u8, State(second): State<Sender<u16>>) -> Result<(), Failure> {
        sleep(Duration::from_millis(1)).await;
        Ok(second.try_send(n.into())?)
    }
    let journal = Journal::default();
    for _ in 0..50 {
        let ((first, from_first), (second, from_second)) = (channel::<u8>(1), channel::<u16>(1));
        let finish = async |n: u16, State(journal): State<Journal>| journal.add(n);
        let host = Host::new("test").state(journal.clone()).state(first).state(second);
        host.service(service_fn("produce", produce).finite())
            .service(ChannelWorker::new("first", from_first, pass_on))
            .service(ChannelWorker::new("second", from_second, finish))
            .run_until_empty()
            .await
            .unwrap();
    }
    assert_eq!(journal.events().len(), 50);
}
