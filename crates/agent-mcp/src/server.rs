//! One configured server: its tools, and calls to it. If it dies, the next call starts it again.

use std::sync::Arc;

use agent_op::{ToolError, ToolErrorKind};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ErrorCode, ServerResult,
    Tool,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::time::timeout;

use crate::ServerConfig;
use crate::connection::{Connection, no_answer, root_cause};

const STOPPED: &str = "it was stopped";

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) config: ServerConfig,
    /// As listed at the start. A run's tools don't change under it.
    pub(crate) tools: Vec<Tool>,
    state: Mutex<State>,
    /// Held while connecting, so that calls made at once start one process.
    connecting: tokio::sync::Mutex<()>,
}

enum State {
    Connected(Box<Connection>),
    Lost,
    Stopped,
}

impl Server {
    pub(crate) async fn start(name: &str, config: &ServerConfig) -> Result<Arc<Self>, String> {
        config.check()?;
        let connection = Connection::open(config).await?;
        let listed = timeout(config.timeout(), connection.peer().list_all_tools()).await;
        let listed = listed.map_err(|_| no_answer(config))?;
        let mut tools = listed.map_err(|error| format!("it can't list its tools: {error}"))?;

        let named = config.allow.iter().filter(|name| *name != "*");
        let mut named = named.chain(config.tools.iter().flatten());
        if let Some(unknown) = named.find(|name| !tools.iter().any(|tool| tool.name == **name)) {
            let known = tools.iter().map(|tool| &*tool.name);
            return Err(ToolError::unknown_tool(unknown, known).message);
        }
        if let Some(wanted) = &config.tools {
            tools.retain(|tool| wanted.iter().any(|name| *name == tool.name));
        }
        let state = Mutex::new(State::Connected(Box::new(connection)));
        let (name, config) = (name.to_owned(), config.clone());
        Ok(Arc::new(Self { name, config, tools, state, connecting: Default::default() }))
    }

    /// An error is [`ToolErrorKind::OutcomeUnknown`] if the server may have acted on the call.
    pub(crate) async fn call(
        &self,
        call: CallToolRequestParams,
    ) -> Result<CallToolResult, ToolError> {
        let failure = |kind, cause: &str| {
            ToolError::new(kind, format!("the MCP server {} failed: {cause}", self.name))
        };
        let peer = self.peer().await.map_err(|cause| failure(ToolErrorKind::Failed, &cause))?;
        let cause = match timeout(self.config.timeout(), request(&peer, call)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ServiceError::McpError(error))) if error.code == ErrorCode::INVALID_PARAMS => {
                return Err(ToolError::invalid_arguments(error.message));
            }
            Ok(Err(ServiceError::McpError(error))) => return Err(ToolError::failed(error.message)),
            Ok(Err(ServiceError::TransportClosed)) => {
                format!("it stopped during the call{}", self.disconnect(State::Lost).await)
            }
            Ok(Err(error)) => root_cause(&error),
            Err(_) => no_answer(&self.config),
        };
        Err(failure(ToolErrorKind::OutcomeUnknown, &cause))
    }

    pub(crate) async fn stop(&self) {
        self.disconnect(State::Stopped).await;
    }

    pub(crate) fn kill(&self) {
        *self.state.lock() = State::Stopped;
    }

    async fn peer(&self) -> Result<Peer<RoleClient>, String> {
        let _connecting = self.connecting.lock().await;
        match &*self.state.lock() {
            State::Stopped => return Err(STOPPED.into()),
            State::Connected(open) if !open.peer().is_transport_closed() => {
                return Ok(open.peer().clone());
            }
            State::Connected(_) | State::Lost => {}
        }
        let connection = Connection::open(&self.config).await?;
        let peer = connection.peer().clone();
        self.enter(State::Connected(Box::new(connection))).ok_or(STOPPED)?;
        Ok(peer)
    }

    async fn disconnect(&self, next: State) -> String {
        match self.enter(next) {
            Some(State::Connected(connection)) => connection.close().await,
            _ => String::new(),
        }
    }

    /// Gives the state before, or nothing if the server was stopped, which is final.
    fn enter(&self, next: State) -> Option<State> {
        let mut state = self.state.lock();
        (!matches!(*state, State::Stopped)).then(|| std::mem::replace(&mut *state, next))
    }
}

async fn request(
    peer: &Peer<RoleClient>,
    call: CallToolRequestParams,
) -> Result<CallToolResult, ServiceError> {
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
    let handle = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut pending = Pending(None);
    let reply = (&mut pending.0.insert(handle).rx).await;
    pending.0 = None;
    match reply.map_err(|_| ServiceError::TransportClosed)?? {
        ServerResult::CallToolResult(result) => Ok(result),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

/// Tells the server to stop a call that nobody waits for any more.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((handle, runtime)) =
            self.0.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}
