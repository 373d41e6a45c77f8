//! Everything that a model is sent, in a form whose cost grows only with what is new.

mod measure;
mod memo;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::measure::Measure;
use self::memo::Memo;
use crate::chain::Chain;
use crate::{Message, ToolSpec};

/// A system prompt, tools and a conversation.
///
/// Prompts share structure: a clone takes constant time, and a [`push`](Self::push) takes time
/// for the new message alone.
///
/// ```
/// use agent_op::{Message, Prompt, Response};
///
/// let first = Prompt::from("Name a knot.").with_system("Be brief.");
/// let second = first.clone().with(Response::says("Bowline.")).with(Message::user("Another."));
/// assert_eq!((first.len(), second.len()), (1, 3));
/// ```
#[derive(Clone)]
pub struct Prompt {
    head: Arc<Head>,
    turns: Chain<Turn>,
    max_output_tokens: Option<u32>,
}

/// The shape that a reply must have.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputSchema {
    /// A name for the shape, of letters, digits and underscores.
    pub name: String,
    /// A JSON Schema.
    pub schema: Value,
}

/// A prompt as it stood after one of its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// See [`Prompt::fingerprint`].
    pub fingerprint: u64,
    /// See [`Prompt::token_bound`].
    pub token_bound: u64,
}

/// What comes before the messages.
#[derive(Clone, Debug, Default, PartialEq)]
struct Preamble {
    system: Arc<str>,
    tools: Arc<[ToolSpec]>,
    output_schema: Option<Arc<OutputSchema>>,
}

struct Head {
    preamble: Preamble,
    measure: Measure,
    memo: Memo,
}

struct Turn {
    message: Message,
    /// Of all the messages up to this one, without the preamble.
    measure: Measure,
    memo: Memo,
}

impl Head {
    fn new(preamble: Preamble) -> Arc<Self> {
        Arc::new(Self { measure: Measure::of_preamble(&preamble), preamble, memo: Memo::default() })
    }
}

impl Prompt {
    /// A prompt with nothing in it.
    pub fn new() -> Self {
        Self {
            head: Head::new(Preamble::default()),
            turns: Chain::default(),
            max_output_tokens: None,
        }
    }

    /// Sets the system prompt.
    pub fn with_system(self, system: impl Into<Arc<str>>) -> Self {
        self.with_preamble(|preamble| preamble.system = system.into())
    }

    /// Sets the tools that the model is offered.
    pub fn with_tools(self, tools: impl IntoIterator<Item = ToolSpec>) -> Self {
        self.with_preamble(|preamble| preamble.tools = tools.into_iter().collect())
    }

    /// Asks for a reply of this shape. [`infer_as`](crate::infer_as) also checks that it came.
    pub fn with_output_schema(self, schema: OutputSchema) -> Self {
        self.with_preamble(|preamble| preamble.output_schema = Some(Arc::new(schema)))
    }

    /// Caps the reply, in place of the model's usual cap. A lower cap reserves less of a budget.
    pub fn with_max_output_tokens(self, tokens: u32) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// Appends a message.
    pub fn with(mut self, message: impl Into<Message>) -> Self {
        self.push(message);
        self
    }

    /// Appends a message in place.
    pub fn push(&mut self, message: impl Into<Message>) {
        let message = message.into();
        let mut measure = self.turns.last().map(|turn| turn.measure).unwrap_or_default();
        measure.add(&message);
        self.turns.push(Turn { message, measure, memo: Memo::default() });
    }

    /// The same prompt with no messages.
    pub fn without_messages(&self) -> Self {
        Self { turns: Chain::default(), ..self.clone() }
    }

    /// The system prompt; empty if there is none.
    pub fn system(&self) -> &str {
        &self.head.preamble.system
    }

    /// The tools on offer.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.head.preamble.tools
    }

    /// The shape asked for, if any.
    pub fn output_schema(&self) -> Option<&OutputSchema> {
        self.head.preamble.output_schema.as_deref()
    }

    /// The prompt's own cap on the reply, if it has one.
    pub fn max_output_tokens(&self) -> Option<u32> {
        self.max_output_tokens
    }

    /// All the messages, oldest first. This takes time in proportion to their number.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> + ExactSizeIterator {
        self.turns.iter().map(|turn| &turn.message)
    }

    /// The newest message.
    pub fn last(&self) -> Option<&Message> {
        self.turns.last().map(|turn| &turn.message)
    }

    /// The number of messages.
    pub fn len(&self) -> usize {
        self.turns.len()
    }

    /// Whether there are no messages.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A hash of all but the output cap. It is the same in every process and release.
    pub fn fingerprint(&self) -> u64 {
        self.prefix(self.turns.last()).fingerprint
    }

    /// A number of input tokens that no provider's count will pass. It is about the size in bytes.
    pub fn token_bound(&self) -> u64 {
        self.prefix(self.turns.last()).token_bound
    }

    /// The prompt as it stood after each of its messages, newest first.
    pub fn prefixes(&self) -> impl Iterator<Item = Prefix> {
        self.turns.newest_first().map(|turn| self.prefix(Some(turn)))
    }

    /// Folds the messages, starting from where an earlier fold with the same `key` and type ended.
    ///
    /// This is how a provider encodes each message only once. `start` may depend on the system
    /// prompt, the tools and the schema. `step` also gets the fingerprint of the prompt before its
    /// message. The result is kept with the newest message and cloned for the next fold, so `T`
    /// should share its contents.
    pub fn fold_cached<T: Clone + Send + 'static>(
        &self,
        key: u64,
        start: impl FnOnce() -> T,
        mut step: impl FnMut(&mut T, &Message, u64),
    ) -> T {
        // A message is shared by prompts with different preambles, so the key must tell them apart.
        let key = self.head.measure.then(Measure { hash: key, tokens: 0 }).hash;
        let mut unfolded = Vec::new();
        let folded = self.turns.newest_first().find_map(|turn| {
            let found = turn.memo.get(key).map(|state| (state, Some(turn)));
            unfolded.extend(found.is_none().then_some(turn));
            found
        });
        let (mut state, mut previous) = folded.unwrap_or_else(|| {
            let state = self.head.memo.get(key).unwrap_or_else(|| {
                let state = start();
                self.head.memo.set(key, state.clone());
                state
            });
            (state, None)
        });
        for turn in unfolded.iter().rev() {
            step(&mut state, &turn.message, self.prefix(previous).fingerprint);
            previous = Some(turn);
        }
        if let Some(newest) = unfolded.first() {
            newest.memo.set(key, state.clone());
        }
        state
    }

    fn prefix(&self, last: Option<&Turn>) -> Prefix {
        let measure = self.head.measure.then(last.map(|turn| turn.measure).unwrap_or_default());
        Prefix { fingerprint: measure.hash, token_bound: measure.tokens }
    }

    fn with_preamble(self, change: impl FnOnce(&mut Preamble)) -> Self {
        let mut preamble = self.head.preamble.clone();
        change(&mut preamble);
        Self { head: Head::new(preamble), ..self }
    }
}

impl Default for Prompt {
    fn default() -> Self {
        Self::new()
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::new().with(Message::user(text))
    }
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Prompt> for Prompt {
    fn from(prompt: &Prompt) -> Self {
        prompt.clone()
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt")
            .field("preamble", &self.head.preamble)
            .field("messages", &self.messages().collect::<Vec<_>>())
            .field("max_output_tokens", &self.max_output_tokens)
            .finish()
    }
}
