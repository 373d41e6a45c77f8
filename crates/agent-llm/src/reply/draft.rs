//! A reply as it builds up, and the rules, common to all formats, that make it a [`Response`].

use std::collections::HashSet;
use std::sync::Arc;

use agent_op::{Response, Sink, StopReason, ToolCall, Usage};

use super::native::{Fields, Layout};
use crate::request::{Conversation, is_object, short_id};

pub(crate) struct Draft<'a> {
    pub(crate) parts: Vec<Part>,
    /// The explanation of a refusal.
    pub(crate) refusal: String,
    /// Why the server says that the model stopped.
    pub(crate) stop: Option<StopReason>,
    pub(crate) usage: Option<Usage>,
    /// Whether the last event has come.
    pub(crate) ended: bool,
    /// Whether any event has.
    pub(super) begun: bool,
    /// The bytes that the model has written, seen or unseen.
    pub(crate) written: usize,
    text: &'a Sink,
}

/// The [`Fields`] of each part are those that its server wants back.
pub(crate) enum Part {
    Text(String, Fields),
    Call(Call),
    Reasoning(Fields),
}

#[derive(Default)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) fields: Fields,
    /// Whether the server showed that the call is unfinished.
    pub(crate) cut_off: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn new(text: &'a Sink) -> Self {
        Self {
            parts: Vec::new(),
            refusal: String::new(),
            stop: None,
            usage: None,
            ended: false,
            begun: false,
            written: 0,
            text,
        }
    }

    /// Shows text to whoever is watching, and adds it to `to`.
    pub(crate) fn show(&mut self, to: &mut String, text: &str) {
        if !text.is_empty() {
            self.write(to, text);
            self.text.write(text);
        }
    }

    /// Adds to `to` something that the model wrote.
    pub(crate) fn write(&mut self, to: &mut String, text: &str) {
        self.written += text.len();
        to.push_str(text);
    }

    /// Counts a new part as a token's worth, so that a stream of empty ones meets the cap too.
    pub(crate) fn count_part(&mut self) {
        self.written += super::BYTES_PER_TOKEN;
    }

    /// `answered` is the fingerprint of the prompt, and `conversation` its encoding.
    pub(crate) fn into_response(
        self,
        origin: &str,
        answered: u64,
        conversation: &Conversation,
    ) -> Response {
        let stop = if self.refusal.is_empty() { self.stop } else { Some(StopReason::Refusal) };
        let (mut content, mut layout) = (String::new(), Layout::default());
        let (mut calls, mut cut_off, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
        let count = self.parts.len();
        for (index, part) in self.parts.into_iter().enumerate() {
            match part {
                Part::Reasoning(fields) => layout.reasoning(fields),
                Part::Text(text, fields) => {
                    content.push_str(&text);
                    layout.text(text.len(), fields);
                }
                Part::Call(call) => {
                    let whole = call.is_whole(stop, index + 1 == count);
                    let mut id = Arc::<str>::from(call.id);
                    while id.is_empty() || conversation.has_call(&id) || ids.contains(&id) {
                        id = short_id(&format!("{answered} {index} {id}")).into();
                    }
                    ids.insert(Arc::clone(&id));
                    let none = whole && is_blank(&call.arguments);
                    let arguments = if none { "{}" } else { &call.arguments }.into();
                    let tool_call = ToolCall { id, name: call.name.into(), arguments };
                    if whole {
                        calls.push(tool_call);
                        layout.call(call.fields);
                    } else {
                        cut_off.push(tool_call);
                        layout.cut_off();
                    }
                }
            }
        }
        let stop = match stop {
            Some(stop @ (StopReason::MaxTokens | StopReason::Refusal)) => stop,
            _ if !cut_off.is_empty() => StopReason::MaxTokens,
            // Servers say `stop` after calls, and `tool_calls` after none.
            _ if !calls.is_empty() => StopReason::ToolUse,
            Some(StopReason::Paused) => StopReason::Paused,
            _ => StopReason::EndTurn,
        };
        content.push_str(&self.refusal);
        Response {
            content: content.into(),
            tool_calls: shared(calls),
            cut_off_calls: shared(cut_off),
            stop,
            usage: self.usage,
            native: layout.into_native(origin, answered).filter(|_| stop != StopReason::Refusal),
        }
    }
}

impl Call {
    /// Malformed arguments don't make a call less whole, if the model meant to stop there.
    fn is_whole(&self, stop: Option<StopReason>, last: bool) -> bool {
        !self.cut_off
            && match stop {
                Some(StopReason::Refusal) => false,
                // Some servers close the JSON of the last call, so its looks prove nothing.
                Some(StopReason::MaxTokens) => !last && is_object(&self.arguments),
                Some(_) => true,
                None => is_blank(&self.arguments) || is_object(&self.arguments),
            }
    }
}

fn is_blank(arguments: &str) -> bool {
    matches!(arguments.trim(), "" | "null")
}

/// The default, unlike other empty slices, takes no allocation.
fn shared(calls: Vec<ToolCall>) -> Arc<[ToolCall]> {
    if calls.is_empty() { Arc::default() } else { calls.into() }
}
