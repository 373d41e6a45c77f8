//! Keeping a conversation inside the model's context window.
//!
//! A compacted history is the user's own words, notes on what was removed, and the latest turns.
//! A reply and its results are kept or removed together. Providers drop any reasoning that was
//! bound to the old history.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use agent_op::{Message, ModelInfo, Prompt, Response, ToolResult};

/// For text that no provider has counted. Code and JSON come to about this; prose is lighter.
const BYTES_PER_TOKEN: u64 = 3;
/// What a call, a result or a remark gets in the notes that are written without a model.
const DIGEST_ITEM_BYTES: usize = 240;
/// A result that is kept is never cut to less than this.
const SHORTEST_RESULT_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct Window {
    /// In tokens. It is learned from an overflow if the provider doesn't say.
    size: Option<u64>,
    output_cap: u64,
    /// The provider's latest count, and the `token_bound` of the prompt that it counted.
    counted: (u64, u64),
    users_words: Vec<Arc<str>>,
    /// The message that holds the notes from the last compaction.
    notes: Option<Arc<str>>,
}

impl Window {
    pub(super) fn fit(&mut self, model: &ModelInfo) {
        (self.size, self.output_cap) = (model.context_window, model.max_output_tokens.into());
        self.counted = (0, 0);
    }

    pub(super) fn always_keep(&mut self, words: Arc<str>) {
        self.users_words.push(words);
    }

    pub(super) fn count(&mut self, prompt: &Prompt, reply: &Response) {
        if let Some(usage) = reply.usage.filter(|usage| usage.input_tokens > 0) {
            self.counted = (usage.input_tokens, prompt.token_bound());
        }
    }

    /// Whether it is time to compact. It never is if that could free little: a prompt that is
    /// mostly the user's own words goes out as it is, and the provider decides.
    pub(super) fn is_nearly_full(&self, prompt: &Prompt) -> bool {
        self.size.is_some_and(|size| {
            self.estimate(prompt) > self.usable(size) && {
                let removable = prompt.token_bound().saturating_sub(self.fixed_bytes(prompt));
                removable > 2 * self.bytes_for_history(prompt) as u64
            }
        })
    }

    /// The output cap for a call that asks for notes, if such a call would fit.
    pub(super) fn room_for_notes(&self, prompt: &Prompt) -> Option<u32> {
        let size = self.size?;
        let cap = self.output_cap.min(size / 8);
        (self.estimate(prompt).saturating_add(cap) < size).then_some(cap.try_into().ok()?)
    }

    /// Takes it that the window is smaller than `prompt`, which overflowed it.
    pub(super) fn shrink_below(&mut self, prompt: &Prompt) {
        let too_large = self.estimate(prompt).min(self.size.unwrap_or(u64::MAX));
        self.size = Some(too_large / 4 * 3);
    }

    /// The shortened history. Without a model's `notes`, it lists what was removed.
    pub(super) fn compact(
        &mut self,
        prompt: &Prompt,
        heading: &str,
        notes: Option<&str>,
    ) -> Prompt {
        let messages: Vec<_> = prompt.messages().collect();
        let room = self.bytes_for_history(prompt);
        let (removed, latest) = messages.split_at(start_of_latest(&messages, room / 2));
        let (kept, removed): (Vec<_>, Vec<_>) = removed.iter().partition(|m| self.is_users(m));

        let mut compacted = prompt.without_messages();
        kept.into_iter().for_each(|message: &Message| compacted.push(message.clone()));
        if !removed.is_empty() {
            let notes = notes.map_or_else(|| self.digest(heading, &removed).into(), Cow::from);
            let notes: Arc<str> = format!("{heading}\n{}", clip(&notes, room / 2)).into();
            compacted.push(Message::user(Arc::clone(&notes)));
            self.notes = Some(notes);
        }
        let oversized = latest.iter().map(|message| bytes(message)).sum::<usize>() > room / 2;
        let share = (room / 2 / latest.len().saturating_sub(1).max(1)).max(SHORTEST_RESULT_BYTES);
        for &message in latest {
            let whole = !oversized || self.is_users(message);
            compacted.push(if whole { message.clone() } else { clipped(message, share) });
        }
        self.counted = (0, 0);
        compacted
    }

