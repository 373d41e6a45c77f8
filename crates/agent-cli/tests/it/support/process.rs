//! Running the binary.

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Model, Repo};

/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A command that hasn't been started.
pub(crate) struct Belay(pub(crate) Command);

impl Belay {
    pub(crate) fn args(mut self, args: &[&str]) -> Self {
        self.0.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Starts in `repo`.
    pub(crate) fn at(mut self, repo: &Repo) -> Self {
        self.0.current_dir(&repo.path);
        self
    }

    /// Adds `--model chat:scripted` and its `--base-url`.
    pub(crate) fn model(self, model: &Model) -> Self {
        self.args(&["--model", "chat:scripted", "--base-url", &model.url])
    }

    /// The same command, started by `wrapper`: a program and its arguments.
    pub(crate) fn under(self, wrapper: &[&str]) -> Self {
        let (inner, mut outer) = (self.0, Command::new(wrapper[0]));
        outer.args(&wrapper[1..]).arg(inner.get_program()).args(inner.get_args());
        outer.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        outer.current_dir(inner.get_current_dir().unwrap());
        Self(outer)
    }

    pub(crate) fn run(self) -> Finished {
        self.spawn().finish()
    }

    pub(crate) fn spawn(mut self) -> Running {
        let command = self.0.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = Tap::new(child.stdout.take().unwrap());
        Running { stdout, stderr: Tap::new(child.stderr.take().unwrap()), child }
    }
}

/// A process, which is killed if this is dropped.
pub(crate) struct Running {
    child: Child,
    stdout: Tap,
    stderr: Tap,
}

impl Running {
    /// Waits for `text` on stderr, after whatever was last waited for.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        self.stderr.wait_for(text);
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Kills it with SIGKILL.
    pub(crate) fn crash(self) {
        drop(self);
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Finished {
        let (stderr, stdout) = (self.stderr.all(), self.stdout.all());
        Finished { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub(crate) struct Finished {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no {text:?} in:\n{stdout}\n{stderr}"
        );
        self
    }

    /// All of stdout, as JSON.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    /// Asserts the JSON result's status and the exit code that goes with it, and gives the result.
    #[track_caller]
    pub(crate) fn ends(self, status: &str) -> Value {
        let result = self.json();
        assert_eq!(result["status"], status, "{}", self.stderr);
        self.exits(match status {
            "committed" | "no_change" | "answered" => 0,
            "failed" => 1,
            "exhausted" | "waiting" => 3,
            "needs_review" => 4,
            _ => 130,
        });
        result
    }
}

/// Collects a stream in the background.
pub(crate) struct Tap {
    pieces: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
    /// Where the text that was last waited for ends.
    seen: usize,
}

impl Tap {
    pub(crate) fn new(mut stream: impl Read + Send + 'static) -> Self {
        let (sender, pieces) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = stream.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { pieces, bytes: Vec::new(), seen: 0 }
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        loop {
            let mut unseen = self.bytes[self.seen..].windows(text.len());
            if let Some(start) = unseen.position(|window| window == text.as_bytes()) {
                return self.seen += start + text.len();
            }
            assert!(self.more(), "no {text:?} in:\n{}", String::from_utf8_lossy(&self.bytes));
        }
    }

    /// Waits for the stream's end.
    #[track_caller]
    pub(crate) fn all(&mut self) -> String {
        while self.more() {}
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    #[track_caller]
    fn more(&mut self) -> bool {
        let piece = self.pieces.recv_timeout(PATIENCE);
        let so_far = String::from_utf8_lossy(&self.bytes);
        assert_ne!(piece, Err(RecvTimeoutError::Timeout), "it hangs after:\n{so_far}");
        piece.map(|piece| self.bytes.extend(piece)).is_ok()
    }
}
