//! Writes the JSON of one message, and makes its parts fit for the server.

use std::borrow::Cow;

use agent_op::{Image, Prompt, ToolCall};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::presets::Dialect;
use crate::route::Route;
use crate::wire::Wire;

/// Room for a typical message.
const CAPACITY: usize = 2048;
/// The one length of id that Mistral takes.
const SHORT_ID: usize = 9;

/// What encoding a message must know of those before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// Whose turn was written last; `None` while the list of messages is empty.
    pub(crate) role: Option<Role>,
    /// How far the history went when the newest reply was asked for.
    pub(crate) previous_request: usize,
    /// The content blocks written since then.
    pub(crate) new_blocks: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    System,
    User,
    Assistant,
    Tool,
}

pub(crate) struct Writer<'a> {
    pub(crate) route: &'a Route,
    pub(crate) cursor: Cursor,
    prompt: &'a Prompt,
    bytes: Vec<u8>,
    start: usize,
}

impl<'a> Writer<'a> {
    /// A writer whose bytes will follow `start` others.
    pub(super) fn new(route: &'a Route, prompt: &'a Prompt, cursor: Cursor, start: usize) -> Self {
        Self { route, cursor, prompt, bytes: Vec::with_capacity(CAPACITY), start }
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(crate) fn offset(&self) -> usize {
        self.start + self.bytes.len()
    }

    /// Begins the next element of the list of messages.
    pub(crate) fn item(&mut self, role: Role) -> &mut Self {
        let separator = if self.cursor.role.replace(role).is_some() { "," } else { "" };
        self.raw(separator)
    }

    /// Writes text that is JSON already.
    pub(crate) fn raw(&mut self, json: &str) -> &mut Self {
        self.bytes.extend_from_slice(json.as_bytes());
        self
    }

    pub(crate) fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.bytes, value).expect("strings and JSON values serialize");
        self
    }

    /// Adds fields to an open object that has at least one.
    pub(crate) fn fields<'f>(
        &mut self,
        fields: impl IntoIterator<Item = (&'f String, &'f Value)>,
    ) -> &mut Self {
        for (name, value) in fields {
            self.raw(",").json(name).raw(":").json(value);
        }
        self
    }

    pub(crate) fn data_url(&mut self, image: &Image) -> &mut Self {
        let mut url = format!("data:{};base64,", image.media_type);
        BASE64_STANDARD.encode_string(&image.data, &mut url);
        self.json(&url)
    }

    /// Writes a call's id. One that this server would refuse, as another's may be, is replaced in
    /// the same way in the call and in its result.
    pub(crate) fn call_id(&mut self, id: &str) -> &mut Self {
        let fits = match (self.route.wire, self.route.server.dialect) {
            (Wire::Anthropic, _) => id.chars().all(is_name_char),
            (Wire::Responses, _) => id.len() <= 64,
            (_, Dialect::OpenAi | Dialect::Azure) => id.len() <= 40,
            _ if self.route.mistral => {
                id.len() == SHORT_ID && id.chars().all(|c| c.is_ascii_alphanumeric())
            }
            _ => true,
        };
        if fits && !id.is_empty() { self.json(id) } else { self.json(&short_id(id)) }
    }

    /// Writes a call's name. Servers refuse some that models make up, even in past turns.
    pub(crate) fn call_name(&mut self, call: &ToolCall) -> &mut Self {
        let name = &*call.name;
        let fits = (1..=64).contains(&name.len()) && name.chars().all(is_name_char);
        if fits || self.prompt.tools().iter().any(|tool| tool.name == call.name) {
            return self.json(name);
        }
        let tame = name.chars().map(|c| if is_name_char(c) { c } else { '_' }).take(64);
        self.json(&if name.is_empty() { "unnamed".to_owned() } else { tame.collect() })
    }

    /// A call's arguments as a JSON object. Servers parse those of past turns, and refuse the whole
    /// request over a malformed one; wrapped, it still shows the model its mistake.
    pub(crate) fn arguments(call: &ToolCall) -> Cow<'_, str> {
        if is_object(&call.arguments) {
            Cow::Borrowed(&call.arguments)
        } else {
            Cow::Owned(json!({ "malformed_arguments": call.arguments }).to_string())
        }
    }
}

pub(crate) fn is_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<Map<String, Value>>(text).is_ok()
}

/// An id that every server takes, and that depends on `seed` alone.
pub(crate) fn short_id(seed: &str) -> String {
    let mut hash = xxh3_64(seed.as_bytes());
    let digits = (0..SHORT_ID).filter_map(|_| {
        let digit = (hash % 36) as u32;
        hash /= 36;
        char::from_digit(digit, 36)
    });
    digits.collect()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
