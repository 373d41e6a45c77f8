//! The agent loop, and the lifecycle that makes it safe to leave alone.
//!
//! An [`Agent`] asks a model, runs its tool calls and asks again, until it answers. A [`Harness`]
//! wraps that work in init, verify, and then commit or rollback. Both are plain
//! [`Op`](agent_op::Op) programs, so budgets, steering, resume and replay come from the interpreter.
//!
//! ```
//! use agent_harness::Agent;
//! use agent_harness::agent_interp::Interpreter;
//! use agent_harness::agent_interp::testing::{ScriptedModel, calls};
//! use agent_harness::agent_op::{Response, Toolbox, typed_tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add {
//!     a: i32,
//!     b: i32,
//! }
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() {
//!     let add = typed_tool("add", "Add two numbers.", async |Add { a, b }| Ok(a.checked_add(b)));
//!     let agent = Agent::new("scripted").with_tools(Toolbox::new().with(add));
//!
//!     let call = calls([("add", serde_json::json!({ "a": 2, "b": 3 }))]);
//!     let model = ScriptedModel::new([call, Response::says("It is 5.")]);
//!     let report = Interpreter::parallel(model).run(agent.run("What is 2 + 3?"), ()).await;
//!     assert_eq!(report.outcome.into_result().as_deref(), Ok("It is 5."));
//! }
//! ```
//!
//! This crate knows nothing of HTTP, databases or terminals.

mod agent;
#[cfg(feature = "coder")]
pub mod coder;
mod harness;
mod lifecycle;
#[cfg(feature = "recipe")]
pub mod recipe;
#[cfg(any(feature = "coder", feature = "recipe"))]
mod removal;
mod status;
#[cfg(feature = "recipe")]
pub mod toml_file;

pub use {agent_interp, agent_op};

pub use agent::{Agent, Conversation, SubAgent};
pub use harness::{
    Assignment, Before, Delivered, Delivery, Harness, PhaseError, Ruling, Verdict, Verified,
};
pub use lifecycle::{HarnessResult, Job, MODEL_ERROR, lifecycle, run_harness};
pub use status::Status;
