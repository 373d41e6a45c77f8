//! A scripted model on loopback. Its reply depends only on the turn, so it survives any resume.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::ledger;

/// How many calls a run makes if nothing interrupts it.
pub(super) const TURNS: usize = 6;
/// The names of the commands that it asks for.
pub(super) const COMMANDS: [&str; 4] = ["first", "second", "third", "fourth"];

pub(super) struct Model {
    pub(super) url: String,
    requests: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Model {
    /// Each request is noted in `ledger`, since no command may be running by then.
    pub(super) fn start(ledger: PathBuf) -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let (requests, notes) = (Arc::<AtomicUsize>::default(), Arc::new(appending(&ledger)?));
        let counter = Arc::clone(&requests);
        let serve = async move |Json(request): Json<Value>| {
            let note = format!("start request-{}\n", counter.fetch_add(1, Ordering::Relaxed));
            (&*notes).write_all(note.as_bytes()).expect("room for the ledger");
            let messages = request["messages"].as_array().into_iter().flatten();
            Json(reply(messages.filter(|it| it["role"] == "assistant").count(), &ledger))
        };
        let router = Router::new().route("/v1/chat/completions", post(serve));
        runtime.spawn(axum::serve(listener, router).into_future());
        Ok(Self { url, requests, _runtime: runtime })
    }

    pub(super) fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

fn appending(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Three commands, a wrong answer that fails the check, one more command, and the right answer.
fn reply(turn: usize, ledger: &Path) -> Value {
    let shell = |name: &&str| ("shell", json!({ "command": ledger::command(ledger, name) }));
    let write = |content| ("write_file", json!({ "path": "answer.txt", "content": content }));
    let calls = match turn {
        0 => COMMANDS[..3].iter().map(shell).collect(),
        1 => vec![write("41\n")],
        3 => vec![shell(&COMMANDS[3])],
        4 => vec![write("42\n")],
        _ => Vec::new(),
    };
    let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
    let calls = calls.iter().enumerate().map(|(index, (name, args))| {
        let function = json!({ "name": name, "arguments": args.to_string() });
        json!({ "id": format!("call_{turn}_{index}"), "type": "function", "function": function })
    });
    let message = json!({ "content": "Set the answer.", "tool_calls": calls.collect::<Vec<_>>() });
    json!({
        "choices": [{ "index": 0, "message": message, "finish_reason": finish }],
        "usage": { "prompt_tokens": 1000, "completion_tokens": 100 },
    })
}
