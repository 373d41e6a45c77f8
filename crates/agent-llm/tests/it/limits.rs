//! No server can hold a call for ever, or make it grow without bound.

use std::collections::HashSet;
use std::time::Duration;

use agent_llm::ClientBuilder;
use agent_op::ModelErrorKind::{BrokenStream, Truncated};
use agent_op::{ModelError, Prompt, Sink};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::oneshot;

use crate::script::*;
use crate::server::{Reply, Server, read, stalled, streamed};

const BRIEF: Duration = Duration::from_millis(50);

fn endless(start: String, repeated: String) -> Reply {
    streamed(stream::iter([start]).chain(stream::repeat(repeated)))
}

async fn fails(model: &str, reply: Reply, set: fn(ClientBuilder) -> ClientBuilder) -> ModelError {
    let server = Server::start().await;
    server.script(reply);
    let client = set(server.builder(model)).build().unwrap();
    let prompt = Prompt::from("Go.").with_max_output_tokens(100);
    client.call(model, prompt, &Sink::default()).await.unwrap_err()
}

#[tokio::test]
async fn a_model_that_writes_without_end_is_stopped_at_its_cap() {
    let mut streams = FORMATS.map(|model| (model, text_events(model, "and on "))).to_vec();
    for delta in [
        json!({ "reasoning_content": "and on " }),
        json!({ "reasoning_details": [{ "type": "reasoning.text", "text": "and on " }] }),
        json!({ "tool_calls": [{ "index": 0, "function": { "arguments": "and on " } }] }),
    ] {
        streams.push((CHAT, (String::new(), sse([chat_delta(delta)]))));
    }
    let arguments = json!({ "type": "response.function_call_arguments.delta", "delta": "and on " });
    streams.push((RESPONSES, (String::new(), sse([arguments]))));
    for (model, (start, more)) in streams {
        let error = fails(model, endless(start, more), |builder| builder).await;
        assert_eq!((error.kind, error.retryable, error.billed), (Truncated, false, true));
        assert!(error.message.contains("cap of 100 tokens"), "{error}");
    }
}

#[tokio::test]
async fn an_event_or_a_body_without_end_is_stopped_at_the_size_limit() {
    for start in ["data: ", "{"] {
        let error = read(CHAT, endless(start.to_owned(), "x".repeat(1 << 16))).await.unwrap_err();
        assert!(error.kind == Truncated && error.message.contains("16 MiB"), "{error}");
    }
}

#[tokio::test]
async fn a_stream_that_stalls_meets_the_idle_deadline() {
    for model in FORMATS {
        let (open, text) = text_events(model, "Half");
        let error = fails(model, stalled(open + &text), |it| it.idle_timeout(BRIEF)).await;
        assert_eq!((error.kind, error.retryable, error.billed), (BrokenStream, true, true));
        assert!(error.message.contains("sent nothing for 50ms"), "{error}");
    }
}

#[tokio::test]
async fn a_server_that_never_answers_meets_a_deadline_too() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let call = async |scheme, builder: ClientBuilder| {
        let url = format!("{scheme}://{}/v1", silent.local_addr().unwrap());
        let client = builder.base_url(CHAT, url).build().unwrap();
        client.call(CHAT, "Hi.", &Sink::default()).await.unwrap_err()
    };
    assert_eq!(call("http", ClientBuilder::default().idle_timeout(BRIEF)).await.kind, BrokenStream);
    // The handshake is part of connecting.
    let error = call("https", ClientBuilder::default().connect_timeout(BRIEF)).await;
    assert_eq!((error.kind, error.billed), (agent_op::ModelErrorKind::Unreachable, false));
}

#[tokio::test]
async fn keep_alives_without_end_meet_the_calls_deadline() {
    let reply = endless(String::new(), ": still here\n\n".to_owned());
    let error = fails(CHAT, reply, |builder| builder.call_timeout(BRIEF)).await;
    assert!(!error.retryable && error.message.contains("still replying"), "{error}");
}

#[tokio::test]
async fn a_reply_is_over_at_its_last_event_though_the_connection_stays_open() {
    for model in FORMATS {
        assert_eq!(&*read(model, stalled(says(model, "Hi"))).await.unwrap().content, "Hi");
    }
}

#[tokio::test]
async fn dropping_a_call_closes_its_stream() {
    let server = Server::start().await;
    let ((started, has_started), (open, closed)) = (oneshot::channel(), oneshot::channel::<()>());
    server.script(streamed(stream::once(async move {
        let _open = open;
        started.send(()).unwrap();
        std::future::pending::<String>().await
    })));
    let (client, sink) = (server.builder(CHAT).build().unwrap(), Sink::default());
    tokio::select! {
        outcome = client.call(CHAT, "Hi.", &sink) => panic!("{outcome:?}"),
        _ = has_started => {}
    }
    closed.await.unwrap_err();
}

#[tokio::test]
async fn many_calls_take_turns_on_few_connections() {
    let (server, sink) = (Server::start().await, Sink::default());
    let client = server.builder(CHAT).max_open_calls(4).build().unwrap();
    let calls = (0..200).map(|_| {
        server.script(says(CHAT, "Hi"));
        client.call(CHAT, "Hi.", &sink)
    });
    assert!(join_all(calls).await.iter().all(Result::is_ok));
    let peers: HashSet<_> = server.requests().iter().map(|request| request.peer).collect();
    assert!(peers.len() < 100, "{} connections", peers.len());
}

#[tokio::test]
async fn llama_cpp_gets_a_new_connection_for_each_call() {
    let server = Server::start().await;
    let client = server.builder(CHAT).build().unwrap();
    for _ in 0..5 {
        server.script(([("server", "llama.cpp")], says(CHAT, "Hi")));
        client.call(CHAT, "Hi.", &Sink::default()).await.unwrap();
    }
    let peers: HashSet<_> = server.requests().iter().map(|request| request.peer).collect();
    assert_eq!(peers.len(), 5);
}
