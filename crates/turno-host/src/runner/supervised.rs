use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::future::{BoxFuture, FutureExt};
use tokio::task::coop::unconstrained;

use super::{Control, Ending, panic_message};
use crate::{Failure, Remedy};

pin_project_lite::pin_project! {
    /// The future behind [`Control::supervise`]. Written by hand, it is hardly larger than the handler's own.
    pub(super) struct Supervised<'a, F> {
        control: &'a Control,
        alarm: Alarm<'a>,
        #[pin]
        handler: Option<F>,
    }
}

/// It is set only when the handler first waits, so one that never does pays for no timer.
enum Alarm<'a> {
    Unset,
    Set(BoxFuture<'a, ()>),
    Rung,
}

impl<'a, F> Supervised<'a, F> {
    pub(super) fn new(control: &'a Control, handler: F) -> Self {
        Self { control, alarm: Alarm::Unset, handler: Some(handler) }
    }
}

impl<T, F: Future<Output = Result<T, Failure>>> Future for Supervised<'_, F> {
    type Output = Ending<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Ending<T>> {
        let mut this = self.project();
        let control = *this.control;
        let poll = || {
            while let Some(handler) = this.handler.as_mut().as_pin_mut() {
                match (handler.poll(cx), &mut *this.alarm) {
                    (Poll::Ready(Ok(output)), _) => return Poll::Ready(Ending::Succeeded(output)),
                    (Poll::Ready(Err(failure)), _) => return Poll::Ready(failed(control, failure)),
                    (Poll::Pending, Alarm::Unset) => {
                        // A busy handler leaves the task no budget, and a timer without one never rings.
                        let mut alarm = unconstrained(control.run_out_of_time()).boxed();
                        if alarm.poll_unpin(cx).is_pending() {
                            *this.alarm = Alarm::Set(alarm);
                            return Poll::Pending;
                        }
                        *this.alarm = Alarm::Rung;
                    }
                    // Once the alarm has rung, the handler gets one more poll, in which it can see the signal.
                    (Poll::Pending, Alarm::Set(alarm)) => {
                        ready!(alarm.poll_unpin(cx));
                        *this.alarm = Alarm::Rung;
                    }
                    (Poll::Pending, Alarm::Rung) if control.is_held() => return Poll::Pending,
                    // Dropped here so that a panic in a destructor is caught too.
                    (Poll::Pending, Alarm::Rung) => this.handler.set(None),
                }
            }
            Poll::Ready(control.cut_short())
        };
        catch_unwind(AssertUnwindSafe(poll))
            .unwrap_or_else(|panic| Poll::Ready(Ending::Panicked(panic_message(&*panic))))
    }
}

/// An error after the signal is the handler's way of giving up, unless it says that no retry would help.
fn failed<T>(control: &Control, failure: Failure) -> Ending<T> {
    if failure.remedy() == Remedy::GiveUp || !control.is_out_of_time() {
        return Ending::Failed(failure);
    }
    tracing::info!(error = %failure, "the handler gave up, being out of time");
    control.cut_short()
}
