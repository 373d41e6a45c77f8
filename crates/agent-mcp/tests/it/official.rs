//! The protocol's own reference servers.

use std::fs;

use agent_harness::Agent;
use agent_interp::Interpreter;
use agent_interp::testing::{ScriptedModel, calls};
use agent_mcp::{ServerConfig, Servers};
use agent_op::{Effect, Response};
use serde_json::json;

use crate::{call, command, start};

fn installed(test: &str, program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(program).exists());
    if !found {
        assert!(std::env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "{test} needs {program}");
        println!("skipped: {test} needs {program}");
    }
    found
}

#[tokio::test]
async fn everything_server_lists_and_answers() {
    if !installed("everything_server_lists_and_answers", "mcp-server-everything") {
        return;
    }
    let (servers, tools) = start(command("mcp-server-everything", &["stdio"])).await.unwrap();
    assert_eq!(call(&tools, "s__echo", json!({"message": "héllo"})).await.unwrap(), "Echo: héllo");
    assert!(call(&tools, "s__get-sum", json!({"a": 2, "b": 40})).await.unwrap().contains("42"));
    assert!(call(&tools, "s__get-sum", json!({"a": "two"})).await.is_err());
    let image = call(&tools, "s__get-tiny-image", json!({})).await.unwrap();
    assert!(image.contains("[image/png, not shown]"), "{image}");
    let env = call(&tools, "s__get-env", json!({})).await.unwrap();
    assert!(env.contains("\"PATH\"") && !env.contains("CARGO_PKG_NAME"));
    servers.stop().await;
}

#[tokio::test]
async fn filesystem_server_reads_freely_and_writes_with_approval() {
    if !installed(
        "filesystem_server_reads_freely_and_writes_with_approval",
        "mcp-server-filesystem",
    ) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let config = command("mcp-server-filesystem", &[folder.path().to_str().unwrap()]);
    let (servers, tools) = start(config).await.unwrap();
    let policy = |name| tools.get(name).unwrap().policy();
    assert_eq!(policy("s__read_text_file"), Effect::ReadOnly.into());
    assert!(policy("s__write_file").needs_approval);

    let path = folder.path().join("note.txt");
    call(&tools, "s__write_file", json!({"path": path, "content": "It holds."})).await.unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "It holds.");
    assert_eq!(
        call(&tools, "s__read_text_file", json!({"path": path})).await.unwrap(),
        "It holds."
    );
    servers.stop().await;
}

#[tokio::test]
async fn an_agent_uses_both_servers_in_one_run() {
    let programs = ["mcp-server-everything", "mcp-server-filesystem"];
    if !programs.iter().all(|program| installed("an_agent_uses_both_servers_in_one_run", program)) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let files = command(programs[1], &[folder.path().to_str().unwrap()]);
    let config = [
        ("demo".into(), command(programs[0], &["stdio"])),
        ("files".into(), ServerConfig { allow: vec!["write_file".into()], ..files }),
    ];
    let servers = Servers::start(&config.into()).await.unwrap();
    let agent = Agent::new("scripted").with_tools(servers.tools(str::to_owned, 10_000));

    let path = folder.path().join("sum.txt");
    let model = ScriptedModel::new([
        calls([("demo__get-sum", json!({"a": 2, "b": 40}))]),
        calls([("files__write_file", json!({"path": path, "content": "42"}))]),
        Response::says("Saved."),
    ]);
    let report =
        Interpreter::parallel(model).run(agent.run("Add 2 and 40, and save it."), ()).await;
    servers.stop().await;
    assert!(format!("{:?}", report.trace).contains("The sum of 2 and 40 is 42"));
    assert_eq!(report.outcome.into_result().as_deref(), Ok("Saved."));
    assert_eq!(fs::read_to_string(path).unwrap(), "42");
}
