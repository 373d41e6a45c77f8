//! Token counts and reported costs, in the terms of all three formats.

use agent_op::{Usage, Usd};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Counts {
    // Chat Completions.
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    prompt_cache_hit_tokens: Option<u64>,
    total_tokens: Option<u64>,
    // Responses and Anthropic.
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    // OpenRouter. Other servers give these names other shapes.
    cost: Value,
    cost_details: Value,
    is_byok: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl Counts {
    /// Reads OpenAI's two formats, whose input count includes the cache's.
    pub(crate) fn inclusive(&self) -> Option<Usage> {
        let input = self.prompt_tokens.or(self.input_tokens)?;
        let output = self.completion_tokens.or(self.output_tokens)?;
        let details = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        // Gemini bills for reasoning, but counts it in the total alone.
        let output = output.max(self.total_tokens.unwrap_or(0).saturating_sub(input));
        let read = details.cached_tokens.or(self.prompt_cache_hit_tokens);
        let read = read.or(self.cache_read_input_tokens).unwrap_or(0);
        let written = details.cache_write_tokens.or(self.cache_creation_input_tokens).unwrap_or(0);
        self.usage(input, output, read, written)
    }

    /// Reads Anthropic's format, whose input count leaves the cache's out.
    pub(crate) fn exclusive(&self) -> Option<Usage> {
        let read = self.cache_read_input_tokens.unwrap_or(0);
        let written = self.cache_creation_input_tokens.unwrap_or(0);
        let input = self.input_tokens?.saturating_add(read).saturating_add(written);
        self.usage(input, self.output_tokens?, read, written)
    }

    /// Fills in the input counts that an Anthropic stream gave earlier and didn't repeat.
    pub(crate) fn after(self, earlier: &Self) -> Self {
        Self {
            input_tokens: self.input_tokens.or(earlier.input_tokens),
            cache_read_input_tokens: self
                .cache_read_input_tokens
                .or(earlier.cache_read_input_tokens),
            cache_creation_input_tokens: (self.cache_creation_input_tokens)
                .or(earlier.cache_creation_input_tokens),
            ..self
        }
    }

    /// No call has no input: a server that says so doesn't count, and must not seem free.
    fn usage(&self, input: u64, output: u64, read: u64, written: u64) -> Option<Usage> {
        (input > 0).then(|| Usage {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: read.min(input),
            cache_write_tokens: written.min(input.saturating_sub(read)),
            cost: self.cost(),
        })
    }

    fn cost(&self) -> Option<Usd> {
        // With the user's own key, `cost` is only OpenRouter's fee.
        let own_key = self.is_byok == true;
        let upstream = &self.cost_details["upstream_inference_cost"];
        Usd::from_f64(self.cost.as_f64()? + if own_key { upstream.as_f64()? } else { 0.0 })
    }
}
