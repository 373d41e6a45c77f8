//! A model that follows a script.

use std::sync::Arc;
use std::time::Duration;

use agent_op::{
    Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Price, Provider, Response, Sink,
    StopReason, ToolCall, Usage, Usd,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

const BYTES_PER_TOKEN: u64 = 4;

type Script = dyn Fn(&ModelRequest) -> Result<Response, ModelError> + Send + Sync;

/// A [`Provider`] that answers from a script, for any model name. Clones share their script.
///
/// It behaves as a server would: it gives tool calls their ids, counts a token for every four
/// bytes unless the reply has its own usage, and cuts a reply that passes the output cap. Unless
/// told otherwise, it costs $1 and $5 for a million tokens, with a cap of 4,096.
#[derive(Clone)]
pub struct ScriptedModel {
    script: Arc<Script>,
    info: ModelInfo,
    latency: Duration,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
}

/// A reply that calls tools, each given by its name and arguments.
pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Response {
    Response::calls(calls.into_iter().map(|(name, args)| ToolCall {
        id: Arc::default(),
        name: name.into(),
        arguments: args.to_string().into(),
    }))
}

impl ScriptedModel {
    /// Gives these replies in order, and then errors.
    pub fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        let replies = Mutex::new(Vec::from_iter(replies).into_iter());
        Self::from_fn(move |_| {
            replies.lock().next().ok_or_else(|| {
                ModelError::new(ModelErrorKind::InvalidRequest, "the script has no more replies")
            })
        })
    }

    /// Works out each reply from its request.
    pub fn from_fn(
        script: impl Fn(&ModelRequest) -> Result<Response, ModelError> + Send + Sync + 'static,
    ) -> Self {
        let price = Some(Price::per_million(Usd::dollars(1), Usd::dollars(5)));
        Self {
            script: Arc::new(script),
            info: ModelInfo { price, context_window: None, max_output_tokens: 4096 },
            latency: Duration::ZERO,
            requests: Arc::default(),
        }
    }

    /// Changes the price and limits that it reports.
    pub fn with_info(mut self, change: impl FnOnce(&mut ModelInfo)) -> Self {
        change(&mut self.info);
        self
    }

    /// Makes each reply take this long.
    pub fn with_latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Every request that it has been sent, in order.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().clone()
    }
}

#[async_trait]
impl Provider for ScriptedModel {
    fn describe(&self, _: &Model) -> ModelInfo {
        self.info.clone()
    }

    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError> {
        self.requests.lock().push(request.clone());
        let reply = (self.script)(request);
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        let reply = as_served(reply?, request);
        if !reply.content.is_empty() {
            text.write(&reply.content);
        }
        Ok(reply)
    }
}

fn as_served(mut reply: Response, request: &ModelRequest) -> Response {
    let named = reply.tool_calls.iter().enumerate().map(|(index, call)| match call.id.is_empty() {
        true => {
            ToolCall { id: format!("call_{}_{index}", request.prompt.len()).into(), ..call.clone() }
        }
        false => call.clone(),
    });
    reply.tool_calls = named.collect();

    let arguments: usize = reply.tool_calls.iter().map(|call| call.arguments.len()).sum();
    let usage = reply.usage.get_or_insert(Usage {
        input_tokens: request.prompt.token_bound().div_ceil(BYTES_PER_TOKEN),
        output_tokens: ((reply.content.len() + arguments) as u64).div_ceil(BYTES_PER_TOKEN),
        ..Usage::default()
    });
    let cap = u64::from(request.max_output_tokens);
    if usage.output_tokens > cap {
        usage.output_tokens = cap;
        let end = reply.content.floor_char_boundary((cap * BYTES_PER_TOKEN) as usize);
        reply.content = reply.content[..end].into();
        reply.cut_off_calls = std::mem::take(&mut reply.tool_calls);
        reply.stop = StopReason::MaxTokens;
    }
    reply
}
