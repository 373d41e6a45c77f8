//! Tools from Model Context Protocol servers, over stdio or streamable HTTP.
//!
//! ```no_run
//! use std::collections::BTreeMap;
//!
//! use agent_mcp::{ServerConfig, Servers};
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let config: BTreeMap<String, ServerConfig> = toml::from_str(
//!         r#"
//!         [files]
//!         command = "mcp-server-filesystem"
//!         args = ["notes"]
//!         allow = ["write_file"]
//!         "#,
//!     )?;
//!     let servers = Servers::start(&config).await?;
//!     let tools = servers.tools(str::to_owned, 24_000);
//!     assert!(tools.get("files__read_text_file").is_some());
//!     // Hand `tools` to an interpreter or a harness, and when the run ends:
//!     servers.stop().await;
//!     Ok(())
//! }
//! ```
//!
//! This crate knows nothing of models. Servers are the user's own programs, and are not sandboxed.

mod config;
mod connection;
mod process;
mod server;
mod servers;
mod spec;
mod tool;

pub use agent_op;

pub use config::ServerConfig;
pub use servers::{Servers, StartError};
