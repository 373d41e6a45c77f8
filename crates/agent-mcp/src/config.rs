//! How a server is named in a configuration file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Deserializer, de};

const USUAL_TIMEOUT: Duration = Duration::from_secs(120);

/// One server: a `command` to start, or a `url` to connect to. Deserializing checks that the fields
/// fit together. `Debug` shows no value that could be a secret.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The program, which speaks the protocol on its standard streams. No shell reads this.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its working folder.
    pub cwd: Option<PathBuf>,
    /// Variables to set for it.
    pub env: BTreeMap<String, String>,
    /// Variables of ours that it gets. Beyond these it gets basics such as `PATH`, and no keys.
    pub pass_env: Vec<String>,
    /// The address of a streamable HTTP server.
    pub url: Option<String>,
    /// Headers for each request.
    pub headers: BTreeMap<String, String>,
    /// The variable that holds a token to send as `Authorization: Bearer`.
    pub bearer_token_env: Option<String>,
    /// The tools to offer, by the server's names for them. The default is all.
    pub tools: Option<Vec<String>>,
    /// Tools that need no approval although they aren't read-only. `*` is all of them.
    pub allow: Vec<String>,
    /// How long starting, and each call, may take. The default is 120.
    pub timeout_secs: Option<u64>,
}

impl ServerConfig {
    /// The credentials that this server is given, for redacting from what any tool says: the token,
    /// and variables and headers that are named like one.
    pub fn secrets(&self) -> Vec<String> {
        let from_env = |name: &String| std::env::var(name).ok();
        let passed = self.pass_env.iter().filter(|name| is_credential(name)).filter_map(from_env);
        let written = self.env.iter().chain(&self.headers).filter(|(name, _)| is_credential(name));
        let written = written.map(|(_, value)| value.trim_start_matches("Bearer ").to_owned());
        let all = self.bearer_token_env.iter().filter_map(from_env).chain(passed).chain(written);
        // Anything shorter is a placeholder, and would match ordinary text.
        all.filter(|secret| secret.len() >= 8).collect()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout_secs.map_or(USUAL_TIMEOUT, Duration::from_secs)
    }

    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let for_command = self.cwd.is_some()
            || !(self.args.is_empty() && self.env.is_empty() && self.pass_env.is_empty());
        let for_url = !self.headers.is_empty() || self.bearer_token_env.is_some();
        let is_http =
            |url| Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        match (&self.command, &self.url) {
            (None, None) => Err("a server needs a `command` or a `url`"),
            (Some(_), Some(_)) => Err("a server takes a `command` or a `url`, not both"),
            (Some(_), None) if for_url => Err("`headers` and `bearer_token_env` need a `url`"),
            (None, Some(_)) if for_command => {
                Err("`args`, `cwd`, `env` and `pass_env` need a `command`")
            }
            (None, Some(url)) if !is_http(url) => Err("`url` must start with http:// or https://"),
            _ if self.timeout_secs == Some(0) => Err("`timeout_secs` must be at least 1"),
            _ => Ok(()),
        }
    }
}

fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"].iter().any(|end| name.ends_with(end))
}

impl<'de> Deserialize<'de> for ServerConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let config = Self::deserialize(deserializer)?;
        config.check().map_err(de::Error::custom)?;
        Ok(config)
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("ServerConfig");
        shown.field("command", &self.command).field("allow", &self.allow).finish_non_exhaustive()
    }
}
