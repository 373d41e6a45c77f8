//! One session with a server, over either transport.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{Peer, RoleClient};

use crate::ServerConfig;
use crate::process::Process;

const GOODBYE: Duration = Duration::from_secs(2);

type Session = RunningService<RoleClient, ClientConfig>;

/// Dropping it ends the session, and kills the server if we started it.
pub(crate) struct Connection {
    session: Session,
    process: Option<Process>,
}

impl Connection {
    pub(crate) async fn open(config: &ServerConfig) -> Result<Self, String> {
        let Some(program) = &config.command else {
            return Ok(Self { session: greet(http(config)?, config).await?, process: None });
        };
        let (process, streams) = Process::start(program, config)?;
        match greet(streams, config).await {
            Ok(session) => Ok(Self { session, process: Some(process) }),
            Err(cause) => Err(cause + &process.end().await),
        }
    }

    pub(crate) fn peer(&self) -> &Peer<RoleClient> {
        self.session.peer()
    }

    /// Says what is known of how the server's process ended, as the rest of a sentence.
    pub(crate) async fn close(mut self) -> String {
        let _ = self.session.close_with_timeout(GOODBYE).await;
        match self.process {
            Some(process) => process.end().await,
            None => String::new(),
        }
    }
}

async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    config: &ServerConfig,
) -> Result<Session, String> {
    let us = Implementation::new("belay", env!("CARGO_PKG_VERSION"));
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let client = ClientConfig::new(ClientCapabilities::default(), us);
    let greeting = client.serve_with_lifecycle(transport, lifecycle);
    let session = tokio::time::timeout(config.timeout(), greeting).await;
    session.map_err(|_| no_answer(config))?.map_err(|error| refusal(&error, config))
}

fn refusal(error: &ClientInitializeError, config: &ServerConfig) -> String {
    match error {
        _ if error.is_authorization_required() => {
            "it wants a token: name the variable that holds one in `bearer_token_env`".into()
        }
        ClientInitializeError::ConnectionClosed(_)
        | ClientInitializeError::TransportError { .. }
            if config.command.is_some() =>
        {
            "it exited before it answered".into()
        }
        ClientInitializeError::TransportError { error, .. } => {
            format!("can't reach it; check `url`: {}", root_cause(&*error.error))
        }
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => refusal(fallback, config),
        _ => error.to_string(),
    }
}

/// The outer errors of a transport name only its types, and the address with any token in it.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => root_cause(error),
        _ => error.source().map_or_else(|| error.to_string(), root_cause),
    }
}

pub(crate) fn no_answer(config: &ServerConfig) -> String {
    format!("it gave no answer in {} s (`timeout_secs` allows longer)", config.timeout().as_secs())
}

fn http(config: &ServerConfig) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let mut http =
        StreamableHttpClientTransportConfig::with_uri(config.url.as_deref().unwrap_or_default());
    for (name, value) in &config.headers {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) =
            header.ok_or_else(|| format!("the header {name:?} is not valid"))?;
        value.set_sensitive(true);
        http.custom_headers.insert(name, value);
    }
    if let Some(name) = &config.bearer_token_env {
        let token = std::env::var(name).ok().filter(|token| !token.trim().is_empty());
        let token =
            token.ok_or_else(|| format!("`bearer_token_env` names {name}, which is not set"))?;
        http.auth_header = Some(token.trim().to_owned());
    }
    Ok(StreamableHttpClientTransport::from_config(http))
}
