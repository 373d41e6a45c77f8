//! All the servers of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use agent_op::{Tool, Toolbox};
use futures_util::future::{join_all, try_join_all};

use crate::ServerConfig;
use crate::server::Server;
use crate::tool::{McpTool, Redact, without_secrets};

/// Running servers. Dropping this kills those that it started, even while their tools are held.
pub struct Servers(Vec<Arc<Server>>);

/// A server that couldn't be started, reached or understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("can't use the MCP server {server}: {cause}")]
pub struct StartError {
    /// Its name in the configuration.
    pub server: String,
    /// What went wrong, and what to change.
    pub cause: String,
}

impl Servers {
    /// Starts or connects to all at once, and lists their tools. If one fails, none is left running.
    pub async fn start(configs: &BTreeMap<String, ServerConfig>) -> Result<Self, StartError> {
        let starts = configs.iter().map(|(name, config)| async move {
            Server::start(name, config).await.map_err(|cause| StartError {
                server: name.clone(),
                cause: without_secrets(&cause, config),
            })
        });
        try_join_all(starts).await.map(Self)
    }

    /// Their tools, named `server__tool`. Each result is a JSON string that has been through
    /// `redact`, lacks its server's [secrets](ServerConfig::secrets), and is cut at `limit` bytes.
    pub fn tools(
        &self,
        redact: impl Fn(&str) -> String + Send + Sync + 'static,
        limit: usize,
    ) -> Toolbox {
        let redact: Redact = Arc::new(redact);
        let listed =
            self.0.iter().flat_map(|server| server.tools.iter().map(move |tool| (server, tool)));
        listed
            .map(|(server, tool)| {
                Arc::new(McpTool::new(server, tool, &redact, limit)) as Arc<dyn Tool>
            })
            .collect()
    }

    /// Closes each session, gives servers two seconds to exit, and kills what is left.
    pub async fn stop(self) {
        join_all(self.0.iter().map(|server| server.stop())).await;
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.0.iter().for_each(|server| server.kill());
    }
}

impl fmt::Debug for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|server| &server.name)).finish()
    }
}
