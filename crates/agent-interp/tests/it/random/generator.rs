//! Random programs, and a provider that bills each call to the limits around it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_op::*;
use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;

use crate::support::{last_words, note};

/// What the world saw of one run. Every part of a program has an id, and runs at most once.
#[derive(Default)]
pub(super) struct Seen {
    /// By id, each limit's budget and what was billed inside it.
    pub(super) limits: BTreeMap<u64, (Budget, Spend)>,
    /// The id of each model call and tool call that was made.
    pub(super) calls: Vec<u64>,
}

pub(super) struct Generator {
    rng: Rng,
    ids: u64,
    limits: Vec<u64>,
    /// Whether to leave out all whose result may depend on timing.
    timeless: bool,
    seen: Arc<Mutex<Seen>>,
}

impl Generator {
    pub(super) fn new(seed: u64, seen: &Arc<Mutex<Seen>>) -> Self {
        let seen = Arc::clone(seen);
        Self { rng: Rng::with_seed(!seed), ids: 0, limits: Vec::new(), timeless: false, seen }
    }

    pub(super) fn timeless(self) -> Self {
        Self { timeless: true, ..self }
    }

    /// A budget that pays for up to eight calls.
    pub(super) fn budget(&mut self) -> Budget {
        let (cost, tokens) = (Usd::nanos(self.rng.u64(..40_000_000)), self.rng.u64(..9_000));
        let kinds = [(Some(cost), None), (None, Some(tokens)), (Some(cost), Some(tokens))];
        let (cost, tokens) = kinds[self.rng.usize(..3)];
        Budget { cost, tokens }
    }

    pub(super) fn program(&mut self, depth: u32) -> Op<u64, u64> {
        self.ids += 1;
        let id = self.ids;
        if depth == 0 || self.rng.u8(..8) == 0 {
            return self.leaf(id);
        }
        let fallback = move |result: Option<u64>| result.unwrap_or(id);
        match self.rng.u8(..if self.timeless { 6 } else { 11 }) {
            0 | 1 => {
                let (first, second) = (self.program(depth - 1), self.program(depth - 1));
                first.and_then(move |a| second.map(move |b| a.rotate_left(7) ^ b))
            }
            2 | 3 => par(self.branches(depth))
                .map(|all| all.into_iter().fold(0, |sum: u64, n| sum.rotate_left(5) ^ n)),
            4 => attempt(self.program(depth - 1)).map(move |result| fallback(result.ok())),
            5 => {
                let (body, cleanup) = (self.program(depth - 1), self.program(depth / 2));
                let body = note(format!("enter {id}")).and_then(|()| body);
                let body = body.and_then(move |n| note(format!("leave {id}")).map(move |()| n));
                on_abort(body, note(format!("cleanup {id}")).and_then(|()| cleanup.map(drop)))
            }
            6 | 7 => race(self.branches(depth)),
            8 => {
                let after = self.duration();
                timeout(after, self.program(depth - 1)).map(move |result| fallback(result.ok()))
            }
            _ => {
                let budget = self.budget();
                self.seen.lock().limits.insert(id, (budget, Spend::default()));
                self.limits.push(id);
                let body = self.program(depth - 1);
                self.limits.pop();
                limit(budget, body).map(move |result| fallback(result.ok()))
            }
        }
    }

    fn branches(&mut self, depth: u32) -> Vec<Op<u64, u64>> {
        (0..self.rng.u8(1..5)).map(|_| self.program(depth - 1)).collect()
    }

    fn leaf(&mut self, id: u64) -> Op<u64, u64> {
        let rest = match self.rng.u8(..if self.timeless { 11 } else { 14 }) {
            0..6 => {
                let ids: Vec<_> = [id].iter().chain(&self.limits).map(u64::to_string).collect();
                return infer("m", ids.join(" ")).map(|reply| reply.content.len() as u64);
            }
            6 => self.tool(id, Effect::Repeatable),
            7 => self.tool(id, Effect::Unrepeatable),
            8 => modify(move |sum: &mut u64| *sum += id),
            9 => sleep(self.duration()),
            10 => checkpoint(id.to_string()),
            11 => get()
                .and_then(move |n| sleep(Duration::from_secs(1)).and_then(move |()| put(n + id))),
            12 => now().and_then(|date| note(format!("{date:?}"))),
            _ => fail(id.to_string()),
        };
        rest.map(move |()| id)
    }

    fn tool(&self, id: u64, effect: Effect) -> Op<u64, ()> {
        let seen = Arc::clone(&self.seen);
        let name = if effect == Effect::Unrepeatable { "unsafe" } else { "safe" };
        let tool = typed_tool(name, "", move |id: u64| {
            seen.lock().calls.push(id);
            std::future::ready(Ok(id))
        });
        call_tool(ToolRequest::to(Arc::new(tool.with_policy(effect)), Value::from(id))).map(drop)
    }

    fn duration(&mut self) -> Duration {
        Duration::from_millis(self.rng.u64(..4_000))
    }
}

/// A model that counts all the input that it may, and often writes up to its cap.
pub(super) fn greedy_model(seen: &Arc<Mutex<Seen>>) -> ScriptedModel {
    let seen = Arc::clone(seen);
    let price = Price::per_million(Usd::dollars(1), Usd::dollars(5));
    let script = move |request: &ModelRequest| {
        let mut ids = last_words(request).split(' ').filter_map(|id| id.parse::<u64>().ok());
        let id = ids.next().unwrap_or_default();
        let wanted = [20, 400, 999, 1000][id as usize % 4];
        let input_tokens = request.prompt.token_bound();
        let usage = Usage { input_tokens, output_tokens: wanted, ..Usage::default() };
        let output_tokens = wanted.min(request.max_output_tokens.into());
        let billed = Spend::of(&Usage { output_tokens, ..usage }, Some(&price));

        let mut seen = seen.lock();
        seen.calls.push(id);
        ids.for_each(|limit| seen.limits.entry(limit).or_default().1 += billed);
        Ok(Response { usage: Some(usage), ..Response::says(id.to_string()) })
    };
    ScriptedModel::from_fn(script).with_info(|info| info.max_output_tokens = 1000)
}
