//! Calls to the Bot API.
//!
//! Invariant: the token, which is part of every URL, is in nothing that leaves this module.

mod incoming;

use std::error::Error as _;
use std::iter::successors;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::multipart::Form;
use reqwest::{Client, RequestBuilder, Url, redirect};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::incoming::{Entity, Message, Press, Update, User};
use crate::{Config, Error, Token};

/// How long Telegram holds a poll when there is nothing new.
pub(crate) const LONG_POLL: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(45);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// A client of one bot's API. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Api {
    http: Client,
    /// The URL of a method, up to its name.
    root: Arc<str>,
    token: Token,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[error("{description}")]
pub(crate) struct Fault {
    /// The status, unless the answer didn't come from the Bot API.
    pub(crate) code: Option<u16>,
    pub(crate) description: String,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) migrated_to: Option<i64>,
}

#[derive(Deserialize)]
struct Envelope {
    ok: bool,
    #[serde(default)]
    result: Value,
    error_code: Option<u16>,
    description: Option<String>,
    #[serde(default)]
    parameters: Value,
}

impl Api {
    pub(crate) fn new(config: &Config) -> Result<Self, Error> {
        let url = Url::parse(config.api_url.trim()).ok();
        let Some(url) = url.filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Err(Error::Address(format!("it should look like {}", Config::API_URL)));
        };
        // A redirect would hand the token to another server.
        let mut http = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15));
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            http = http.no_proxy();
        }
        let root = format!("{}/bot{}/", url.as_str().trim_end_matches('/'), config.token.expose());
        let http = http.build().map_err(|error| Error::Address(causes(error)))?;
        Ok(Self { http, root: root.into(), token: config.token.clone() })
    }

    pub(crate) async fn call(&self, method: &str, parameters: &Value) -> Result<Value, Fault> {
        self.send(self.post(method).timeout(CALL_TIMEOUT).json(parameters)).await
    }

    pub(crate) async fn upload(&self, method: &str, form: Form) -> Result<Value, Fault> {
        self.send(self.post(method).timeout(UPLOAD_TIMEOUT).multipart(form)).await
    }

    /// Makes a call that nothing depends on, once, in the background.
    pub(crate) fn notify(&self, method: &'static str, parameters: Value) {
        let api = self.clone();
        tokio::spawn(async move {
            if let Err(fault) = api.call(method, &parameters).await {
                tracing::debug!("{method} failed: {fault}");
            }
        });
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.http.post(format!("{}{method}", self.root))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value, Fault> {
        let unreachable = |error| self.fault(&causes(error));
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        match serde_json::from_slice(&body) {
            Ok(Envelope { ok: true, result, .. }) => Ok(result),
            Ok(Envelope { error_code, description, parameters, .. }) => Err(Fault {
                code: error_code.or(Some(status.as_u16())),
                retry_after: parameters["retry_after"].as_u64().map(Duration::from_secs),
                migrated_to: parameters["migrate_to_chat_id"].as_i64(),
                ..self.fault(&description.unwrap_or_else(|| status.to_string()))
            }),
            Err(_) => Err(Fault {
                // Whatever a server in front of the API says may pass, except that a body is too large.
                code: Some(status.as_u16()).filter(|&code| code == 413),
                ..self.fault(&format!("the answer ({status}) is not the Bot API's"))
            }),
        }
    }

    fn fault(&self, description: &str) -> Fault {
        let description = self.token.redact(description);
        Fault { code: None, description, retry_after: None, migrated_to: None }
    }
}

impl Fault {
    /// How long to wait after this many earlier failures in a row.
    pub(crate) fn wait(&self, pace: Duration, earlier: u32) -> Duration {
        self.retry_after.map_or(pace.saturating_mul(1 << earlier.min(5)), |asked| asked.max(pace))
    }
}

fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
