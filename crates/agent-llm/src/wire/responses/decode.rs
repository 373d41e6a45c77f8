//! Responses replies.
//!
//! Deltas are only shown. The reply is made of finished items, since one that was just added may
//! hold partial encrypted content.

use std::mem;

use agent_op::StopReason;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::fault::{Fault, Rejection};
use crate::reply::{Call, Counts, Draft, Fields, Part};
use crate::wire::{Decoder, Text, arguments, no_reply, or_empty, parse, parse_whole, present};

/// The output items so far.
#[derive(Default)]
pub(in crate::wire) struct Items {
    done: Vec<Box<RawValue>>,
    /// The newest item, until it is done.
    open: Option<Box<RawValue>>,
    shown: String,
}

/// All but the type stays unread at first: an unknown event may use these names for anything.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    status: Option<Text<'a>>,
    output: Option<Vec<&'a RawValue>>,
    error: Option<&'a RawValue>,
    #[serde(default)]
    incomplete_details: Value,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    status: Option<Text<'a>>,
    id: Option<Value>,
    phase: Option<Value>,
    call_id: Option<String>,
    name: Option<String>,
    arguments: Option<&'a RawValue>,
    content: Option<Value>,
    summary: Option<Value>,
    encrypted_content: Option<Value>,
}

impl Decoder for Items {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        let kind = or_empty(&event.kind);
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "output_text.delta" => {
                draft.show(&mut self.shown, or_empty(&parse(event.delta)?));
            }
            "output_item.added" => self.open = event.item.map(ToOwned::to_owned),
            "output_item.done" => {
                draft.count_part();
                self.open = None;
                self.done.extend(event.item.map(ToOwned::to_owned));
            }
            ending @ ("completed" | "incomplete" | "failed") => {
                self.end(parse(event.response)?, ending, draft)?;
            }
            kind if kind == "error" || event.error.is_some() => {
                return Err(Rejection::of_body(data).into());
            }
            _ => draft.written += event.delta.map_or(0, |delta| delta.get().len()),
        }
        Ok(())
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let reply: Reply<'_> = parse_whole(body)?;
        if reply.output.is_none() {
            return Err(no_reply(body));
        }
        self.end(reply, "completed", draft)
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let done = self.done.iter().map(|item| (item, false));
        for (item, cut_off) in done.chain(self.open.iter().map(|item| (item, true))) {
            let part = parse::<Item<'_>>(Some(item))?.into_part(cut_off, &mut draft.refusal)?;
            draft.parts.extend(part);
        }
        // Ids pair reasoning with the item that follows it, and serve nothing else.
        if !draft.parts.iter().any(|part| matches!(part, Part::Reasoning(_))) {
            for part in &mut draft.parts {
                if let Part::Text(_, fields) | Part::Call(Call { fields, .. }) = part {
                    fields.remove("id");
                }
            }
        }
        let texts = draft.parts.iter().filter_map(|part| match part {
            Part::Text(text, _) => Some(text.as_str()),
            _ => None,
        });
        // Text may have come in the items alone, or in the deltas alone.
        let (text, shown) = (texts.collect::<String>(), mem::take(&mut self.shown));
        if let Some(unseen) = text.strip_prefix(&shown) {
            draft.show(&mut self.shown, unseen);
        } else if let Some(lost) = shown.strip_prefix(&text) {
            let at = draft.parts.iter().rposition(|part| !matches!(part, Part::Call(_)));
            draft.parts.insert(at.map_or(0, |at| at + 1), Part::Text(lost.into(), Fields::new()));
        }
        Ok(())
    }
}

impl Items {
    fn end(&mut self, reply: Reply<'_>, event: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        draft.usage = reply.usage.and_then(|counts| counts.inclusive());
        draft.ended = true;
        let status = reply.status.as_deref().filter(|_| event == "completed").unwrap_or(event);
        let reason = &reply.incomplete_details["reason"];
        draft.stop = Some(match (status, reply.error) {
            (_, Some(error)) => return Err(Rejection::of_body(error.get()).into()),
            ("failed" | "cancelled" | "in_progress" | "queued", _) => {
                return Err(Fault::Broken(format!("its status is {status}")));
            }
            ("incomplete", _) if reason == "content_filter" => StopReason::Refusal,
            ("incomplete", _) => StopReason::MaxTokens,
            _ => StopReason::EndTurn,
        });
        // Some servers list the items only here, and some only in the stream.
        if let Some(output) = reply.output.filter(|output| output.len() > self.done.len()) {
            self.done = output.into_iter().map(ToOwned::to_owned).collect();
            self.open = None;
        }
        Ok(())
    }
}

impl Item<'_> {
    fn into_part(self, cut_off: bool, refusal: &mut String) -> Result<Option<Part>, Fault> {
        let content =
            self.content.as_ref().and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let joined = |field| content.iter().filter_map(|it| it[field].as_str()).collect::<String>();
        Ok(match or_empty(&self.kind) {
            "message" => {
                refusal.push_str(&joined("refusal"));
                Some(Part::Text(joined("text"), present([("id", self.id), ("phase", self.phase)])))
            }
            "function_call" => Some(Part::Call(Call {
                id: self.call_id.unwrap_or_default(),
                name: self.name.unwrap_or_default(),
                arguments: arguments(self.arguments)?.into_owned(),
                fields: present([("id", self.id)]),
                cut_off: cut_off || or_empty(&self.status) == "incomplete",
            })),
            // With neither, the item only names something that the server was told not to store.
            "reasoning"
                if !cut_off && (self.encrypted_content.is_some() || !content.is_empty()) =>
            {
                let readable = !content.is_empty();
                Some(Part::Reasoning(present([
                    ("content", self.content.filter(|_| readable)),
                    ("encrypted_content", self.encrypted_content),
                    ("id", self.id),
                    ("summary", self.summary.or(Some(json!([])))),
                    ("type", Some("reasoning".into())),
                ])))
            }
            _ => None,
        })
    }
}
