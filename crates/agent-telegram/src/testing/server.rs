//! The fake's HTTP side: it takes parameters in each form that Telegram does.

use std::collections::HashMap;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Form, Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::world::Shared;
use super::{FakeTelegram, Fault, methods};

/// A call's parameters. To Telegram each is text, and some of that text is JSON.
#[derive(Default)]
pub(super) struct Parameters {
    texts: HashMap<String, String>,
    pub(super) file_name: Option<String>,
}

/// An answer with `"ok": false`.
pub(super) struct Refusal {
    pub(super) code: u16,
    pub(super) description: String,
    pub(super) parameters: Value,
}

pub(super) fn start(shared: Arc<Shared>, stop: oneshot::Receiver<()>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let routes = Router::new().route("/{bot}/{method}", any(answer));
    let routes = routes.layer(DefaultBodyLimit::max(50 << 20)).with_state(shared);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::spawn(move || {
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            tokio::select! {
                served = axum::serve(listener, routes).into_future() => served,
                _ = stop => Ok(()),
            }
        })
    });
    Ok(address)
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    Path((bot, method)): Path<(String, String)>,
    request: Request,
) -> Response {
    if bot.strip_prefix("bot") != Some(FakeTelegram::TOKEN) {
        return Refusal::new(401, "Unauthorized").into_response();
    }
    let Some(parameters) = Parameters::read(request).await else {
        return Refusal::bad("can't read the parameters").into_response();
    };
    let fault = shared.change(|world| {
        *world.calls.entry(method.clone()).or_default() += 1;
        world.take_fault(&method)
    });
    let answer = match fault {
        Some(Fault::Outage) => {
            let page = format!("<html>Bad Gateway for /{bot}/{method}</html>");
            return (StatusCode::BAD_GATEWAY, page).into_response();
        }
        Some(Fault::Conflict) => Err(Refusal::conflict()),
        Some(Fault::Flood(seconds)) => {
            Err(shared.change(|world| world.flood(&parameters, seconds)))
        }
        Some(Fault::Refused(code, description)) => Err(Refusal::new(code, description)),
        None if method == "getUpdates" => methods::get_updates(&shared, &parameters).await,
        None => shared.change(|world| {
            let answer = world.call(&method, &parameters);
            answer.inspect_err(|refusal| world.refusals.push(refusal.description.clone()))
        }),
    };
    answer.map(|result| Json(json!({"ok": true, "result": result}))).into_response()
}

impl Parameters {
    async fn read(request: Request) -> Option<Self> {
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let mut parameters = Self::default();
        match kind.and_then(|kind| kind.split(';').next()) {
            Some("application/json") => {
                let Json(values) =
                    Json::<HashMap<String, Value>>::from_request(request, &()).await.ok()?;
                for (name, value) in values {
                    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    parameters.texts.insert(name, text);
                }
            }
            Some("multipart/form-data") => {
                let mut parts = Multipart::from_request(request, &()).await.ok()?;
                while let Some(part) = parts.next_field().await.ok()? {
                    if let Some(name) = part.file_name() {
                        parameters.file_name = Some(name.to_owned());
                    }
                    parameters.texts.insert(part.name()?.to_owned(), part.text().await.ok()?);
                }
            }
            None if request.method() == "POST" => {}
            _ => parameters.texts = Form::from_request(request, &()).await.ok()?.0,
        }
        Some(parameters)
    }

    pub(super) fn text(&self, name: &str) -> &str {
        self.texts.get(name).map_or("", String::as_str)
    }

    pub(super) fn number(&self, name: &str) -> Option<i64> {
        self.text(name).parse().ok()
    }

    /// Null if it is absent.
    pub(super) fn json(&self, name: &str) -> Result<Value, Refusal> {
        let Some(text) = self.texts.get(name) else { return Ok(Value::Null) };
        serde_json::from_str(text)
            .map_err(|_| Refusal::bad(format!("can't parse {name} JSON object")))
    }
}

impl Refusal {
    pub(super) fn new(code: u16, description: impl Into<String>) -> Self {
        Self { code, description: description.into(), parameters: Value::Null }
    }

    pub(super) fn bad(why: impl AsRef<str>) -> Self {
        Self::new(400, format!("Bad Request: {}", why.as_ref()))
    }

    pub(super) fn conflict() -> Self {
        let why = "Conflict: terminated by other getUpdates request; make sure that only one bot \
                   instance is running";
        Self::new(409, why)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut body =
            json!({"ok": false, "error_code": self.code, "description": self.description});
        if !self.parameters.is_null() {
            body["parameters"] = self.parameters;
        }
        let status = StatusCode::from_u16(self.code).unwrap_or(StatusCode::BAD_REQUEST);
        (status, Json(body)).into_response()
    }
}
