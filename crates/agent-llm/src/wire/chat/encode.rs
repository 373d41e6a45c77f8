//! Chat Completions requests.

use agent_op::{Message, Prompt, Response};
use serde_json::{Value, json};

use crate::presets::Dialect;
use crate::reply::{Fields, Piece, pieces};
use crate::request::{Role, Writer, schema};
use crate::route::Route;
use crate::wire::{list, present};

/// What Gemini takes in place of a signature, on a call that another model made.
const UNSIGNED: &str =
    r#","extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

pub(in crate::wire) fn head(route: &Route, prompt: &Prompt) -> Fields {
    let tools = list(prompt.tools().iter().map(|tool| {
        let (name, parameters) = (&tool.name, schema::parameters(tool));
        let function =
            json!({ "name": name, "description": tool.description, "parameters": parameters });
        json!({ "type": "function", "function": function })
    }));
    // Mistral refuses fields that it doesn't know, and sends usage unasked.
    let ask_usage = route.server.dialect != Dialect::Mistral;
    present([
        ("cache_control", is_claude(route).then(|| json!({ "type": "ephemeral" }))),
        ("response_format", response_format(route, prompt)),
        ("stream_options", ask_usage.then(|| json!({ "include_usage": true }))),
        ("tools", tools),
    ])
}

/// Any of these servers may ignore `response_format`, so the schema is always spelled out too.
pub(in crate::wire) fn system(out: &mut Writer<'_>, prompt: &Prompt) {
    let Some(text) = schema::system(prompt, false) else { return };
    let content = match is_claude(out.route) {
        true => json!([{ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } }]),
        false => text.into(),
    };
    out.item(Role::System).raw(r#"{"role":"system","content":"#).json(&content).raw("}");
}

pub(in crate::wire) fn cap_field(route: &Route) -> &'static str {
    match route.server.dialect {
        Dialect::OpenAi | Dialect::Azure => "max_completion_tokens",
        _ => "max_tokens",
    }
}

pub(in crate::wire) fn message(out: &mut Writer<'_>, message: &Message, before: u64) {
    match message {
        Message::User { text, images } => {
            // Mistral refuses a user's message straight after a tool's.
            if out.route.mistral && out.cursor.role == Some(Role::Tool) {
                out.item(Role::Assistant).raw(r#"{"role":"assistant","content":"Noted."}"#);
            }
            out.item(Role::User).raw(r#"{"role":"user","content":"#);
            if images.is_empty() {
                out.json(text).raw("}");
                return;
            }
            for (index, image) in images.iter().enumerate() {
                out.raw(if index == 0 { "[" } else { "," });
                out.raw(r#"{"type":"image_url","image_url":{"url":"#).data_url(image).raw("}}");
            }
            if !text.trim().is_empty() {
                out.raw(r#",{"type":"text","text":"#).json(text).raw("}");
            }
            out.raw("]}");
        }
        Message::Assistant(reply) => assistant(out, reply, before),
        Message::Tool(result) => {
            out.item(Role::Tool).raw(r#"{"role":"tool","tool_call_id":"#).call_id(&result.call_id);
            out.raw(r#","content":"#).json(&result.text()).raw("}");
        }
    }
}

fn assistant(out: &mut Writer<'_>, reply: &Response, before: u64) {
    let pieces = pieces(reply, &out.route.origin);
    let reasoning = match pieces.first() {
        None => return,
        Some(Piece::Reasoning(fields)) => Some(*fields),
        Some(_) => None,
    };
    let kept = |name: &str| reasoning.and_then(|fields| fields.get(name));
    let dialect = out.route.server.dialect;
    let edited = reply.native.as_ref().is_some_and(|native| native.answered != before);

    out.item(Role::Assistant).raw(r#"{"role":"assistant","content":"#);
    let text = Some(&*reply.content).filter(|text| !text.trim().is_empty());
    match kept("thinking") {
        Some(thinking) => {
            let thinking =
                json!({ "type": "thinking", "thinking": [{ "type": "text", "text": thinking }] });
            let text = text.map(|text| json!({ "type": "text", "text": text }));
            out.json(&[thinking].into_iter().chain(text).collect::<Value>())
        }
        None => out.json(&text),
    };
    out.fields(reasoning.into_iter().flatten().filter(|(name, value)| match name.as_str() {
        "thinking" => false,
        "reasoning" | "reasoning_content" => dialect != Dialect::Groq,
        "reasoning_details" => !(edited && is_bound(value)),
        _ => true,
    }));
    if reply.tool_calls.is_empty() {
        out.raw("}");
        return;
    }
    if dialect == Dialect::DeepSeek && kept("reasoning_content").is_none() {
        out.raw(r#","reasoning_content":"""#);
    }
    let calls = pieces.iter().filter_map(|piece| match piece {
        Piece::Call(call, fields) => Some((call, fields.filter(|fields| !fields.is_empty()))),
        _ => None,
    });
    for (index, (call, fields)) in calls.enumerate() {
        out.raw(if index == 0 { r#","tool_calls":["# } else { "," });
        out.raw(r#"{"type":"function","id":"#).call_id(&call.id);
        out.raw(r#","function":{"name":"#).call_name(call);
        out.raw(r#","arguments":"#).json(&Writer::arguments(call)).raw("}");
        out.fields(fields.into_iter().flatten());
        // Gemini signs only the first of a turn's calls.
        if dialect == Dialect::Gemini
            && index == 0
            && fields.is_none()
            && kept("extra_content").is_none()
        {
            out.raw(UNSIGNED);
        }
        out.raw("}");
    }
    out.raw("]}");
}

/// Whether this is Claude's thinking, which is refused once anything before it was edited.
fn is_bound(details: &Value) -> bool {
    details[0]["format"].as_str().is_some_and(|format| format.starts_with("anthropic"))
}

/// Behind OpenRouter, Claude keeps its own schema rules, and still caches nothing unless asked.
fn is_claude(route: &Route) -> bool {
    route.server.dialect == Dialect::OpenRouter && route.name.contains("claude")
}

fn response_format(route: &Route, prompt: &Prompt) -> Option<Value> {
    let output = prompt.output_schema()?;
    let (schema, strict) = match route.server.dialect {
        // These take a schema for few of their models, or none. Groq's JSON mode excludes tools.
        Dialect::DeepSeek | Dialect::Groq => {
            let fits = output.schema["type"] == "object" && prompt.tools().is_empty();
            return fits.then(|| json!({ "type": "json_object" }));
        }
        _ if is_claude(route) => (schema::strict(prompt, schema::ANTHROPIC)?, true),
        Dialect::OpenAi | Dialect::Azure | Dialect::OpenRouter => {
            (schema::strict(prompt, schema::OPENAI)?, true)
        }
        _ => (output.schema.clone(), false),
    };
    let format = json!({ "name": output.name, "schema": schema, "strict": strict });
    Some(json!({ "type": "json_schema", "json_schema": format }))
}
