//! Tests of the agent loop and the lifecycle, with a scripted model.

mod agent_loop;
mod compaction;
mod lifecycle;
mod own_harness;
mod subagents;
mod support;
