//! Compiles the snippets of `docs/transactions.md`. The tests themselves are in `tests/transactions`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/transactions.md")]
struct Guide;
