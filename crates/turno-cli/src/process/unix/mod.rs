//! A group is a process group, and its parent is the [`guardian`]: a second process, which outlives the worker by a
//! moment.
//!
//! The worker holds one [`line`] to the guardian for each program. When a line closes, the guardian kills that group.
//! The kernel closes every line when the worker dies, however it dies. And because the guardian itself starts each
//! program, there is no instant at which one exists that it does not know of.

pub(crate) mod guardian;
mod handover;
mod launcher;
mod line;
mod room;

pub(crate) use launcher::Launcher;
