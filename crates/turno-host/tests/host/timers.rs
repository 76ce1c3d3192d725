use std::time::Duration;

use tokio::time::{Instant, sleep};
use turno_host::{Host, State, every};

use crate::journal::Journal;

#[tokio::test(start_paused = true)]
async fn ticks_keep_to_the_grid_without_overlap_or_burst_and_survive_a_panic() {
    async fn tick(State(journal): State<Journal>, State(began): State<Instant>) {
        let now = began.elapsed().as_secs();
        journal.add(now);
        sleep(Duration::from_secs(if now == 20 { 35 } else { 3 })).await;
        assert_ne!(now, 10);
    }
    let journal = Journal::default();
    let host = Host::new("test").state(journal.clone()).state(Instant::now());
    let host = host.service(every(Duration::from_secs(10), tick)).start().await.unwrap();

    journal.wait_for_count(5).await;
    host.lifetime().pause();
    sleep(Duration::from_secs(25)).await;
    host.lifetime().resume();
    journal.wait_for_count(6).await;
    host.stop().await.unwrap();

    assert_eq!(journal.events(), ["0", "10", "20", "60", "70", "100"]);
}

#[tokio::test]
async fn a_period_of_zero_is_refused() {
    let error =
        Host::new("test").service(every(Duration::ZERO, async || {})).start().await.unwrap_err();
    assert!(error.to_string().contains("period is 0"));
}
