//! File, search and shell tools for agents, and the sandbox that confines them.
//!
//! A [`Place`] says what may be touched. From it come the tools for a model, and a runner for the
//! commands of a harness.
//!
//! ```
//! use agent_tools::agent_op::Sink;
//! use agent_tools::{Command, Place};
//! use serde_json::json;
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = tempfile::tempdir()?;
//!     let place = Place { writable: true, ..Place::new(folder.path()) };
//!
//!     let tools = place.tools();
//!     let write = tools.get("write_file").ok_or("no such tool")?;
//!     let args = json!({"path": "notes.txt", "content": "It holds.\n"});
//!     write.call(&args, &Sink::default()).await?;
//!
//!     if !place.needs_approval() {
//!         assert_eq!(place.run(Command::new("cat notes.txt")).await?.text, "It holds.\n");
//!     }
//!     Ok(())
//! }
//! ```
//!
//! This crate knows nothing of models or git. It needs a Unix, and its sandbox needs Linux.

mod capture;
mod command;
mod environment;
mod files;
mod layout;
mod place;
mod process;
mod runner;
#[cfg_attr(not(target_os = "linux"), path = "no_sandbox.rs")]
mod sandbox;
mod secrets;
mod tools;

pub use agent_op;

pub use command::{Command, Output, RunError};
pub use place::Place;
pub use runner::Unavailable;
pub use sandbox::probe;
pub use secrets::Secrets;
