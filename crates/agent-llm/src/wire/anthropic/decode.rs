//! Anthropic replies.

use agent_op::StopReason;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::fault::{Fault, Rejection};
use crate::reply::{Call, Counts, Draft, Fields, Part};
use crate::wire::{Decoder, Text, arguments, no_reply, or_empty, parse, parse_whole, present};

/// The content blocks so far.
#[derive(Default)]
pub(in crate::wire) struct Blocks {
    blocks: Vec<Block>,
    counts: Counts,
    /// Whether the model broke its schema, which voids the reply.
    void: bool,
}

#[derive(Default)]
struct Block {
    index: Option<u64>,
    kind: Kind,
    /// The text, the thinking, or a call's streamed input.
    body: String,
    /// The signature of thinking, or the data of redacted thinking.
    seal: String,
    /// Its arguments are those that the block began with.
    call: Call,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Text,
    ToolUse,
    Thinking,
    RedactedThinking,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Typed {
    #[serde(rename = "type")]
    kind: Kind,
}

/// All but the type stays unread at first: an unknown event may use these names for anything.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    index: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

/// A block, the start of one, or an addition to one.
#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
    data: Option<Text<'a>>,
    partial_json: Option<Text<'a>>,
    id: Option<String>,
    name: Option<String>,
    input: Option<&'a RawValue>,
}

/// A whole message, the start of one, or its end.
#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<Text<'a>>,
    #[serde(default)]
    stop_details: Value,
    usage: Option<Counts>,
}

impl Decoder for Blocks {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        match or_empty(&event.kind) {
            "content_block_delta" => {
                let index = parse(event.index)?;
                let block = self.blocks.iter_mut().rfind(|block| block.index == index);
                let unopened =
                    || Fault::Broken("a block was continued, but never begun".to_owned());
                let block = block.ok_or_else(unopened)?;
                if block.kind != Kind::Unknown {
                    block.add(&parse(event.delta)?, draft);
                }
            }
            "content_block_start" => {
                self.open(parse(event.index)?, event.content_block, draft)?;
            }
            "message_start" => {
                self.counts = parse::<Message<'_>>(event.message)?.usage.unwrap_or_default();
            }
            "message_delta" => {
                let usage = parse(event.usage)?;
                self.close(Message { usage, ..parse(event.delta)? }, draft);
            }
            "message_stop" => draft.ended = true,
            kind if kind == "error" || event.error.is_some() => {
                return Err(Rejection::of_body(data).into());
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let mut message: Message<'_> = parse_whole(body)?;
        for content in message.content.take().ok_or_else(|| no_reply(body))? {
            self.open(None, Some(content), draft)?;
        }
        self.close(message, draft);
        draft.ended = true;
        Ok(())
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if self.void {
            return Err(Fault::Broken("the server couldn't hold it to the schema".to_owned()));
        }
        draft.parts.extend(self.blocks.drain(..).filter_map(Block::into_part));
        Ok(())
    }
}

impl Blocks {
    fn open(
        &mut self,
        index: Option<u64>,
        start: Option<&RawValue>,
        draft: &mut Draft<'_>,
    ) -> Result<(), Fault> {
        let mut block = Block { index, kind: parse::<Typed>(start)?.kind, ..Block::default() };
        if block.kind != Kind::Unknown {
            let content = parse(start)?;
            block.add(&content, draft);
            block.call.arguments = arguments(content.input)?.into_owned();
            block.call.id = content.id.unwrap_or_default();
            block.call.name = content.name.unwrap_or_default();
        }
        draft.count_part();
        self.blocks.push(block);
        Ok(())
    }

    fn close(&mut self, end: Message<'_>, draft: &mut Draft<'_>) {
        if let Some(counts) = end.usage {
            self.counts = counts.after(&self.counts);
            draft.usage = self.counts.exclusive();
        }
        let Some(reason) = end.stop_reason else { return };
        self.void = &*reason == "schema_enforcement_failed";
        draft.stop = Some(match &*reason {
            "max_tokens" | "model_context_window_exceeded" => StopReason::MaxTokens,
            "pause_turn" => StopReason::Paused,
            "refusal" => StopReason::Refusal,
            _ => StopReason::EndTurn,
        });
        if draft.stop == Some(StopReason::Refusal) {
            draft.refusal = end.stop_details["explanation"].as_str().unwrap_or_default().to_owned();
        }
    }
}

impl Block {
    fn add(&mut self, content: &Content<'_>, draft: &mut Draft<'_>) {
        match self.kind {
            Kind::Text => draft.show(&mut self.body, or_empty(&content.text)),
            Kind::ToolUse => draft.write(&mut self.body, or_empty(&content.partial_json)),
            _ => draft.write(&mut self.body, or_empty(&content.thinking)),
        }
        self.seal.extend([or_empty(&content.signature), or_empty(&content.data)]);
    }

    fn into_part(self) -> Option<Part> {
        let Self { kind, body, seal, call, .. } = self;
        let (thinking, signature, data) = match kind {
            Kind::Text => return Some(Part::Text(body, Fields::new())),
            Kind::ToolUse if body.is_empty() => return Some(Part::Call(call)),
            Kind::ToolUse => return Some(Part::Call(Call { arguments: body, ..call })),
            Kind::Thinking => (Some(body.into()), Some(seal.into()), None),
            Kind::RedactedThinking => (None, None, Some(seal.into())),
            Kind::Unknown => return None,
        };
        Some(Part::Reasoning(present([
            ("data", data),
            ("signature", signature),
            ("thinking", thinking),
            ("type", Some(json!(kind))),
        ])))
    }
}
