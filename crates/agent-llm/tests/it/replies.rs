//! Replies as servers really send them.

use std::sync::Arc;

use agent_op::{Prompt, Sink, StopReason, Usage, Usd};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::script::*;
use crate::server::{Server, read, streamed};

#[tokio::test]
async fn a_reply_reads_alike_in_every_format_line_ending_and_split() {
    for model in FORMATS {
        let plain = reasons_and_calls(model).replace("Looking.", "Lóóking 🪢");
        let crlf = format!("\u{feff}: hello\n\n{plain}").replace('\n', "\r\n");
        for body in [plain.clone(), plain.trim_end().to_owned(), crlf] {
            let bytes = streamed(stream::iter(body.clone().into_bytes()).map(|byte| vec![byte]));
            for reply in [read(model, body).await.unwrap(), read(model, bytes).await.unwrap()] {
                assert_eq!(&*reply.content, "Lóóking 🪢");
                assert_eq!(calls_of(&reply), r#"look({"at":"left"}) look({"at":"right"})"#);
                assert_eq!(reply.stop, StopReason::ToolUse);
                assert_eq!(reply.usage.map(|it| (it.input_tokens, it.output_tokens)), Some((9, 4)));
            }
        }
    }
}

#[tokio::test]
async fn plain_json_replies_are_read_too() {
    let arguments = json!({ "at": 1 });
    let call = json!({ "function": { "name": "look", "arguments": arguments } });
    let text = json!({ "type": "message", "content": [{ "text": "Hm." }] });
    let item = json!({ "type": "function_call", "name": "look", "arguments": r#"{"at":1}"# });
    let block = json!({ "type": "tool_use", "name": "look", "input": arguments });
    for (model, body) in [
        (
            CHAT,
            json!({ "choices": [{ "message": { "content": "Hm.", "tool_calls": [call, call] } }] }),
        ),
        (RESPONSES, json!({ "status": "completed", "error": null, "output": [text, item, item] })),
        (ANTHROPIC, json!({ "content": [{ "type": "text", "text": "Hm." }, block, block] })),
    ] {
        let reply = read(model, format!("\n {body}")).await.unwrap();
        assert_eq!(
            (&*reply.content, &*calls_of(&reply)),
            ("Hm.", r#"look({"at":1}) look({"at":1})"#)
        );
        assert_eq!(reply.usage, None);
    }
}

#[tokio::test]
async fn text_is_shown_before_the_reply_ends() {
    for model in FORMATS {
        let (server, seen) = (Server::start().await, Arc::new(Notify::new()));
        let (open, text) = text_events(model, "Hello");
        server.script(crate::server::stalled(open + &text));
        let notify = Arc::clone(&seen);
        let sink = Sink::new(move |text| {
            assert_eq!(text, "Hello");
            notify.notify_one();
        });
        let client = server.builder(model).build().unwrap();
        tokio::select! {
            outcome = client.call(model, "Hi.", &sink) => panic!("{outcome:?}"),
            () = seen.notified() => {}
        }
    }
}

/// A piece of a call. Empty strings and a negative index are left out.
fn piece(index: i32, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let function = json!({ "name": given(name), "arguments": arguments.into() });
    json!({ "index": (index >= 0).then_some(index), "id": given(id), "function": function })
}

#[tokio::test]
async fn pieces_of_calls_are_put_together_however_they_are_marked() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let (start, end) = (r#"{"n":"#, "1}");
    let cases = [
        (
            "interleaved",
            vec![piece(0, "a", "f", start), piece(1, "b", "f", two), piece(0, "", "", end)],
        ),
        (
            "no index",
            vec![piece(-1, "a", "f", start), piece(-1, "", "", end), piece(-1, "b", "f", two)],
        ),
        (
            "always 0",
            vec![piece(0, "a", "f", start), piece(0, "", "", end), piece(0, "b", "f", two)],
        ),
        ("no index or id", vec![piece(-1, "", "f", one), piece(-1, "", "f", two)]),
        ("one id", vec![piece(0, "a", "f", one), piece(1, "a", "f", two)]),
        ("one id and index", vec![piece(0, "a", "f", one), piece(0, "a", "f", two)]),
        (
            "all repeated",
            vec![piece(0, "a", "f", start), piece(0, "a", "f", end), piece(1, "b", "f", two)],
        ),
        (
            "sent again",
            vec![piece(0, "a", "f", one), piece(0, "a", "f", one), piece(1, "b", "f", two)],
        ),
        ("late name", vec![piece(0, "a", "", ""), piece(0, "", "f", one), piece(1, "b", "f", two)]),
        (
            "placeholder",
            vec![piece(0, "a", "f", "{}"), piece(0, "", "", one), piece(1, "b", "f", two)],
        ),
        ("objects", vec![piece(0, "a", "f", json!({"n": 1})), piece(1, "b", "f", json!({"n": 2}))]),
    ];
    for (case, pieces) in cases {
        for finish_reason in ["tool_calls", "stop", ""] {
            let reply = read(CHAT, chat_calls(pieces.clone(), finish_reason)).await.unwrap();
            assert_eq!(calls_of(&reply), format!("f({one}) f({two})"), "{case}");
            assert_eq!(reply.stop, StopReason::ToolUse, "{case}");
            let [first, second] = &*reply.tool_calls else { unreachable!() };
            assert!(
                !first.id.is_empty() && !second.id.is_empty() && first.id != second.id,
                "{case}"
            );
        }
    }
}

#[tokio::test]
async fn absent_arguments_are_an_empty_object() {
    for arguments in [Value::Null, "".into(), "null".into()] {
        let reply = read(CHAT, chat_calls([piece(0, "a", "f", arguments)], "tool_calls")).await;
        assert_eq!(calls_of(&reply.unwrap()), "f({})");
    }
}

#[tokio::test]
async fn a_repeated_id_is_replaced_and_always_by_the_same_one() {
    let server = Server::start().await;
    let mut conversations = Vec::new();
    for _ in 0..2 {
        let (mut prompt, mut ids) = (Prompt::from("Go."), Vec::new());
        for _ in 0..3 {
            let reply = chat_calls([piece(0, "call_0", "f", "{}")], "tool_calls");
            let reply = server.call(CHAT, &prompt, reply).await.unwrap();
            let id = reply.tool_calls[0].id.clone();
            assert!(!ids.contains(&id));
            prompt = prompt.with(reply).with(result(&id, "ok"));
            ids.push(id);
        }
        conversations.push(ids);
    }
    assert_eq!(&*conversations[0][0], "call_0");
    assert_eq!(conversations[0], conversations[1]);
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_never_offered_to_run() {
    let (whole, cut) = (r#"{"n":1}"#, r#"{"n":"#);
    let item = |arguments, status| json!({ "type": "function_call", "name": "f", "arguments": arguments, "status": status });
    let block =
        |json| json!([{ "type": "tool_use", "name": "f", "input": {} }, { "partial_json": json }]);
    let incomplete = json!({ "status": "incomplete" });
    for (model, body, last) in [
        (CHAT, chat_calls([piece(0, "a", "f", whole), piece(1, "b", "f", cut)], "length"), cut),
        (CHAT, chat_calls([piece(0, "a", "f", whole), piece(1, "b", "f", "")], "length"), ""),
        (CHAT, chat_calls([piece(0, "a", "f", whole), piece(1, "b", "f", "{}")], "length"), "{}"),
        (CHAT, chat_calls([piece(0, "a", "f", whole), piece(1, "b", "f", cut)], ""), cut),
        (
            RESPONSES,
            responses([item(whole, "completed"), item(cut, "incomplete")], incomplete),
            cut,
        ),
        (ANTHROPIC, anthropic([block(whole), block(cut)], "max_tokens"), cut),
        (ANTHROPIC, anthropic([block(whole), block("")], "model_context_window_exceeded"), "{}"),
    ] {
        let reply = read(model, body).await.unwrap();
        assert_eq!(calls_of(&reply), format!("f({whole}) !f({last})"), "{model}");
        assert_eq!(reply.stop, StopReason::MaxTokens);
    }
}

#[tokio::test]
async fn malformed_arguments_of_a_finished_call_are_kept() {
    let reply = read(CHAT, chat_calls([piece(0, "a", "f", "{n: 1")], "tool_calls")).await.unwrap();
    assert_eq!(calls_of(&reply), "f({n: 1)");
}

#[tokio::test]
async fn a_refusal_is_a_reply_with_no_call_to_run() {
    let item = json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] });
    let call = json!([{ "type": "tool_use", "name": "f", "input": {} }]);
    for (model, body) in [
        (CHAT, chat([json!({ "refusal": "No." })], "stop")),
        (CHAT, chat([json!({ "content": "No." })], "content_filter")),
        (RESPONSES, responses([item], json!({ "status": "completed" }))),
        (ANTHROPIC, anthropic([json!([{ "type": "text", "text": "No." }]), call], "refusal")),
    ] {
        let reply = read(model, body).await.unwrap();
        assert_eq!((reply.stop, &*reply.content), (StopReason::Refusal, "No."));
        assert!(reply.tool_calls.is_empty());
    }
}

#[tokio::test]
async fn an_azure_stream_with_its_filter_chunks_is_read() {
    let body = sse([
        json!({ "choices": [], "id": "", "prompt_filter_results": [{ "prompt_index": 0 }] }),
        chat_delta(json!({ "content": "Hi", "refusal": null, "tool_calls": null })),
        json!({ "choices": [{ "index": 0, "finish_reason": null, "content_filter_results": {} }] }),
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": null }),
    ]);
    let reply = read(CHAT, body).await.unwrap();
    assert_eq!((&*reply.content, reply.stop), ("Hi", StopReason::EndTurn));
}

#[tokio::test]
async fn unknown_events_blocks_and_reasons_are_passed_over() {
    let novel =
        sse([json!({ "type": "novel", "delta": 3, "index": "x", "item": [], "message": "hi" })]);
    for model in FORMATS {
        assert_eq!(&*read(model, novel.clone() + &says(model, "Hi")).await.unwrap().content, "Hi");
    }
    let blocks = [
        json!([{ "type": "novel", "data": {}, "id": 7 }]),
        json!([{ "type": "text", "text": "Hi" }]),
    ];
    let reply = read(ANTHROPIC, anthropic(blocks, "novel")).await.unwrap();
    assert_eq!((&*reply.content, reply.stop), ("Hi", StopReason::EndTurn));
}

#[tokio::test]
async fn usage_counts_the_cache_hidden_reasoning_and_reported_cost() {
    let usage = |input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost| {
        Some(Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost })
    };
    let details = json!({ "cached_tokens": 60, "cache_write_tokens": 30 });
    let own_key = json!({
        "prompt_tokens": 9, "completion_tokens": 4,
        "cost": 0.01, "is_byok": true, "cost_details": { "upstream_inference_cost": 0.2 },
    });
    let anthropic = json!({
        "input_tokens": 10, "output_tokens": 4,
        "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30,
    });
    for (model, counts, expected) in [
        (
            CHAT,
            json!({ "prompt_tokens": 100, "completion_tokens": 4, "prompt_tokens_details": details }),
            usage(100, 4, 60, 30, None),
        ),
        (
            RESPONSES,
            json!({ "input_tokens": 100, "output_tokens": 4, "input_tokens_details": details }),
            usage(100, 4, 60, 30, None),
        ),
        (ANTHROPIC, anthropic, usage(100, 4, 60, 30, None)),
        (
            CHAT,
            json!({ "prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 50 }),
            usage(9, 41, 0, 0, None),
        ),
        (CHAT, own_key, usage(9, 4, 0, 0, Some(Usd::cents(21)))),
        (
            CHAT,
            json!({ "prompt_tokens": 9, "completion_tokens": 4, "cost": {} }),
            usage(9, 4, 0, 0, None),
        ),
        (CHAT, json!({ "prompt_tokens": 0, "completion_tokens": 0 }), None),
        (CHAT, json!({ "prompt_tokens": 9 }), None),
    ] {
        let body =
            json!({ "choices": [{ "message": {} }], "output": [], "content": [], "usage": counts });
        assert_eq!(read(model, body.to_string()).await.unwrap().usage, expected, "{counts}");
    }
}
