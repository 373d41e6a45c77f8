//! Reasoning, in each of the forms that Chat Completions servers give it.

use serde_json::Value;

use crate::reply::{Draft, Fields};
use crate::wire::{list, present};

#[derive(Default)]
pub(super) struct Reasoning {
    /// `reasoning`, from vLLM, Ollama and Groq.
    pub(super) plain: String,
    /// `reasoning_content`, from DeepSeek and llama.cpp. DeepSeek wants it back even if empty.
    pub(super) content: Option<String>,
    /// `extra_content`, from Gemini.
    pub(super) signature: Option<Value>,
    /// Parts of `content`, from Mistral.
    thinking: String,
    /// `reasoning_details`, from OpenRouter.
    details: Vec<Fields>,
}

impl Reasoning {
    pub(super) fn add_thinking(&mut self, thinking: &Value, draft: &mut Draft<'_>) {
        let parts = thinking.as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in parts.chain([thinking]).filter_map(Value::as_str) {
            draft.write(&mut self.thinking, text);
        }
    }

    /// Fragments of one type and index are one block, until it is signed. Encrypted ones are whole.
    pub(super) fn add_detail(&mut self, fragment: Fields, draft: &mut Draft<'_>) {
        let words = ["text", "summary"].iter().filter_map(|name| fragment.get(*name)?.as_str());
        draft.written += words.map(str::len).sum::<usize>();
        let said =
            |block: &Fields, name| block.get(name).is_some_and(|it| !it.is_null() && it != "");
        let continues = |block: &&mut Fields| {
            ["type", "index"].iter().all(|name| block.get(*name) == fragment.get(*name))
                && !said(block, "data")
                && !(said(block, "signature") && said(&fragment, "text"))
        };
        let Some(block) = self.details.last_mut().filter(continues) else {
            draft.count_part();
            return self.details.push(fragment);
        };
        for (name, value) in fragment {
            let joins = name == "text" || name == "summary";
            match (block.entry(name).or_insert(Value::Null), value) {
                (Value::String(text), Value::String(more)) if joins => text.push_str(&more),
                (_, value) if value.is_null() || value == "" => {}
                (own, value) => *own = value,
            }
        }
    }

    /// The fields to send back, if there are any.
    pub(super) fn into_fields(self) -> Option<Fields> {
        let text = |text: String| (!text.is_empty()).then(|| text.into());
        // Where there is another form, `reasoning` only repeats it.
        let repeats = !self.details.is_empty() || self.content.is_some();
        let fields = present([
            ("extra_content", self.signature),
            ("reasoning", text(self.plain).filter(|_| !repeats)),
            ("reasoning_content", self.content.map(Value::from)),
            ("reasoning_details", list(self.details.into_iter().map(Value::from))),
            ("thinking", text(self.thinking)),
        ]);
        (!fields.is_empty()).then_some(fields)
    }
}
