//! The client against scripted servers on both transports, and against the official servers.

#![allow(clippy::unwrap_used)]

mod config;
mod http;
mod official;
mod stdio;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use agent_mcp::{ServerConfig, Servers, StartError};
use agent_op::{Sink, ToolError, Toolbox};
use serde_json::Value;

async fn start(config: ServerConfig) -> Result<(Servers, Toolbox), StartError> {
    let servers = Servers::start(&BTreeMap::from([("s".to_owned(), config)])).await?;
    let tools = servers.tools(|text| text.replace("the-host-key", "[gone]"), 10_000);
    Ok((servers, tools))
}

async fn call(tools: &Toolbox, name: &str, args: Value) -> Result<String, ToolError> {
    let result = tools.get(name).unwrap().call(&args, &Sink::default()).await?;
    Ok(result.as_str().unwrap().to_owned())
}

fn command(program: &str, args: &[&str]) -> ServerConfig {
    let args = args.iter().map(ToString::to_string).collect();
    ServerConfig { command: Some(program.into()), args, ..ServerConfig::default() }
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
