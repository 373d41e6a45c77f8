//! Anthropic requests.
//!
//! Neighbouring messages of one side share a turn, as the results of one reply's calls must. So the
//! last turn is always left open, and whatever follows closes it.

use agent_op::{Message, Prompt, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::reply::{Fields, Piece, pieces};
use crate::request::{Cursor, Role, Writer, schema};
use crate::route::Route;
use crate::wire::{list, present};

/// How many blocks back from a cache marker the server looks for an earlier entry.
const LOOKBACK: u32 = 20;
/// Stands for text that is blank, which the server refuses.
const BLANK: &str = "(empty)";

/// One cache marker follows the conversation. Another ends the tools and system prompt, which
/// other conversations share.
pub(in crate::wire) fn head(route: &Route, prompt: &Prompt) -> Fields {
    let marker = json!({ "type": "ephemeral" });
    let strict = schema::strict(prompt, schema::ANTHROPIC);
    let system = schema::system(prompt, strict.is_some() && route.enforces_schemas());
    let mut system = system.map(|text| json!([{ "type": "text", "text": text }]));
    let mut tools = list(prompt.tools().iter().map(|tool| {
        let mut input = schema::parameters(tool);
        let mut description = tool.description.clone();
        // The server refuses these at the top of a schema, so the model reads them instead.
        for keyword in ["allOf", "anyOf", "oneOf"] {
            if let Some(rule) = input.as_object_mut().and_then(|it| it.remove(keyword)) {
                description += &format!("\n\nThe input must fit {}", json!({ keyword: rule }));
            }
        }
        json!({ "name": tool.name, "description": description, "input_schema": input })
    }));
    let shared = system.as_mut().or(tools.as_mut()).and_then(Value::as_array_mut);
    if let Some(last) = shared.and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = marker.clone();
    }
    let output = strict.map(|it| json!({ "format": { "type": "json_schema", "schema": it } }));
    present([
        ("cache_control", Some(marker)),
        ("output_config", output),
        ("system", system),
        ("tools", tools),
    ])
}

pub(in crate::wire) fn message(out: &mut Writer<'_>, message: &Message, before: u64) {
    match message {
        Message::User { text, images } => {
            for image in images.iter() {
                block(out, Role::User).raw(r#"{"type":"image","source":{"type":"base64""#);
                out.raw(r#","media_type":"#).json(&image.media_type).raw(r#","data":""#);
                out.raw(&BASE64_STANDARD.encode(&image.data)).raw(r#""}}"#);
            }
            if images.is_empty() || !text.trim().is_empty() {
                text_block(out, Role::User, or_blank(text));
            }
        }
        Message::Assistant(reply) => assistant(out, reply, before),
        Message::Tool(result) => {
            block(out, Role::User).raw(r#"{"type":"tool_result","tool_use_id":"#);
            out.call_id(&result.call_id).raw(r#","content":"#).json(or_blank(&result.text()));
            out.raw(if result.is_error { r#","is_error":true}"# } else { "}" });
        }
    }
}

pub(in crate::wire) fn close(cursor: Cursor) -> &'static str {
    if cursor.role.is_some() { "]}" } else { "" }
}

/// After a turn of many calls, the last request's cache entry is out of the server's sight. A
/// marker on the block that ended that request finds it.
pub(in crate::wire) fn passing_marker(cursor: Cursor) -> Option<(usize, &'static str)> {
    let brace = cursor.previous_request.checked_sub(1)?;
    (cursor.new_blocks >= LOOKBACK).then_some((brace, r#","cache_control":{"type":"ephemeral"}"#))
}

fn assistant(out: &mut Writer<'_>, reply: &Response, before: u64) {
    // Thinking is bound to all that came before it. After an edit there, it would be refused.
    let unedited = reply.native.as_ref().is_some_and(|native| native.answered == before);
    for piece in pieces(reply, &out.route.origin) {
        match piece {
            Piece::Reasoning(fields) if unedited => {
                block(out, Role::Assistant).json(fields);
            }
            Piece::Text(text, _) if !text.trim().is_empty() => {
                text_block(out, Role::Assistant, text);
            }
            Piece::Call(call, _) => {
                block(out, Role::Assistant).raw(r#"{"type":"tool_use","id":"#).call_id(&call.id);
                out.raw(r#","name":"#).call_name(call);
                out.raw(r#","input":"#).raw(&Writer::arguments(call)).raw("}");
            }
            Piece::Reasoning(_) | Piece::Text(..) => {}
        }
    }
}

fn text_block(out: &mut Writer<'_>, role: Role, text: &str) {
    block(out, role).raw(r#"{"type":"text","text":"#).json(text).raw("}");
}

/// Begins a block, and a turn too if the side has changed.
fn block<'w, 'a>(out: &'w mut Writer<'a>, role: Role) -> &'w mut Writer<'a> {
    if out.cursor.role == Some(role) {
        out.raw(",");
    } else {
        let mut turn = r#"{"role":"user","content":["#;
        if role == Role::Assistant {
            turn = r#"{"role":"assistant","content":["#;
            (out.cursor.previous_request, out.cursor.new_blocks) = (out.offset(), 0);
        }
        out.raw(close(out.cursor)).item(role).raw(turn);
    }
    out.cursor.new_blocks += 1;
    out
}

fn or_blank(text: &str) -> &str {
    if text.trim().is_empty() { BLANK } else { text }
}
