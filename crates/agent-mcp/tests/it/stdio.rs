//! A scripted server in a real process, which hangs, dies and leaves children behind.

use std::fs;
use std::path::Path;
use std::process::Command;

use agent_mcp::ServerConfig;
use agent_op::ToolErrorKind;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{call, command, eventually, start};

/// Logs each message, and stays when its input closes.
const SERVER: &str = r#"
sleep 300 >/dev/null 2>&1 &
echo $$ $! > pids
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
while read -r line; do
  printf '%s\n' "$line" >> log
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *'"initialize"'*) reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) reply "\"result\":{\"tools\":[$(tool hang),$(tool die),$(tool env)]}" ;;
    *'"name":"die"'*) echo "out of rope: $ROPE_TOKEN" >&2; exit 3 ;;
    *'"name":"env"'*) reply "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$CARGO_PKG_NAME,$CARGO_PKG_VERSION,$MODE\"}]}" ;;
    *'"name":"hang"'* | *notifications/*) ;;
    *) reply '"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done
wait
"#;

fn scripted() -> (TempDir, ServerConfig) {
    let folder = tempdir().unwrap();
    let config = scripted_in(folder.path());
    (folder, config)
}

fn scripted_in(folder: &Path) -> ServerConfig {
    let env = [("MODE", "test"), ("ROPE_TOKEN", "correct-horse")];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    ServerConfig { cwd: Some(folder.into()), env, ..command("sh", &["-c", SERVER]) }
}

fn logged(folder: &TempDir, text: &str) -> bool {
    fs::read_to_string(folder.path().join("log")).is_ok_and(|log| log.contains(text))
}

fn running(folder: &TempDir) -> usize {
    let pids = fs::read_to_string(folder.path().join("pids")).unwrap();
    let alive = |pid: &&str| match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z"),
        Err(_) => {
            Command::new("sh").args(["-c", "kill -0 $0", pid]).output().unwrap().status.success()
        }
    };
    pids.split_whitespace().filter(alive).count()
}

#[tokio::test]
async fn a_server_gets_only_the_variables_that_are_named() {
    let (_folder, config) = scripted();
    assert!(std::env::var("CARGO_PKG_VERSION").is_ok());
    let (_servers, tools) =
        start(ServerConfig { pass_env: vec!["CARGO_PKG_NAME".into()], ..config }).await.unwrap();
    assert_eq!(call(&tools, "s__env", json!({})).await.unwrap(), "agent-mcp,,test");
}

#[tokio::test]
async fn a_call_that_hangs_times_out_and_the_server_is_told() {
    let (folder, config) = scripted();
    let (_servers, tools) = start(config).await.unwrap();
    let pass_time = async {
        eventually("the call arrives", || logged(&folder, r#""name":"hang""#)).await;
        tokio::time::pause();
    };
    let (result, ()) = tokio::join!(call(&tools, "s__hang", json!({})), pass_time);
    tokio::time::resume();
    let error = result.unwrap_err();
    assert_eq!(error.kind, ToolErrorKind::OutcomeUnknown);
    assert!(error.message.contains("no answer in 120 s"), "{error}");
    eventually("the cancellation arrives", || logged(&folder, "notifications/cancelled")).await;
    assert!(call(&tools, "s__env", json!({})).await.is_ok());
}

#[tokio::test]
async fn a_server_that_dies_gives_an_error_and_is_started_again() {
    let (_folder, config) = scripted();
    let (_servers, tools) = start(config).await.unwrap();
    let error = call(&tools, "s__die", json!({})).await.unwrap_err();
    assert_eq!(error.kind, ToolErrorKind::OutcomeUnknown);
    assert!(error.message.contains("out of rope: [redacted]"), "{error}");
    assert_eq!(call(&tools, "s__env", json!({})).await.unwrap(), ",,test");
}

#[tokio::test]
async fn stopping_or_dropping_ends_a_stubborn_server_and_its_children() {
    for stop in [true, false] {
        let (folder, config) = scripted();
        let (servers, tools) = start(config).await.unwrap();
        assert_eq!(running(&folder), 2);
        if stop {
            servers.stop().await
        } else {
            drop(servers)
        }
        eventually("the server is gone", || running(&folder) == 0).await;
        let error = call(&tools, "s__env", json!({})).await.unwrap_err();
        assert!(error.message.contains("stopped"), "{error}");
    }
}

#[tokio::test]
async fn a_server_dies_with_a_client_that_is_killed() {
    if let Some(folder) = std::env::var_os("BE_THE_CLIENT_IN") {
        let (_servers, tools) = start(scripted_in(folder.as_ref())).await.unwrap();
        call(&tools, "s__hang", json!({})).await.unwrap();
    }
    let folder = tempdir().unwrap();
    let mut client = Command::new(std::env::current_exe().unwrap());
    client.arg("a_server_dies_with_a_client_that_is_killed").env("BE_THE_CLIENT_IN", folder.path());
    let mut client = client.stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("the call arrives", || logged(&folder, r#""name":"hang""#)).await;
    assert_eq!(running(&folder), 2);
    client.kill().unwrap();
    client.wait().unwrap();
    eventually("the server is gone", || running(&folder) == 0).await;
}

#[tokio::test]
async fn a_server_that_cannot_start_is_explained() {
    let (_folder, good) = scripted();
    for (config, expected) in [
        (command("no-such-mcp-server", &[]), "is not installed"),
        (command("npx -y thing", &[]), "put its arguments in `args`"),
        (command("sh", &["-c", "echo bad flag >&2; exit 2"]), "It last wrote:\nbad flag"),
        (
            ServerConfig { timeout_secs: Some(1), ..command("sh", &["-c", "cat >/dev/null"]) },
            "no answer in 1 s",
        ),
        (ServerConfig { pass_env: vec!["NOT_SET_HERE".into()], ..good.clone() }, "NOT_SET_HERE"),
        (ServerConfig { allow: vec!["dye".into()], ..good.clone() }, "tools: hang, die, env"),
    ] {
        let error = start(config).await.unwrap_err().to_string();
        assert!(error.contains("MCP server s") && error.contains(expected), "{error}");
    }
}
