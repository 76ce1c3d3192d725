//! Compiles and runs the Rust snippets of the README and the manual.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
