//! Replies in each format, for the scripted server to send.

use std::sync::Arc;

use agent_op::{Response, ToolCall, ToolResult};
use serde_json::{Value, json};

pub(crate) const CHAT: &str = "chat:m";
pub(crate) const RESPONSES: &str = "openai:m";
pub(crate) const ANTHROPIC: &str = "anthropic:m";
pub(crate) const FORMATS: [&str; 3] = [CHAT, RESPONSES, ANTHROPIC];

pub(crate) fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub(crate) fn chat_delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
}

pub(crate) fn chat(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> String {
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": finish_reason }] });
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 9, "completion_tokens": 4 } });
    sse(deltas.into_iter().map(chat_delta).chain([end, usage])) + "data: [DONE]\n\n"
}

/// A stream of these pieces of tool calls, one a chunk.
pub(crate) fn chat_calls(pieces: impl IntoIterator<Item = Value>, finish_reason: &str) -> String {
    chat(pieces.into_iter().map(|piece| json!({ "tool_calls": [piece] })), finish_reason)
}

pub(crate) fn responses(items: impl IntoIterator<Item = Value>, mut end: Value) -> String {
    end["usage"] = json!({ "input_tokens": 9, "output_tokens": 4 });
    let ending = format!("response.{}", end["status"].as_str().unwrap());
    let done = |item| json!({ "type": "response.output_item.done", "item": item });
    sse(items.into_iter().map(done).chain([json!({ "type": ending, "response": end })]))
}

pub(crate) fn anthropic_start() -> Value {
    let usage = json!({ "input_tokens": 9, "output_tokens": 1 });
    json!({ "type": "message_start", "message": { "content": [], "usage": usage } })
}

/// Each block is a list: its start, then its deltas.
pub(crate) fn anthropic(blocks: impl IntoIterator<Item = Value>, stop_reason: &str) -> String {
    let mut events = vec![anthropic_start(), json!({ "type": "ping" })];
    for (index, block) in blocks.into_iter().enumerate() {
        let (start, deltas) = block.as_array().unwrap().split_first().unwrap();
        let delta = |it| json!({ "type": "content_block_delta", "index": index, "delta": it });
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(deltas.iter().map(delta));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let (delta, usage) = (json!({ "stop_reason": stop_reason }), json!({ "output_tokens": 4 }));
    events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    sse(events)
}

/// The events that open a stream of text, and one that adds `text` to it.
pub(crate) fn text_events(model: &str, text: &str) -> (String, String) {
    match model {
        ANTHROPIC => {
            let block = json!({ "type": "text", "text": "" });
            let open = json!({ "type": "content_block_start", "index": 0, "content_block": block });
            let delta = json!({ "type": "text_delta", "text": text });
            let more = json!({ "type": "content_block_delta", "index": 0, "delta": delta });
            (sse([anthropic_start(), open]), sse([more]))
        }
        RESPONSES => (
            sse([json!({ "type": "response.created", "response": {} })]),
            sse([json!({ "type": "response.output_text.delta", "delta": text })]),
        ),
        _ => (
            sse([chat_delta(json!({ "role": "assistant" }))]),
            sse([chat_delta(json!({ "content": text }))]),
        ),
    }
}

/// A whole stream that says `text`.
pub(crate) fn says(model: &str, text: &str) -> String {
    match model {
        ANTHROPIC => anthropic([json!([{ "type": "text", "text": text }])], "end_turn"),
        RESPONSES => {
            let item =
                json!({ "type": "message", "content": [{ "type": "output_text", "text": text }] });
            responses([item], json!({ "status": "completed" }))
        }
        _ => chat([json!({ "content": text })], "stop"),
    }
}

/// A stream that reasons under the signature `SEAL`, says a word, and calls `look` twice.
pub(crate) fn reasons_and_calls(model: &str) -> String {
    let (left, right) = (r#"{"at":"left"}"#, r#"{"at":"right"}"#);
    match model {
        ANTHROPIC => {
            let call = |id, input: &str| {
                let (start, rest) = input.split_at(5);
                json!([
                    { "type": "tool_use", "id": id, "name": "look", "input": {} },
                    { "type": "input_json_delta", "partial_json": start },
                    { "type": "input_json_delta", "partial_json": rest },
                ])
            };
            let thinking = json!([
                { "type": "thinking", "thinking": "", "signature": "" },
                { "type": "thinking_delta", "thinking": "Two " },
                { "type": "thinking_delta", "thinking": "ends." },
                { "type": "signature_delta", "signature": "SEAL" },
            ]);
            let text = json!([{ "type": "text", "text": "" }, { "type": "text_delta", "text": "Looking." }]);
            let redacted = json!([{ "type": "redacted_thinking", "data": "SEALED" }]);
            anthropic([thinking, text, redacted, call("a", left), call("b", right)], "tool_use")
        }
        RESPONSES => {
            let call = |id, arguments| {
                json!({
                    "type": "function_call", "id": format!("fc_{id}"), "call_id": id,
                    "name": "look", "arguments": arguments, "status": "completed",
                })
            };
            let reasoning =
                json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "SEAL" });
            let text = json!({
                "type": "message", "id": "msg_1", "phase": "commentary",
                "content": [{ "type": "output_text", "text": "Looking." }],
            });
            let items = [reasoning, text, call("a", left), call("b", right)];
            responses(items, json!({ "status": "completed", "output": [] }))
        }
        _ => {
            let call = |index, id, arguments| {
                let function = json!({ "name": "look", "arguments": arguments });
                json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
            };
            let (reasoning, text) =
                (json!({ "reasoning_content": "SEAL" }), json!({ "content": "Looking." }));
            chat([reasoning, text, call(0, "a", left), call(1, "b", right)], "tool_calls")
        }
    }
}

pub(crate) fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

pub(crate) fn result(call_id: &str, text: &str) -> ToolResult {
    ToolResult { call_id: call_id.into(), content: Arc::new(text.into()), is_error: false }
}

/// A reply's calls as `name(arguments)`, with `!` before those that were cut off.
pub(crate) fn calls_of(reply: &Response) -> String {
    let whole = reply.tool_calls.iter().map(|call| ("", call));
    let calls = whole.chain(reply.cut_off_calls.iter().map(|call| ("!", call)));
    let calls = calls.map(|(mark, call)| format!("{mark}{}({})", call.name, call.arguments));
    calls.collect::<Vec<_>>().join(" ")
}
