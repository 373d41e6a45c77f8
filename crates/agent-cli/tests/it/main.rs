//! The `belay` binary, as a user meets it. Only the model is scripted.

#![allow(clippy::unwrap_used, reason = "a test's helpers should panic")]

mod code;
mod coder;
mod durable;
mod harness;
mod resume;
mod run;
mod runs;
mod settings;
mod support;
mod telegram;
mod telemetry;
mod terminal;
