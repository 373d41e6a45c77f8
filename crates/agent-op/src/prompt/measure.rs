//! The fingerprint and the size of a prompt's parts, taken together and only once.
//!
//! Journals store these fingerprints. Changing what goes into one strands every stored run.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Preamble;
use crate::Message;

/// Tokens that a chat template may add around one field.
const FIELD_TOKENS: u64 = 8;
/// Tokens that a server may add to any request, such as a default system prompt.
const REQUEST_TOKENS: u64 = 64;
/// Tokens that a server may add to explain tools or a schema. Anthropic's come to several hundred.
const INSTRUCTION_TOKENS: u64 = 1024;
/// Servers scale pictures down, so bytes say nothing. The dearest, gpt-4o-mini, counts 48,169.
const IMAGE_TOKENS: u64 = 50_000;

#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    pub(crate) hash: u64,
    /// An upper bound: no tokenizer makes more than one token of a byte.
    pub(super) tokens: u64,
}

impl Measure {
    pub(super) fn of_preamble(preamble: &Preamble) -> Self {
        let mut measure = Self { hash: 0, tokens: REQUEST_TOKENS };
        measure.text(&preamble.system);
        for tool in preamble.tools.iter() {
            measure.text(&tool.name);
            measure.text(&tool.description);
            measure.json(&tool.parameters);
        }
        if let Some(output) = &preamble.output_schema {
            measure.text(&output.name);
            measure.json(&output.schema);
        }
        if !preamble.tools.is_empty() || preamble.output_schema.is_some() {
            measure.tokens += INSTRUCTION_TOKENS;
        }
        measure
    }

    pub(super) fn add(&mut self, message: &Message) {
        match message {
            Message::User { text, images } => {
                self.text("user");
                self.text(text);
                for image in images.iter() {
                    self.hash = xxh3_64_with_seed(&image.data, self.hash);
                    self.tokens += IMAGE_TOKENS;
                }
            }
            Message::Assistant(reply) => {
                self.text("assistant");
                self.text(&reply.content);
                for call in reply.tool_calls.iter() {
                    self.text(&call.id);
                    self.text(&call.name);
                    self.text(&call.arguments);
                }
                if let Some(native) = &reply.native {
                    self.json(&native.data);
                    // A signature may stand for more reasoning than its own length.
                    let generated = reply.usage.map_or(0, |usage| usage.output_tokens);
                    self.tokens = self.tokens.saturating_add(generated.min(u32::MAX.into()));
                }
            }
            Message::Tool(result) => {
                self.text(if result.is_error { "error" } else { "result" });
                self.text(&result.call_id);
                self.json(&result.content);
            }
        }
    }

    /// The measure of `self` followed by `other`.
    pub(super) fn then(self, other: Self) -> Self {
        Self {
            hash: xxh3_64_with_seed(&other.hash.to_le_bytes(), self.hash),
            tokens: self.tokens + other.tokens,
        }
    }

    /// Sorts keys, whose order depends on which features of serde_json a build has.
    pub(crate) fn json(&mut self, value: &Value) {
        if let Value::String(text) = value {
            return self.text(text);
        }
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        self.text(&sorted.to_string());
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.hash = xxh3_64_with_seed(text.as_bytes(), self.hash);
        self.tokens += text.len() as u64 + FIELD_TOKENS;
    }
}
