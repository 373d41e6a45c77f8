//! The three wire formats. Each says how to write a request and how to read an event; the rest of
//! a call is common to all.

mod anthropic;
mod chat;
mod responses;

use std::borrow::Cow;
use std::ops::Deref;

use agent_op::{Message, Prompt};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::fault::{Fault, Rejection};
use crate::reply::{Draft, Fields};
use crate::request::{Cursor, Writer};
use crate::route::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    Anthropic,
    Chat,
    Responses,
}

/// Reads one reply.
pub(crate) trait Decoder: Send {
    /// Takes the data of one event of a stream.
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Fault>;

    /// Takes a reply that wasn't streamed.
    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), Fault>;

    /// Moves the parts into the draft, once the reply has ended.
    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), Fault>;
}

impl Wire {
    /// The endpoint, under the API root.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/messages",
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
        }
    }

    /// The fields of a request, but for the model, the messages and the cap.
    pub(crate) fn head(self, route: &Route, prompt: &Prompt) -> Fields {
        match self {
            Self::Anthropic => anthropic::encode::head(route, prompt),
            Self::Chat => chat::encode::head(route, prompt),
            Self::Responses => responses::encode::head(route, prompt),
        }
    }

    /// Opens the list of messages.
    pub(crate) fn open(self, out: &mut Writer<'_>, prompt: &Prompt) {
        out.raw(if self == Self::Responses { r#","input":["# } else { r#","messages":["# });
        if self == Self::Chat {
            chat::encode::system(out, prompt);
        }
    }

    /// `before` is the fingerprint of the prompt up to `message`.
    pub(crate) fn message(self, out: &mut Writer<'_>, message: &Message, before: u64) {
        match self {
            Self::Anthropic => anthropic::encode::message(out, message, before),
            Self::Chat => chat::encode::message(out, message, before),
            Self::Responses => responses::encode::message(out, message),
        }
    }

    /// What closes the last message, if it was left open for more.
    pub(crate) fn close(self, cursor: Cursor) -> &'static str {
        if self == Self::Anthropic { anthropic::encode::close(cursor) } else { "" }
    }

    /// A cache marker that this request alone needs, and its offset in the history.
    pub(crate) fn passing_marker(self, cursor: Cursor) -> Option<(usize, &'static str)> {
        anthropic::encode::passing_marker(cursor).filter(|_| self == Self::Anthropic)
    }

    pub(crate) fn cap_field(self, route: &Route) -> &'static str {
        match self {
            Self::Anthropic => "max_tokens",
            Self::Chat => chat::encode::cap_field(route),
            Self::Responses => "max_output_tokens",
        }
    }

    pub(crate) fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Anthropic => Box::<anthropic::decode::Blocks>::default(),
            Self::Chat => Box::<chat::decode::Choice>::default(),
            Self::Responses => Box::<responses::decode::Items>::default(),
        }
    }
}

/// A JSON string, borrowed unless it holds an escape. Inside an `Option`, a bare `Cow` never is.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A string that may be absent or null.
fn or_empty<'a>(text: &'a Option<Text<'_>>) -> &'a str {
    text.as_deref().unwrap_or_default()
}

/// Reads a field that was left unread until its event's type was known.
fn parse<'a, T: Deserialize<'a>>(field: Option<&'a RawValue>) -> Result<T, Fault> {
    Ok(serde_json::from_str(field.map_or("null", RawValue::get))?)
}

/// Reads a reply that wasn't streamed.
fn parse_whole<'a, T: Deserialize<'a>>(body: &'a str) -> Result<T, Fault> {
    serde_json::from_str(body).map_err(|error| match body.starts_with('[') {
        true => no_reply(body),
        false => error.into(),
    })
}

/// The fault for JSON that came with a 200 and holds no reply.
fn no_reply(body: &str) -> Fault {
    if body.contains(r#""error""#) {
        Rejection::of_body(body).into()
    } else {
        Fault::Foreign(body.to_owned())
    }
}

/// A call's arguments as JSON text, whether they came as that or as the JSON itself.
fn arguments(field: Option<&RawValue>) -> Result<Cow<'_, str>, Fault> {
    Ok(match field.map(RawValue::get) {
        Some(json) if json.starts_with('"') => parse::<Text<'_>>(field)?.0,
        json => json.unwrap_or_default().into(),
    })
}

/// The fields that have a value.
fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Fields {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// A list, unless it is empty: servers refuse `"tools": []`.
fn list(items: impl Iterator<Item = Value>) -> Option<Value> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).map(Value::from)
}
