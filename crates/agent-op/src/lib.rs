//! Agent programs as values.
//!
//! An [`Op`] describes work: model calls, tool calls, parallel branches, budgets. Building one
//! does nothing. An interpreter takes it apart with [`Op::step`], one [`OpF`] at a time; those of
//! `agent-interp` run it for real, in simulation or from a journal.
//!
//! ```
//! use agent_op::{Op, OpF, Response, Step, infer, program};
//!
//! fn haiku(topic: &'static str) -> Op<(), String> {
//!     program(move |mut cx| async move {
//!         cx.run(infer("openai:gpt-5", format!("A haiku on {topic}"))).await.text()
//!     })
//! }
//!
//! // Play the model by hand.
//! let Step::Next(OpF::Infer { model, next, .. }) = haiku("rope").step() else { panic!() };
//! assert_eq!(model.as_str(), "openai:gpt-5");
//! let Step::Done(poem) = next.resume(Response::says("It holds.")).step() else { panic!() };
//! assert_eq!(poem, "It holds.");
//! ```
//!
//! This crate has no runtime, reads no clock and does no IO.

mod budget;
mod chain;
mod constructors;
mod effect;
mod event;
mod failure;
mod message;
mod money;
mod op;
mod operation;
mod price;
mod program;
mod prompt;
mod provider;
mod raw;
mod response;
mod structured;
mod tool;
mod toolbox;
mod trace;
mod typed_tool;

pub use budget::{Budget, Exhausted, Spend, TimedOut};
pub use constructors::{
    ask, attempt, call_tool, check, checkpoint, describe, emit, fail, get, get_trace, infer, limit,
    modify, now, on_abort, par, pure, put, race, sleep, timeout, tool,
};
pub use effect::{effect, pinned};
pub use event::{CallId, CheckReport, Event, Pause, Steering};
pub use failure::Failure;
pub use message::{Image, Message, ToolResult};
pub use money::{ParseUsdError, Usd};
pub use op::{Op, Step};
pub use operation::{Next, OpF, Opaque, Update};
pub use price::{Price, Rates, Tier};
pub use program::{Cx, program};
pub use prompt::{OutputSchema, Prefix, Prompt};
pub use provider::{Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Provider, Sink};
pub use response::{Native, Response, StopReason, ToolCall, Usage};
pub use structured::infer_as;
pub use tool::{Effect, Policy, Tool, ToolError, ToolErrorKind, ToolRequest, ToolSpec};
pub use toolbox::Toolbox;
pub use trace::{Branch, Entry, Trace};
pub use typed_tool::{TypedTool, schema_of, typed_tool};
