//! Runs one command: starts it, feeds it, collects its output and ends it.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;
use tokio::time::timeout;

use crate::capture::Capture;
use crate::layout::Layout;
use crate::process::{self, Lifeline};
use crate::sandbox::{self, Sandbox};
use crate::{Command, Output, Place, RunError, environment};

/// How long a process that couldn't be killed may hold the output open.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// Why this machine gives no sandbox, and what would change that.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no sandbox here: {0}")]
pub struct Unavailable(pub(crate) String);

pub(crate) async fn run(place: &Place, mut command: Command) -> Result<Output, RunError> {
    let limit = command.limit.unwrap_or(place.output_limit);
    let mut text = Capture::new(&place.secrets, &command.progress, limit);
    let mut stdout = Capture::new(&place.secrets, &command.progress, limit);
    let patience = command.timeout.unwrap_or(Duration::MAX);
    let input = command.stdin.as_mut().map(std::mem::take).unwrap_or_default();

    let (lifeline, far_end) = Lifeline::new()?;
    let place = place.clone();
    let starting = tokio::task::spawn_blocking(move || start(&place, &command, far_end));
    let Started { mut child, text_pipe, stdout_pipe, sandbox } =
        starting.await.map_err(io::Error::other)??;

    let stdin = child.stdin.take();
    let streams = async {
        let feed = async { stdin?.write_all(&input).await.ok() };
        tokio::join!(feed, text.read(text_pipe), stdout.read(stdout_pipe));
    };
    let status = {
        let mut streams = std::pin::pin!(streams);
        let mut drained = false;
        let exit = async {
            tokio::select! {
                status = child.wait() => status,
                () = &mut streams => {
                    drained = true;
                    child.wait().await
                }
            }
        };
        let status = timeout(patience, exit).await.ok().transpose()?;
        drop(lifeline);
        if !drained {
            let _ = timeout(LAST_OUTPUT, streams).await;
        }
        status
    };

    let code = status.and_then(|status| status.code().or(status.signal().map(|n| 128 + n)));
    let mut text = text.finish();
    if let Some(note) = sandbox.and_then(|sandbox| sandbox.explain(&text, code == Some(0))) {
        add_note(&mut text, &note);
    }
    Ok(Output { code, text, stdout: stdout.finish() })
}

/// Adds a bracketed line of our own to a command's output.
pub(crate) fn add_note(text: &mut String, note: &str) {
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    text.extend([separator, "[", note, "]"]);
}

struct Started {
    child: Child,
    text_pipe: Receiver,
    stdout_pipe: Receiver,
    sandbox: Option<Sandbox>,
}

fn start(place: &Place, command: &Command, lifeline: OwnedFd) -> Result<Started, RunError> {
    let layout = Layout::of(place)?;
    if !layout.workdir.is_dir() {
        let workdir = layout.workdir.display();
        let message =
            format!("the working folder {workdir} is missing; write a file in it to make it");
        return Err(io::Error::other(message).into());
    }
    let mut variables = environment::inherited(place, command);
    let program = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let mut shell = std::process::Command::new(program);
    shell.arg("-c").arg(&command.line).current_dir(&layout.workdir);

    let sandbox = match (place.sandbox && !command.trusted).then(sandbox::probe) {
        Some(Ok(_)) => Some(Sandbox::new(place, command, layout, &mut variables)?),
        Some(Err(why)) if !command.approved => return Err(RunError::NeedsApproval(why)),
        Some(Err(_)) | None => None,
    };
    shell.env_clear().envs(variables).envs(place.env.iter().chain(&command.env).cloned());

    let (mut text_pipe, text_end) = io::pipe()?;
    let (stdout_pipe, stdout_end) = io::pipe()?;
    shell.stdin(if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
    shell.stdout(if command.separate_stdout { stdout_end } else { text_end.try_clone()? });
    shell.stderr(text_end);
    process::keep(&mut shell, lifeline, sandbox.as_ref().map(Sandbox::jail).transpose()?);

    let spawned = tokio::process::Command::from(shell).spawn();
    let child = spawned.map_err(|error| with_failed_step(error, &mut text_pipe))?;
    let text_pipe = Receiver::from_owned_fd(text_pipe.into())?;
    let stdout_pipe = Receiver::from_owned_fd(stdout_pipe.into())?;
    Ok(Started { child, text_pipe, stdout_pipe, sandbox })
}

/// Only an error's number crosses from a child that failed to start. It prints the rest.
pub(crate) fn with_failed_step(error: io::Error, stderr: &mut impl Read) -> io::Error {
    let mut step = String::new();
    let _ = stderr.read_to_string(&mut step);
    if error.kind() == io::ErrorKind::ArgumentListTooLong {
        step.push_str("the command line or a variable is too long (put long text in a file): ");
    }
    io::Error::new(error.kind(), format!("{step}{error}"))
}
