//! Tests through the public API. Every model here is scripted.

mod callbacks;
mod locking;
mod monitor;
mod optimistic;
mod shared;
mod stm;
mod support;
mod transaction;
