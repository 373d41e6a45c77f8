//! What a reply keeps for its own server, and how it is laid out again to be sent back.
//!
//! [`Native::data`] lists the reply's parts in order. Text and calls are in the [`Response`]
//! already, so the list only marks their places:
//!
//! ```json
//! [{"reasoning": {"signature": "…"}}, {"text": {}, "bytes": 12}, {"call": {"id": "fc_1"}}]
//! ```

use std::sync::Arc;

use agent_op::{Native, Response, ToolCall};
use serde_json::{Map, Value};

/// Fields of a wire format's object, kept as they came.
pub(crate) type Fields = Map<String, Value>;

/// A part of a past reply, with the fields that its server wants back.
pub(crate) enum Piece<'a> {
    Reasoning(&'a Fields),
    Text(&'a str, Option<&'a Fields>),
    Call(&'a ToolCall, Option<&'a Fields>),
}

/// The parts of `reply` to send to `origin`: as they came if it made them, and otherwise the text
/// and calls alone. A reply with neither has no parts, since servers refuse an empty turn.
pub(crate) fn pieces<'a>(reply: &'a Response, origin: &str) -> Vec<Piece<'a>> {
    let has_text = !reply.content.trim().is_empty();
    if !has_text && reply.tool_calls.is_empty() {
        return Vec::new();
    }
    let native = reply.native.as_deref().filter(|native| native.origin == origin);
    native.and_then(|native| as_they_came(reply, &native.data)).unwrap_or_else(|| {
        let text = has_text.then_some(Piece::Text(&reply.content, None));
        text.into_iter().chain(reply.tool_calls.iter().map(|it| Piece::Call(it, None))).collect()
    })
}

/// `None` if the reply was edited, and no longer fits its layout.
fn as_they_came<'a>(reply: &'a Response, layout: &'a Value) -> Option<Vec<Piece<'a>>> {
    let (mut text, mut calls) = (&*reply.content, reply.tool_calls.iter());
    let mut pieces = Vec::new();
    for slot in layout.as_array()? {
        pieces.push(if let Some(fields) = slot["reasoning"].as_object() {
            Piece::Reasoning(fields)
        } else if let Some(bytes) = slot["bytes"].as_u64() {
            let (piece, rest) = text.split_at_checked(bytes.try_into().ok()?)?;
            text = rest;
            Piece::Text(piece, slot["text"].as_object())
        } else {
            Piece::Call(calls.next()?, slot["call"].as_object())
        });
    }
    (text.is_empty() && calls.next().is_none()).then_some(pieces)
}

#[derive(Default)]
pub(super) struct Layout(Vec<Slot>);

enum Slot {
    Reasoning(Fields),
    Text(usize, Fields),
    Call(Fields),
}

impl Layout {
    pub(super) fn reasoning(&mut self, fields: Fields) {
        self.0.push(Slot::Reasoning(fields));
    }

    pub(super) fn text(&mut self, bytes: usize, fields: Fields) {
        self.0.extend((bytes > 0).then_some(Slot::Text(bytes, fields)));
    }

    pub(super) fn call(&mut self, fields: Fields) {
        self.0.push(Slot::Call(fields));
    }

    /// Drops the reasoning that led to a part which won't be sent back. Alone, it would be refused.
    pub(super) fn cut_off(&mut self) {
        while self.0.pop_if(|slot| matches!(slot, Slot::Reasoning(_))).is_some() {}
    }

    /// `None` if the text and calls say it all.
    pub(super) fn into_native(mut self, origin: &str, answered: u64) -> Option<Arc<Native>> {
        self.cut_off();
        let plain =
            |slot: &Slot| matches!(slot, Slot::Text(_, it) | Slot::Call(it) if it.is_empty());
        if self.0.iter().all(plain) {
            return None;
        }
        let slots = self.0.into_iter().map(|slot| match slot {
            Slot::Reasoning(fields) => Value::from_iter([("reasoning", fields)]),
            Slot::Call(fields) => Value::from_iter([("call", fields)]),
            Slot::Text(bytes, fields) => {
                Value::from_iter([("bytes", Value::from(bytes)), ("text", fields.into())])
            }
        });
        Some(Arc::new(Native { origin: origin.to_owned(), answered, data: slots.collect() }))
    }
}
