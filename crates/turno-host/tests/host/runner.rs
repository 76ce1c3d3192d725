use std::future::pending;
use std::time::Duration;

use tokio::time::sleep;
use turno_host::runner::{Control, Ending, Slots, Work};
use turno_host::{Context, Failure, Host, Signal, blocking, every};

use crate::journal::Journal;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn a_run_ends_in_one_of_five_ways() {
    async fn ending(handler: impl Future<Output = Result<(), Failure>>) -> Ending<()> {
        Control::new(Signal::new()).supervise(Some(SECOND), handler).await
    }
    assert!(matches!(ending(async { Ok(()) }).await, Ending::Succeeded(())));
    assert!(matches!(ending(async { Err("no".into()) }).await, Ending::Failed(_)));
    assert!(
        matches!(ending(async { panic!("no") }).await, Ending::Panicked(message) if message == "no")
    );
    assert!(matches!(ending(pending()).await, Ending::TimedOut(SECOND)));

    let deadline = Signal::new();
    let control = Control::until(Signal::new(), &deadline.child());
    let (ended, ()) =
        tokio::join!(control.supervise::<()>(None, pending()), async { deadline.raise() });
    assert!(matches!(ended, Ending::Interrupted));
}

#[tokio::test(start_paused = true)]
async fn a_hold_lets_a_handler_finish_after_its_timeout() {
    let control = Control::new(Signal::new());
    let handler = async {
        let _hold = control.hold();
        sleep(SECOND * 2).await;
        Ok(control.out_of_time().is_raised())
    };
    assert!(matches!(control.supervise(Some(SECOND), handler).await, Ending::Succeeded(true)));
}

#[tokio::test]
async fn a_handler_that_never_yields_still_sees_its_timeout() {
    let control = Control::new(Signal::new());
    let spin = async {
        while !control.is_out_of_time() {}
        Err::<(), _>("late".into())
    };
    assert!(matches!(control.supervise(Some(SECOND / 100), spin).await, Ending::TimedOut(_)));
}

#[tokio::test(start_paused = true)]
async fn a_permanent_failure_stands_even_when_it_is_late() {
    let control = Control::new(Signal::new());
    let handler = async {
        control.out_of_time().raised().await;
        Err::<(), _>(Failure::permanent("card declined"))
    };
    assert!(matches!(control.supervise(Some(SECOND), handler).await, Ending::Failed(_)));
}

#[tokio::test]
async fn a_blocking_function_sees_its_timeout() {
    fn crunch(ctx: Context) -> Result<(), Failure> {
        loop {
            ctx.check_time()?;
            std::thread::yield_now();
        }
    }
    let timer = every(SECOND, blocking(crunch)).timeout(Duration::from_millis(10));
    let host = Host::new("test").service(timer).start().await.unwrap();
    let report = host.health().wait_for(|report| !report.notes.is_empty()).await;
    assert_eq!(
        report.notes[0].to_string(),
        "warning: crunch: the last tick failed: timed out after 10ms"
    );
    host.stop().await.unwrap();
}

impl Work for Journal {
    type Item = u32;

    async fn run(&self, item: u32) {
        self.add(item);
    }
}

#[tokio::test]
async fn slots_keep_the_order_and_skip_what_is_withdrawn() {
    let journal = Journal::default();
    let slots = Slots::new(1, journal.clone());
    slots.extend(1..=5);
    assert_eq!(slots.withdraw(|item| item % 2 == 0), [2, 4]);
    journal.wait_for("5").await;
    assert_eq!(journal.events(), ["1", "3", "5"]);
}

#[test]
#[ignore = "needs a second build of the dependencies"]
fn a_wrong_signature_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
