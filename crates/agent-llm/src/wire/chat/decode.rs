//! Chat Completions replies. A whole reply reads as one large chunk.

use std::mem;

use agent_op::StopReason;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::{CallDelta, Calls};
use super::reasoning::Reasoning;
use crate::fault::{Fault, Rejection};
use crate::reply::{Counts, Draft, Fields, Part};
use crate::wire::{Decoder, Text, no_reply, or_empty, parse, parse_whole};

/// The one choice that was asked for, so far.
#[derive(Default)]
pub(in crate::wire) struct Choice {
    text: String,
    refusal: String,
    reasoning: Reasoning,
    calls: Calls,
    /// A finish reason that says that the server gave up.
    abandoned: Option<String>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<ChoiceDelta<'a>>>,
    usage: Option<Box<Counts>>,
    error: Option<&'a RawValue>,
    object: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct ChoiceDelta<'a> {
    #[serde(borrow)]
    delta: Option<Box<Delta<'a>>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<Text<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    /// A string, or a list of parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Text<'a>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
    reasoning: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    reasoning_details: Option<Vec<Fields>>,
    extra_content: Option<Value>,
}

impl Decoder for Choice {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            draft.ended = true;
            return Ok(());
        }
        self.chunk(serde_json::from_str(data)?, data, draft)
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let chunk: Chunk<'_> = parse_whole(body)?;
        if chunk.choices.is_none() && chunk.usage.is_none() {
            return Err(no_reply(body));
        }
        draft.ended = true;
        self.chunk(chunk, body, draft)
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if let Some(reason) = &self.abandoned {
            return Err(Fault::Broken(format!("the server gave up ({reason})")));
        }
        let Self { text, refusal, reasoning, calls, .. } = mem::take(self);
        draft.refusal = refusal;
        draft.parts.extend(reasoning.into_fields().map(Part::Reasoning));
        draft.parts.push(Part::Text(text, Fields::new()));
        draft.parts.extend(calls.into_calls().map(Part::Call));
        Ok(())
    }
}

impl Choice {
    fn chunk(&mut self, chunk: Chunk<'_>, json: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        // Usage may come more than once. The last is right.
        let usage = chunk.usage.and_then(|counts| counts.inclusive());
        draft.usage = usage.or(draft.usage);
        if chunk.error.is_some() || or_empty(&chunk.object) == "error" {
            // A count that comes with the error is the final one.
            (draft.usage, draft.ended) = (usage, true);
            return Err(Rejection::of_body(json).into());
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        if let Some(error) = choice.error {
            return Err(Rejection::of_body(error.get()).into());
        }
        let whole = choice.delta.is_none();
        if let Some(delta) = choice.delta.or(choice.message) {
            self.add(*delta, whole, draft)?;
        }
        draft.stop = match or_empty(&choice.finish_reason) {
            "" => draft.stop,
            "length" | "max_tokens" | "model_length" => Some(StopReason::MaxTokens),
            "content_filter" | "refusal" => Some(StopReason::Refusal),
            reason @ ("abort" | "error" | "insufficient_system_resource") => {
                self.abandoned = Some(reason.to_owned());
                Some(StopReason::EndTurn)
            }
            _ => Some(StopReason::EndTurn),
        };
        Ok(())
    }

    fn add(&mut self, delta: Delta<'_>, whole: bool, draft: &mut Draft<'_>) -> Result<(), Fault> {
        match delta.content {
            Some(parts) if parts.get().starts_with('[') => {
                for part in parse::<Vec<Value>>(Some(parts))? {
                    draft.show(&mut self.text, part["text"].as_str().unwrap_or_default());
                    self.reasoning.add_thinking(&part["thinking"], draft);
                }
            }
            Some(text) => draft.show(&mut self.text, &parse::<Text<'_>>(Some(text))?),
            None => {}
        }
        draft.write(&mut self.refusal, or_empty(&delta.refusal));
        let reasoning = &mut self.reasoning;
        draft.write(&mut reasoning.plain, or_empty(&delta.reasoning));
        if let Some(text) = delta.reasoning_content {
            draft.write(reasoning.content.get_or_insert_default(), &text);
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            reasoning.add_detail(detail, draft);
        }
        reasoning.signature = delta.extra_content.or(reasoning.signature.take());
        for call in delta.tool_calls.into_iter().flatten() {
            self.calls.add(call, whole, draft)?;
        }
        Ok(())
    }
}
