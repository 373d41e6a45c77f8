//! Responses requests.

use agent_op::{Message, Prompt, Response};
use serde_json::json;

use crate::reply::{Fields, Piece, pieces};
use crate::request::{Role, Writer, schema};
use crate::route::Route;
use crate::wire::{list, present};

pub(in crate::wire) fn head(route: &Route, prompt: &Prompt) -> Fields {
    let format = prompt.output_schema().zip(schema::strict(prompt, schema::OPENAI));
    let instructions = schema::system(prompt, format.is_some() && route.enforces_schemas());
    let format = format.map(|(output, schema)| {
        json!({ "type": "json_schema", "name": output.name, "schema": schema, "strict": true })
    });
    let tools = list(prompt.tools().iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": schema::parameters(tool),
            // Left out, it would make every optional parameter required.
            "strict": false,
        })
    }));
    // Models that don't reason refuse to be asked for their reasoning.
    let reasons = !["gpt-3", "gpt-4", "chatgpt-"].iter().any(|old| route.name.starts_with(old));
    present([
        ("include", reasons.then(|| json!(["reasoning.encrypted_content"]))),
        ("instructions", instructions.map(Into::into)),
        ("store", Some(false.into())),
        ("text", format.map(|format| json!({ "format": format }))),
        ("tools", tools),
    ])
}

pub(in crate::wire) fn message(out: &mut Writer<'_>, message: &Message) {
    match message {
        Message::User { text, images } => {
            out.item(Role::User).raw(r#"{"type":"message","role":"user","content":["#);
            for image in images.iter() {
                out.raw(r#"{"type":"input_image","detail":"auto","image_url":"#);
                out.data_url(image).raw("},");
            }
            out.raw(r#"{"type":"input_text","text":"#).json(text).raw("}]}");
        }
        Message::Assistant(reply) => assistant(out, reply),
        Message::Tool(result) => {
            out.item(Role::Tool).raw(r#"{"type":"function_call_output","call_id":"#);
            out.call_id(&result.call_id).raw(r#","output":"#).json(&result.text()).raw("}");
        }
    }
}

fn assistant(out: &mut Writer<'_>, reply: &Response) {
    for piece in pieces(reply, &out.route.origin) {
        out.item(Role::Assistant);
        let fields = match piece {
            Piece::Reasoning(item) => {
                out.json(item);
                continue;
            }
            Piece::Text(text, fields) => {
                out.raw(r#"{"type":"message","role":"assistant","content":"#);
                if fields.is_some_and(|fields| fields.contains_key("id")) {
                    out.raw(r#"[{"type":"output_text","annotations":[],"text":"#).json(text);
                    out.raw(r#"}],"status":"completed""#);
                } else {
                    out.json(text);
                }
                fields
            }
            Piece::Call(call, fields) => {
                out.raw(r#"{"type":"function_call","call_id":"#).call_id(&call.id);
                out.raw(r#","name":"#).call_name(call);
                out.raw(r#","arguments":"#).json(&Writer::arguments(call));
                fields
            }
        };
        out.fields(fields.into_iter().flatten()).raw("}");
    }
}
