//! A prompt as the bytes of a request, each message encoded once.
//!
//! A body is the head (model, system prompt, tools), then the messages, then a short tail that
//! holds all that may differ between two calls with one prompt. So a conversation's requests share
//! a prefix, in memory and in the provider's cache.

mod history;
pub(crate) mod schema;
mod writer;

use agent_op::{Message, Prompt};
use bytes::Bytes;
use serde_json::{Map, Value};

use self::history::History;
pub(crate) use self::writer::{Cursor, Role, Writer, is_object, short_id};
use crate::http::Body;
use crate::route::Route;

/// A prompt in one route's encoding. A clone shares all its bytes.
#[derive(Clone)]
pub(crate) struct Conversation {
    /// Up to the bracket that opens the list of messages.
    head: Bytes,
    history: History,
    cursor: Cursor,
}

impl Conversation {
    pub(crate) fn encode(route: &Route, prompt: &Prompt) -> Self {
        prompt.fold_cached(
            route.encoding,
            || Self::start(route, prompt),
            |conversation, message, before| conversation.push(route, prompt, message, before),
        )
    }

    pub(crate) fn body(&self, route: &Route, max_output_tokens: u32) -> Body {
        let mut body = Body::default();
        body.push(self.head.clone());
        let (close, cap) = (route.wire.close(self.cursor), route.wire.cap_field(route));
        self.history.send(&mut body);
        body.push(format!("{close}],\"{cap}\":{max_output_tokens}}}").into());
        if let Some((offset, marker)) = route.wire.passing_marker(self.cursor) {
            body.insert(self.head.len() + offset, marker);
        }
        body
    }

    /// Whether a tool call in this conversation has this id.
    pub(crate) fn has_call(&self, id: &str) -> bool {
        self.history.has_call(id)
    }

    fn start(route: &Route, prompt: &Prompt) -> Self {
        let mut fields = route.wire.head(route, prompt);
        merge(&mut fields, &route.parameters);
        let mut writer = Writer::new(route, prompt, Cursor::default(), 0);
        writer.raw(r#"{"model":"#).json(&route.name).raw(r#","stream":true"#).fields(&fields);
        route.wire.open(&mut writer, prompt);
        let cursor = writer.cursor;
        let head = writer.into_bytes().into_boxed_slice().into();
        Self { head, history: History::default(), cursor }
    }

    fn push(&mut self, route: &Route, prompt: &Prompt, message: &Message, before: u64) {
        let mut writer = Writer::new(route, prompt, self.cursor, self.history.len());
        route.wire.message(&mut writer, message, before);
        self.cursor = writer.cursor;
        let calls = match message {
            Message::Assistant(reply) => &*reply.tool_calls,
            _ => &[],
        };
        self.history.append(&writer.into_bytes(), calls);
    }
}

fn merge(fields: &mut Map<String, Value>, given: &Map<String, Value>) {
    for (name, value) in given {
        match (fields.entry(name).or_insert(Value::Null), value) {
            (Value::Object(own), Value::Object(given)) => merge(own, given),
            (own, _) => *own = value.clone(),
        }
    }
}
