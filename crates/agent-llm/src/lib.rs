//! A streaming client for Anthropic, OpenAI and the servers that imitate them.
//!
//! One [`Client`] serves every model, named `provider:name`. It is a
//! [`Provider`](agent_op::Provider), so an interpreter can run programs on it; it also works alone.
//!
//! ```no_run
//! use agent_llm::Client;
//! use agent_llm::agent_op::{ModelError, Sink};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), ModelError> {
//!     let print = Sink::new(|text| print!("{text}"));
//!     let reply = Client::from_env().call("anthropic", "Name a knot.", &print).await?;
//!     println!("\n{:?}", reply.usage);
//!     Ok(())
//! }
//! ```
//!
//! # Invariants
//!
//! - Only this crate knows a provider's JSON.
//! - A call is one attempt. Its error says whether to retry, and whether it may have been billed.
//! - A message is encoded once. Later requests share its bytes.
//! - A key goes to its own provider's server alone, and appears in no error or `Debug` output.
//! - Reasoning goes back to the server and model that wrote it, and to no other.

mod builder;
mod catalog;
mod client;
mod fault;
mod http;
mod presets;
mod reply;
mod request;
mod route;
mod settings;
mod setup_error;
mod wire;

pub use agent_op;

pub use builder::ClientBuilder;
pub use client::Client;
pub use presets::key_variables;
pub use route::Endpoint;
pub use setup_error::SetupError;
