//! A server's process, which can't outlive this one.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::ServerConfig;

/// What `npx`, `uvx` and `docker` need in order to start a server.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR XDG_RUNTIME_DIR \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE";
/// Inherited too, unless they hold a login.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
const KEPT_LOG: usize = 2000;
/// How long a server gets to finish after its input closes.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it kills the server and its process group.
pub(crate) struct Process {
    _group: Group,
    child: Child,
    log: Arc<Mutex<Vec<u8>>>,
    logging: JoinHandle<()>,
}

impl Process {
    pub(crate) fn start(
        program: &str,
        config: &ServerConfig,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let mut command = Command::new(program);
        command.args(&config.args).env_clear();
        let variable = |name| Some((name, std::env::var(name).ok()?));
        command.envs(INHERITED.split(' ').filter_map(variable));
        command.envs(PROXIES.split(' ').filter_map(variable).filter(|(_, url)| !url.contains('@')));
        for name in &config.pass_env {
            let missing = || format!("`pass_env` names {name}, which is not set");
            command.env(name, std::env::var_os(name).ok_or_else(missing)?);
        }
        if let Some(cwd) = &config.cwd {
            if !cwd.is_dir() {
                return Err(format!("`cwd` names {}, which is not a folder", cwd.display()));
            }
            command.current_dir(cwd);
        }
        command
            .envs(&config.env)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());

        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound if program.contains(' ') => {
                format!("there is no program `{program}`; put its arguments in `args`")
            }
            io::ErrorKind::NotFound => format!("`{program}` is not installed, or not on PATH"),
            _ => format!("can't run `{program}`: {error}"),
        };
        let group = Group::new().map_err(|error| format!("can't run /bin/sh: {error}"))?;
        command.process_group(group.0.id().cast_signed()).kill_on_drop(true);
        let mut child = command.spawn().map_err(failed)?;
        let streams = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (streams, stderr) = streams.ok_or("its streams didn't open")?;
        let log = Arc::default();
        let logging = tokio::spawn(keep_end(stderr, Arc::clone(&log)));
        Ok((Self { _group: group, child, log, logging }, streams))
    }

    /// Ends a server whose input was closed. Says how it exited, and what it last wrote to stderr.
    pub(crate) async fn end(self) -> String {
        let Self { _group: group, mut child, log, logging } = self;
        let exit = timeout(GRACE, child.wait()).await;
        drop(group);
        let _ = child.kill().await;
        let _ = timeout(GRACE, logging).await;

        let log = log.lock();
        let log = String::from_utf8_lossy(&log);
        let exit = exit.ok().and_then(Result::ok).map(|status| format!(" ({status})"));
        let last_words = if log.trim().is_empty() { "" } else { ". It last wrote:\n" };
        format!("{}{last_words}{}", exit.unwrap_or_default(), log.trim())
    }
}

async fn keep_end(mut stderr: ChildStderr, log: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        let mut log = log.lock();
        log.extend(&buffer[..length]);
        if let Some(excess @ 1..) = log.len().checked_sub(KEPT_LOG) {
            // Whole lines go, so that no secret is cut to a part that redaction would miss.
            let line_end = log[excess..].iter().position(|&byte| byte == b'\n');
            let cut = line_end.map_or(log.len(), |end| excess + end + 1);
            log.drain(..cut);
        }
    }
}

/// The leader of a process group, which kills the group when its input closes. The kernel closes
/// that however this process dies.
struct Group(std::process::Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut leader = std::process::Command::new("/bin/sh");
        leader.args(["-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0"]).env_clear();
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        leader.process_group(0).spawn().map(Self)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the input first.
        let _ = self.0.wait();
    }
}
