//! What every source of messages needs in order to run handlers: [`Slots`] bound how many run at once, and a
//! [`Control`] sees one run through timeouts, panics and interruptions.

mod control;
mod ending;
mod line;
mod slots;
mod supervised;

pub use control::{Control, Hold};
pub use ending::{Ending, panic_message};
pub(crate) use line::{Line, Refusal};
pub use slots::{Slots, Work};
