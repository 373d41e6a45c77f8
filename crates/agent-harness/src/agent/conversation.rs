//! The agent loop.

use std::sync::Arc;

use agent_op::{
    Cx, Event, Failure, Message, Model, ModelErrorKind, Prompt, Response, Steering, StopReason,
    Toolbox, attempt, check, describe, emit, fail, infer,
};

use super::brief::Brief;
use super::compaction::Window;
use super::repeats::{Progress, Repeats};
use super::{Agent, calls};

/// How many useless replies in a row are answered with a nudge.
const NUDGES: u32 = 3;
/// How many overflows in a row are answered with a harder compaction.
const OVERFLOWS: u32 = 4;

/// An agent's history, which can be taken further after each answer.
pub struct Conversation<S: 'static = ()> {
    agent: Agent<S>,
    brief: Arc<Brief>,
    prompt: Prompt,
    window: Window,
}

impl<S: Send + 'static> Conversation<S> {
    pub(super) async fn open(
        cx: &mut Cx<S>,
        agent: Agent<S>,
        brief: Arc<Brief>,
        prompt: Prompt,
        task: Arc<str>,
    ) -> Self {
        let mut window = Window::default();
        window.fit(&cx.run(describe(&agent.model)).await);
        let mut conversation = Self { agent, brief, prompt, window };
        conversation.say(cx, task).await;
        conversation
    }

    /// Runs the loop until the model answers, and gives the answer.
    pub async fn work(&mut self, cx: &mut Cx<S>) -> String {
        match self.try_work(cx).await {
            Ok(answer) => answer,
            Err(failure) => cx.run(fail(failure)).await,
        }
    }

    /// Like [`work`](Self::work), but a model call that fails is an `Err`, and the conversation
    /// can go on from just before it.
    pub async fn try_work(&mut self, cx: &mut Cx<S>) -> Result<String, Failure> {
        let mut repeats = Repeats::default();
        let mut nudges = 0;
        loop {
            if self.hear_steering(cx).await {
                repeats = Repeats::default();
            }
            let reply = self.ask_model(cx).await?;
            let is_blank = reply.content.trim().is_empty();
            if !is_blank || !reply.tool_calls.is_empty() || reply.stop == StopReason::Paused {
                self.prompt.push(reply.clone());
            }
            if !reply.tool_calls.is_empty() {
                nudges = 0;
                self.act(cx, &reply, &mut repeats).await;
            }
            let wording = &self.brief.wording;
            let (nudge, complaint) = match reply.stop {
                StopReason::MaxTokens => (&wording.cut_off, "kept running into its output cap"),
                _ if !reply.cut_off_calls.is_empty() => (&wording.cut_off, "kept breaking off"),
                _ if !reply.tool_calls.is_empty() => continue,
                StopReason::Paused => continue,
                _ if is_blank => (&wording.empty_reply, "kept giving empty replies"),
                _ => match self.hear_steering(cx).await {
                    true => continue,
                    false => return Ok(reply.text()),
                },
            };
            if nudges == NUDGES {
                return cx.run(fail(format!("the model {complaint}"))).await;
            }
            nudges += 1;
            self.correct(cx, nudge.clone()).await;
        }
    }

    /// Adds the user's own words, which no compaction removes.
    pub async fn say(&mut self, cx: &mut Cx<S>, text: impl Into<Arc<str>>) {
        let text = text.into();
        self.window.always_keep(Arc::clone(&text));
        self.correct(cx, text).await;
    }

    /// Adds the program's words, such as the output of a failed check. They may be compacted.
    pub async fn correct(&mut self, cx: &mut Cx<S>, text: impl Into<Arc<str>>) {
        let text = text.into();
        self.prompt.push(Message::user(Arc::clone(&text)));
        cx.run(emit(Event::Said(text))).await;
    }

    /// Adds any steering messages that are waiting, and says whether there were some.
    pub async fn hear_steering(&mut self, cx: &mut Cx<S>) -> bool {
        let mut heard = false;
        while self.agent.steered
            && let Some(Steering::Message(text)) = cx.run(check()).await
        {
            self.say(cx, text).await;
            heard = true;
        }
        heard
    }

    /// The history as the model is sent it.
    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// Goes on with another model, and with other tools behind the same names.
    pub(crate) async fn move_to(&mut self, cx: &mut Cx<S>, model: Model, tools: Toolbox) {
        self.window.fit(&cx.run(describe(&model)).await);
        (self.agent.model, self.agent.tools) = (model, tools);
    }

    async fn ask_model(&mut self, cx: &mut Cx<S>) -> Result<Response, Failure> {
        if self.window.is_nearly_full(&self.prompt) {
            Box::pin(self.compact(cx)).await;
        }
        let mut overflows = 0;
        loop {
            let failure = match cx.run(attempt(infer(&self.agent.model, &self.prompt))).await {
                Ok(reply) if reply.stop != StopReason::Refusal => {
                    self.window.count(&self.prompt, &reply);
                    return Ok(reply);
                }
                Ok(refusal) => return Ok(refusal.whole()?),
                Err(failure) => failure,
            };
            let overflowed =
                matches!(&failure, Failure::Model(e) if e.kind == ModelErrorKind::ContextOverflow);
            if !overflowed || overflows == OVERFLOWS || self.prompt.len() == 1 {
                return Err(failure);
            }
            overflows += 1;
            self.window.shrink_below(&self.prompt);
            self.shorten(cx, None).await;
        }
    }

    async fn act(&mut self, cx: &mut Cx<S>, reply: &Response, repeats: &mut Repeats) {
        let results = calls::answer(cx, &self.agent, &self.brief, &reply.tool_calls).await;
        results.iter().for_each(|result| self.prompt.push(result.clone()));
        match repeats.note(&reply.tool_calls, results) {
            _ if self.agent.allows_repeats => {}
            Progress::Moving => {}
            Progress::Circling => self.correct(cx, self.brief.wording.repeating.clone()).await,
            Progress::Stuck => {
                cx.run(fail("the model kept repeating the same calls with the same results")).await
            }
        }
    }

    /// Asks the model for notes, if there is room, and shortens the history with or without them.
    async fn compact(&mut self, cx: &mut Cx<S>) {
        let mut notes = None;
        if let Some(cap) = self.window.room_for_notes(&self.prompt) {
            let request = self.prompt.clone().with(Message::user(&*self.brief.wording.summarize));
            let call = infer(&self.agent.model, request.with_max_output_tokens(cap));
            notes = cx.run(attempt(call)).await.ok().filter(|reply| {
                reply.stop == StopReason::EndTurn && !reply.content.trim().is_empty()
            });
        }
        self.shorten(cx, notes.as_ref().map(|reply| &*reply.content)).await;
    }

    async fn shorten(&mut self, cx: &mut Cx<S>, notes: Option<&str>) {
        let before = self.prompt.len();
        self.prompt = self.window.compact(&self.prompt, &self.brief.wording.earlier_work, notes);
        let note = format!("compacted the history from {before} messages to {}", self.prompt.len());
        cx.run(emit(Event::Note(note))).await;
    }
}