    fn digest(&self, heading: &str, removed: &[&Message]) -> String {
        let mut digest = String::new();
        let mut line = |label: &str, text: &str, limit| {
            let _ = writeln!(digest, "{label}{}", clip(text, limit));
        };
        for message in removed {
            match message {
                Message::User { text, .. } if self.notes.as_ref() == Some(text) => {
                    line("", text.trim_start_matches(heading).trim(), usize::MAX);
                }
                Message::User { text, .. } => line("You were told: ", text, 4 * DIGEST_ITEM_BYTES),
                Message::Assistant(reply) => {
                    if !reply.content.is_empty() {
                        line("You said: ", &reply.content, DIGEST_ITEM_BYTES);
                    }
                    for call in reply.tool_calls.iter() {
                        line(
                            &format!("You called {} ", call.name),
                            &call.arguments,
                            DIGEST_ITEM_BYTES,
                        );
                    }
                }
                Message::Tool(result) => line("Result: ", &result.text(), DIGEST_ITEM_BYTES),
            }
        }
        digest
    }

    fn is_users(&self, message: &Message) -> bool {
        matches!(message, Message::User { text, .. }
            if self.users_words.iter().any(|words| Arc::ptr_eq(words, text)))
    }

    fn estimate(&self, prompt: &Prompt) -> u64 {
        let (tokens, bound) = self.counted;
        tokens.saturating_add(prompt.token_bound().saturating_sub(bound) / BYTES_PER_TOKEN)
    }

    /// The input that leaves room for a reply, and for error in the estimate.
    fn usable(&self, size: u64) -> u64 {
        size - self.output_cap.min(size / 4) - size / 10
    }

    /// The size of what no compaction removes.
    fn fixed_bytes(&self, prompt: &Prompt) -> u64 {
        let words: usize = self.users_words.iter().map(|words| words.len()).sum();
        prompt.without_messages().token_bound() + words as u64
    }

    /// What the notes and the latest turns may take: enough less than there is room for that the
    /// next compaction is far off.
    fn bytes_for_history(&self, prompt: &Prompt) -> usize {
        let usable = self.usable(self.size.unwrap_or(0)).saturating_mul(BYTES_PER_TOKEN);
        let room = usable.saturating_sub(self.fixed_bytes(prompt)) / 5 * 2;
        usize::try_from(room).unwrap_or(usize::MAX).max(4 * SHORTEST_RESULT_BYTES)
    }
}

/// Where the latest whole turns that fit in `room` begin. The very latest is kept even if its
/// results must be cut to fit, but not if the reply alone is too large.
fn start_of_latest(messages: &[&Message], room: usize) -> usize {
    let (mut start, mut taken) = (messages.len(), 0);
    for (index, message) in messages.iter().enumerate().rev() {
        taken += bytes(message);
        if matches!(message, Message::Assistant(_)) {
            if taken <= room || (start == messages.len() && bytes(message) <= room) {
                start = index;
            }
            if taken > room {
                break;
            }
        }
    }
    start
}

fn bytes(message: &Message) -> usize {
    match message {
        Message::User { text, .. } => text.len(),
        Message::Assistant(reply) => {
            let calls =
                reply.tool_calls.iter().map(|c| c.id.len() + c.name.len() + c.arguments.len());
            reply.content.len() + calls.sum::<usize>()
        }
        Message::Tool(result) => result.call_id.len() + result.text().len(),
    }
}

fn clipped(message: &Message, limit: usize) -> Message {
    match message {
        Message::User { text, .. } => Message::user(clip(text, limit)),
        Message::Assistant(_) => message.clone(),
        Message::Tool(result) => {
            let content = Arc::new(clip(&result.text(), limit).into());
            ToolResult { content, ..result.clone() }.into()
        }
    }
}

/// The head and the tail of `text`, in about `limit` bytes.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{}\n[{} bytes removed]\n{}", &text[..head], tail - head, &text[tail..]).into()
}
