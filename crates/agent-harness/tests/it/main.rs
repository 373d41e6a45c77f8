//! Tests of the agent loop and the lifecycle, with a scripted model.

mod agent_loop;
#[cfg(feature = "coder")]
mod coder;
mod compaction;
mod lifecycle;
mod own_harness;
#[cfg(feature = "recipe")]
mod recipe;
mod subagents;
mod support;
