//! The one [`Provider`] that serves every model.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use agent_op::{Model, ModelError, ModelInfo, ModelRequest, Prompt, Provider, Response, Sink};
use async_trait::async_trait;
use parking_lot::RwLock;

use crate::http::{Http, Limits};
use crate::presets::{CHAT, PRESETS};
use crate::reply::Reader;
use crate::request::Conversation;
use crate::route::Route;
use crate::settings::Settings;
use crate::{ClientBuilder, Endpoint, SetupError};

/// Calls models named `provider:name`. A provider's name alone means its default model.
///
/// Clones share their connections. Calls need a tokio runtime with IO and timers.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    settings: Settings,
    http: Http,
    routes: RwLock<HashMap<Model, Arc<Route>>>,
}

impl Client {
    /// A client with the keys that are in the environment. See [`ClientBuilder::env`].
    pub fn from_env() -> Self {
        let builder = Self::builder().env();
        Self::new(builder.settings, builder.limits)
    }

    /// A builder with no keys.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    pub(crate) fn new(settings: Settings, limits: Limits) -> Self {
        Self(Arc::new(Shared { settings, http: Http::new(limits), routes: RwLock::default() }))
    }

    /// Says where calls of `model` would go. This loads nothing and connects to nothing.
    ///
    /// # Errors
    ///
    /// If the name has no provider, or the provider lacks a server or a key. Only the server knows
    /// whether it has the model.
    pub fn check(&self, model: impl Into<Model>) -> Result<Endpoint, SetupError> {
        let route = self.route(&model.into())?;
        route.headers()?;
        Ok(route.endpoint.clone())
    }

    /// The default model of the first provider that has a key: Anthropic, OpenAI, OpenRouter,
    /// Gemini, DeepSeek, Mistral, then Groq.
    pub fn default_model(&self) -> Option<Model> {
        let mut with_key = PRESETS.iter().filter(|preset| self.0.settings.key(preset).is_some());
        with_key.find_map(|it| Some(format!("{}:{}", it.name, it.default_model?).into()))
    }

    /// Calls a model once, with no budget and no retry, and writes its text to `text` as it comes.
    ///
    /// # Errors
    ///
    /// If there is no reply. A refusal or a reply cut short is a reply: see [`Response::whole`].
    pub async fn call(
        &self,
        model: impl Into<Model>,
        prompt: impl Into<Prompt>,
        text: &Sink,
    ) -> Result<Response, ModelError> {
        let (model, prompt) = (model.into(), prompt.into());
        let max_output_tokens =
            prompt.max_output_tokens().unwrap_or_else(|| self.describe(&model).max_output_tokens);
        self.complete(&ModelRequest { model, prompt, max_output_tokens }, text).await
    }

    fn route(&self, model: &Model) -> Result<Arc<Route>, SetupError> {
        if let Some(route) = self.0.routes.read().get(model) {
            return Ok(Arc::clone(route));
        }
        let route = Arc::new(Route::resolve(model, &self.0.settings)?);
        Ok(Arc::clone(self.0.routes.write().entry(model.clone()).or_insert(route)))
    }

    async fn exchange(
        &self,
        route: &Route,
        request: &ModelRequest,
        text: &Sink,
    ) -> Result<Response, ModelError> {
        let headers = route.headers()?;
        let conversation = Conversation::encode(route, &request.prompt);
        let body = conversation.body(route, request.max_output_tokens);
        let mut reader = Reader::new(route.wire, request.max_output_tokens, text);
        let delivered = self.0.http.post(route, headers, body, &mut reader).await;
        let draft = reader.finish(delivered).map_err(|failed| failed.explain(route))?;
        Ok(draft.into_response(&route.origin, request.prompt.fingerprint(), &conversation))
    }
}

#[async_trait]
impl Provider for Client {
    fn describe(&self, model: &Model) -> ModelInfo {
        match self.route(model) {
            Ok(route) => route.info().clone(),
            // The call itself will say what is wrong.
            Err(_) => ModelInfo {
                price: None,
                context_window: None,
                max_output_tokens: CHAT.max_output_tokens,
            },
        }
    }

    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError> {
        let route = self.route(&request.model)?;
        let _turn = self.0.http.wait_turn().await;
        // Boxed only now, so that thousands of waiting calls take next to no memory.
        Box::pin(self.exchange(&route, request, text)).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("settings", &self.0.settings).finish_non_exhaustive()
    }
}
