//! Tests of the interpreters. Most run on a virtual clock, so their waits take no time.

mod budgets;
mod cancellation;
mod journal;
mod random;
mod retries;
mod semantics;
mod steering;
mod support;
