//! A scripted model server on loopback, which keeps what it is sent.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use agent_llm::{Client, ClientBuilder};
use agent_op::{ModelError, Prompt, Response, Sink};
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, DefaultBodyLimit};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;

pub(crate) type Reply = axum::response::Response;

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    replies: Arc<Mutex<VecDeque<Reply>>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) peer: SocketAddr,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Server {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, replies: Arc::default(), requests: Arc::default() };
        let (replies, requests) = (server.replies.clone(), server.requests.clone());
        let answer = move |ConnectInfo(peer), uri, headers, body| async move {
            requests.lock().push(Request { peer, uri, headers, body });
            replies.lock().pop_front().unwrap_or_else(|| status(418, "nothing is scripted"))
        };
        let app = axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, app).into_future());
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A builder on which `model` is served here.
    pub(crate) fn builder(&self, model: &str) -> ClientBuilder {
        Client::builder().base_url(model, self.url())
    }

    pub(crate) fn script(&self, reply: impl IntoResponse) {
        self.replies.lock().push_back(reply.into_response());
    }

    pub(crate) async fn call(
        &self,
        model: &str,
        prompt: impl Into<Prompt>,
        reply: impl IntoResponse,
    ) -> Result<Response, ModelError> {
        self.script(reply);
        self.builder(model).build().unwrap().call(model, prompt, &Sink::default()).await
    }

    /// The body that `prompt` is sent as.
    pub(crate) async fn sent(&self, model: &str, prompt: impl Into<Prompt>) -> Value {
        self.call(model, prompt, status(400, "only looking")).await.unwrap_err();
        self.last().json()
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    pub(crate) fn last(&self) -> Request {
        self.requests.lock().last().unwrap().clone()
    }
}

impl Request {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// What the client makes of one reply.
pub(crate) async fn read(model: &str, reply: impl IntoResponse) -> Result<Response, ModelError> {
    Server::start().await.call(model, "Go on.", reply).await
}

pub(crate) fn status(code: u16, body: impl ToString) -> Reply {
    (StatusCode::from_u16(code).unwrap(), body.to_string()).into_response()
}

/// A 200 whose body comes in these pieces.
pub(crate) fn streamed(pieces: impl Stream<Item: Into<Bytes>> + Send + 'static) -> Reply {
    Body::from_stream(pieces.map(|piece| io::Result::Ok(piece.into()))).into_response()
}

/// A 200 that sends `start`, and then nothing, for ever.
pub(crate) fn stalled(start: String) -> Reply {
    streamed(stream::iter([start]).chain(stream::pending()))
}
