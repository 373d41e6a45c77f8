//! A scripted model on loopback, in all three wire formats. It prints its URL when it is ready.
//!
//! `model-server TURNS DELTAS` calls `echo` with 1 KB of text until a request holds `TURNS` tool
//! results, and then says "done". A streamed call's arguments come in `DELTAS` pieces. For each
//! line on its standard input, it prints how many requests and how many last replies it has served.
//!
//! With `TOOL ARGUMENTS` after those, it makes that call instead, with its number in place of `#`.

use std::fmt::Write;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Context;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::Uri;
use axum::response::IntoResponse;
use memchr::memmem;
use serde_json::{Value, json};

struct Script {
    turns: usize,
    deltas: usize,
    tool: String,
    arguments: String,
    requests: AtomicUsize,
    finished: AtomicUsize,
}

/// One reply. `call` is the id of its tool call; without one, it is the last.
struct Turn<'a> {
    script: &'a Script,
    call: Option<String>,
    arguments: String,
    input_tokens: usize,
    output_tokens: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let number = |n| std::env::args().nth(n).and_then(|text| text.parse().ok());
    let (turns, deltas) = number(1).zip(number(2)).context("usage: model-server TURNS DELTAS")?;
    let echo = ("echo".to_owned(), json!({ "text": "a kilobyte, said ".repeat(60) }).to_string());
    let (tool, arguments) = std::env::args().nth(3).zip(std::env::args().nth(4)).unwrap_or(echo);
    let (requests, finished) = Default::default();
    let script: &Script =
        Box::leak(Box::new(Script { turns, deltas, tool, arguments, requests, finished }));

    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    socket.set_nodelay(true)?;
    let listener = socket.listen(16_384)?;
    println!("http://{}/v1", listener.local_addr()?);
    std::thread::spawn(move || {
        for _ in io::stdin().lines() {
            println!("{} {}", script.requests.swap(0, Relaxed), script.finished.swap(0, Relaxed));
        }
        std::process::exit(0);
    });
    let routes = Router::new().fallback(reply).layer(DefaultBodyLimit::disable());
    Ok(axum::serve(listener, routes.with_state(script)).await?)
}

/// Searches the request, since parsing it would make the server the slowest part. Quotes inside
/// JSON strings are escaped, so no text can match.
async fn reply(State(script): State<&'static Script>, uri: Uri, body: Bytes) -> impl IntoResponse {
    let format = uri.path().rsplit('/').next().unwrap_or_default();
    let marker = match format {
        "messages" => r#""type":"tool_result""#,
        "responses" => r#""type":"function_call_output""#,
        _ => r#""role":"tool""#,
    };
    let results = memmem::find_iter(&body, marker).count();
    let call = (results < script.turns).then(|| format!("call_{results}"));
    script.requests.fetch_add(1, Relaxed);
    script.finished.fetch_add(call.is_none().into(), Relaxed);

    let arguments = script.arguments.replace('#', &(results + 1).to_string());
    let output_tokens = call.as_ref().map_or(1, |_| arguments.len() / 4);
    let turn = Turn { script, call, arguments, input_tokens: body.len() / 4, output_tokens };
    let events = match format {
        "messages" => turn.anthropic(),
        "responses" => turn.responses(),
        _ if memmem::find(&body, br#""stream":true"#).is_some() => turn.chat(),
        _ => return ([("content-type", "application/json")], turn.chat_whole().to_string()),
    };
    let mut stream = String::new();
    for event in events {
        let _ = writeln!(stream, "data: {event}\n");
    }
    stream.push_str(if format == "completions" { "data: [DONE]\n\n" } else { "" });
    ([("content-type", "text/event-stream")], stream)
}

impl Turn<'_> {
    fn pieces(&self) -> impl Iterator<Item = &str> {
        let (arguments, deltas) = (&self.arguments, self.script.deltas);
        let edge = move |n: usize| arguments.len() * n / deltas;
        (0..deltas).map(move |n| &arguments[edge(n)..edge(n + 1)])
    }

    fn chat_message(&self, arguments: &str) -> Value {
        let Some(id) = &self.call else { return json!({ "role": "assistant", "content": "done" }) };
        let function = json!({ "name": self.script.tool, "arguments": arguments });
        let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
        json!({ "role": "assistant", "content": null, "tool_calls": [call] })
    }

    fn chat_object(&self, object: &str, choices: Value, with_usage: bool) -> Value {
        let (input, output) = (self.input_tokens, self.output_tokens);
        let mut reply = json!({
            "id": "chatcmpl-1", "object": object, "created": 1, "model": "scripted", "choices": choices,
        });
        if with_usage {
            reply["usage"] = json!({
                "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
            });
        }
        reply
    }

    fn chat_finish(&self) -> &str {
        if self.call.is_some() { "tool_calls" } else { "stop" }
    }

    fn chat_whole(&self) -> Value {
        let message = self.chat_message(&self.arguments);
        let choice = json!({ "index": 0, "message": message, "finish_reason": self.chat_finish() });
        self.chat_object("chat.completion", json!([choice]), true)
    }

    fn chat(&self) -> Vec<Value> {
        let chunk = |delta: Value, finish: Option<&str>| {
            let choices = json!([{ "index": 0, "delta": delta, "finish_reason": finish }]);
            self.chat_object("chat.completion.chunk", choices, false)
        };
        let mut events = vec![chunk(self.chat_message(""), None)];
        events.extend(self.pieces().filter(|_| self.call.is_some()).map(|piece| {
            chunk(
                json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] }),
                None,
            )
        }));
        events.push(chunk(json!({}), Some(self.chat_finish())));
        events.push(self.chat_object("chat.completion.chunk", json!([]), true));
        events
    }

    fn anthropic(&self) -> Vec<Value> {
        let usage =
            json!({ "input_tokens": self.input_tokens, "output_tokens": self.output_tokens });
        let (block, deltas, stop): (_, Vec<_>, _) = match &self.call {
            Some(id) => (
                json!({ "type": "tool_use", "id": id, "name": self.script.tool, "input": {} }),
                self.pieces()
                    .map(|p| json!({ "type": "input_json_delta", "partial_json": p }))
                    .collect(),
                "tool_use",
            ),
            None => (
                json!({ "type": "text", "text": "" }),
                vec![json!({ "type": "text_delta", "text": "done" })],
                "end_turn",
            ),
        };
        let delta = |delta| json!({ "type": "content_block_delta", "index": 0, "delta": delta });
        let mut events = vec![
            json!({ "type": "message_start", "message": { "content": [], "usage": usage } }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        ];
        events.extend(deltas.into_iter().map(delta));
        events.extend([
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]);
        events
    }

    fn responses(&self) -> Vec<Value> {
        let usage =
            json!({ "input_tokens": self.input_tokens, "output_tokens": self.output_tokens });
        let item = match &self.call {
            Some(id) => json!({
                "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": self.script.tool,
                "arguments": self.arguments, "status": "completed",
            }),
            None => json!({
                "type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
                "content": [{ "type": "output_text", "text": "done" }],
            }),
        };
        let response = json!({ "status": "completed", "output": [item], "usage": usage });
        vec![
            json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
            json!({ "type": "response.completed", "response": response }),
        ]
    }
}
