//! What every source of messages needs in order to run handlers: [`Slots`] bound how many run at once, and a
//! [`Control`] sees one run through timeouts, panics and interruptions.

mod control;
mod line;
mod slots;

pub use control::{Control, Ending, Hold, panic_message};
pub(crate) use line::{Line, Refusal};
pub use slots::{Slots, Work};
