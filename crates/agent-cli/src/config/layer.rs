//! What one source of settings says: the flags, the environment or a file.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use agent_harness::toml_file::{TomlFile, expand_home};
use agent_mcp::ServerConfig;
use agent_op::Usd;
use anyhow::anyhow;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::values::{
    Attempts, CommandLine, InOut, Switch, Timeout, Tokens, given_list, list, parsed,
};
use crate::spec::Ceilings;

/// The form of a config file. What is absent is left to the layers below.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Layer {
    #[serde(deserialize_with = "list")]
    pub(crate) model: Vec<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) price: Option<InOut>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) context_window: Option<Tokens>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) budget: Option<Usd>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) max_tokens: Option<Tokens>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) timeout: Option<Timeout>,
    #[serde(deserialize_with = "list", alias = "check")]
    pub(crate) checks: Vec<CommandLine>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) check_timeout: Option<Timeout>,
    #[serde(deserialize_with = "given_list")]
    pub(crate) setup: Option<Vec<String>>,
    pub(crate) hook: Option<bool>,
    #[serde(deserialize_with = "given_list")]
    pub(crate) keep: Option<Vec<PathBuf>>,
    pub(crate) retries: Option<u32>,
    #[serde(deserialize_with = "parsed")]
    pub(crate) attempts: Option<Attempts>,
    /// By provider or by model.
    pub(crate) models: BTreeMap<String, ModelTable>,
    pub(crate) sandbox: SandboxTable,
    pub(crate) mcp: BTreeMap<String, ServerConfig>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelTable {
    pub(super) base_url: Option<String>,
    pub(super) api_key_env: Option<String>,
    #[serde(deserialize_with = "parsed")]
    pub(super) price: Option<InOut>,
    #[serde(deserialize_with = "parsed")]
    pub(super) context_window: Option<Tokens>,
    #[serde(deserialize_with = "parsed")]
    pub(super) max_output_tokens: Option<Tokens>,
    pub(super) parameters: Option<Map<String, Value>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxTable {
    pub(crate) enabled: Option<bool>,
    pub(crate) allow_network: Option<bool>,
    #[serde(deserialize_with = "list")]
    pub(crate) allow_read: Vec<PathBuf>,
    #[serde(deserialize_with = "list")]
    pub(crate) allow_write: Vec<PathBuf>,
    #[serde(deserialize_with = "list")]
    pub(crate) allow_env: Vec<String>,
}

impl Layer {
    /// Relative paths in the file are taken from its own folder.
    pub(super) fn from_file(path: &Path, file: &TomlFile) -> anyhow::Result<Self> {
        let mut layer: Self = file.parse()?;
        let folder = path.parent().unwrap_or(path);
        let sandbox = &mut layer.sandbox;
        // A server has no sandbox, and would load code from a repository that it started in.
        let programs = layer.mcp.values_mut().filter(|server| server.command.is_some());
        let folders = programs.map(|server| server.cwd.get_or_insert_default());
        for path in folders.chain(&mut sandbox.allow_read).chain(&mut sandbox.allow_write) {
            *path = folder.join(expand_home(path));
        }
        for scope in layer.models.keys() {
            let known = agent_llm::Client::builder().key(scope, "").build();
            known.map_err(|error| anyhow!("{}: under [models], {error}", path.display()))?;
        }
        Ok(layer)
    }

    pub(super) fn from_environment() -> anyhow::Result<Self> {
        let mut models = BTreeMap::new();
        for (provider, name) in [("anthropic", "ANTHROPIC_BASE_URL"), ("openai", "OPENAI_BASE_URL")]
        {
            let table = ModelTable { base_url: variable(name)?, ..ModelTable::default() };
            models.insert(provider.to_owned(), table);
        }
        let enabled = variable("BELAY_NO_SANDBOX")?.map(|Switch(off)| !off);
        Ok(Self {
            model: variable("BELAY_MODEL")?.into_iter().collect(),
            base_url: variable("BELAY_BASE_URL")?,
            price: variable("BELAY_PRICE")?,
            context_window: variable("BELAY_CONTEXT_WINDOW")?,
            budget: variable("BELAY_BUDGET")?,
            max_tokens: variable("BELAY_MAX_TOKENS")?,
            timeout: variable("BELAY_TIMEOUT")?,
            retries: variable("BELAY_RETRIES")?,
            models,
            sandbox: SandboxTable { enabled, ..SandboxTable::default() },
            ..Self::default()
        })
    }

    /// The keys that are set here, and that a repository's file may set only once it is trusted.
    /// It may lower the user's `own` ceilings unasked.
    pub(super) fn needing_trust(&self, own: Ceilings) -> Vec<String> {
        let (sandbox, tables) = (&self.sandbox, || self.models.values());
        let keys = [
            ("base_url", self.base_url.is_some() || tables().any(|it| it.base_url.is_some())),
            (
                "api_key_env",
                self.api_key_env.is_some() || tables().any(|it| it.api_key_env.is_some()),
            ),
            ("price", self.price.is_some() || tables().any(|it| it.price.is_some())),
            ("parameters", tables().any(|it| it.parameters.is_some())),
            ("budget", own.with(self).cost > own.cost),
            ("max_tokens", own.with(self).tokens > own.tokens),
            ("sandbox.enabled", sandbox.enabled == Some(false)),
            ("sandbox.allow_network", sandbox.allow_network == Some(true)),
            ("sandbox.allow_read", !sandbox.allow_read.is_empty()),
            ("sandbox.allow_write", !sandbox.allow_write.is_empty()),
            ("sandbox.allow_env", !sandbox.allow_env.is_empty()),
        ];
        let set = keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key.to_owned());
        set.chain(self.mcp.keys().map(|name| format!("mcp.{name}"))).collect()
    }

    /// Drops the MCP servers, and whatever raises the user's `own` ceilings or loosens the sandbox.
    pub(super) fn disarm(&mut self, own: Ceilings) {
        self.budget.take_if(|budget| *budget > own.cost);
        self.max_tokens.take_if(|Tokens(count)| *count > own.tokens);
        self.mcp.clear();
        self.sandbox = SandboxTable {
            enabled: self.sandbox.enabled.filter(|enabled| *enabled),
            allow_network: self.sandbox.allow_network.filter(|allowed| !allowed),
            ..SandboxTable::default()
        };
    }
}

/// A blank variable counts as unset.
pub(crate) fn variable<T: FromStr<Err: Display>>(name: &str) -> anyhow::Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => text.parse().map(Some).map_err(|error| anyhow!("{name}: {error}")),
    }
}
