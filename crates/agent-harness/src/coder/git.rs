//! Runs `git`: with no hooks, no background work, and no variable that could redirect it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use agent_tools::Secrets;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::disk::Lock;
use super::error::{Error, Result};

const SETTINGS: &str = "core.hooksPath=/dev/null core.fsmonitor= gc.auto=0 maintenance.auto=false";

/// These say who the user is and where their settings are, not which repository to work on.
const INHERITED: &str = "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL \
    GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM GIT_CEILING_DIRECTORIES GIT_EXEC_PATH";

/// Where git runs, and with what.
#[derive(Clone, Debug)]
pub(super) struct Git {
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    lock: Option<Lock>,
}

impl Git {
    /// In the user's repository, with their settings. Reading it doesn't refresh its index.
    pub(super) fn user(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), variables: Vec::new(), lock: None }
            .with("GIT_OPTIONAL_LOCKS", "0")
            .with("LC_ALL", "C")
    }

    /// In a git directory of Coder's own, with no settings but its own.
    pub(super) fn private(git_dir: &Path) -> Self {
        Self::user(git_dir)
            .with("GIT_DIR", git_dir)
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub(super) fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub(super) fn on_files(self, root: &Path) -> Self {
        Self { folder: root.to_owned(), ..self.with("GIT_WORK_TREE", root) }
    }

    /// Also reads the objects in another repository's folder.
    pub(super) fn borrowing(self, objects: &Path) -> Self {
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(objects))
    }

    /// Makes each command hold `lock`, which is its standard error. So if this process is killed,
    /// whoever resumes waits for the git that it left running. Run one command at a time.
    pub(super) fn holding(self, lock: &Lock) -> Self {
        Self { lock: Some(lock.clone()), ..self }
    }

    /// A command that begins with `words`, split at spaces.
    pub(super) fn call(&self, words: &'static str) -> Call {
        let mut command = program("git");
        command.envs(self.variables.iter().cloned()).arg("-C").arg(&self.folder);
        command.args(SETTINGS.split(' ').flat_map(|setting| ["-c", setting]));
        command.args(words.split(' '));
        Call { command, words, input: Vec::new(), lock: self.lock.clone(), may_prompt: false }
    }
}

/// A program that inherits no credential, and nothing that could redirect git.
pub(super) fn program(name: &str) -> Command {
    let (mut command, secrets) = (Command::new(name), Secrets::from_env());
    for (name, value) in std::env::vars_os() {
        let is_inherited = INHERITED.split(' ').any(|inherited| name == inherited);
        let is_secret = value.to_str().is_some_and(|value| secrets.redact(value) != value);
        if is_secret || (name.as_bytes().starts_with(b"GIT_") && !is_inherited) {
            command.env_remove(name);
        }
    }
    command.kill_on_drop(true);
    command
}

#[must_use]
pub(super) struct Call {
    command: Command,
    words: &'static str,
    input: Vec<u8>,
    lock: Option<Lock>,
    may_prompt: bool,
}

impl Call {
    pub(super) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(super) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Gives paths as the input, in the form that `-z` asks for.
    pub(super) fn input_paths(self, paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut input = Vec::new();
        for path in paths {
            input.extend(path.as_ref().as_bytes());
            input.push(0);
        }
        self.input(input)
    }

    /// Lets the command use the terminal, at the price of sharing its Ctrl-C.
    pub(super) fn may_prompt(self) -> Self {
        Self { may_prompt: true, ..self }
    }

    pub(super) async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    pub(super) async fn bytes(self) -> Result<Vec<u8>> {
        self.finish(&[0]).await.map(|output| output.stdout)
    }

    /// The output, less its last line break.
    pub(super) async fn text(self) -> Result<String> {
        self.bytes().await.map(|bytes| line(&bytes))
    }

    /// The output of `-z`.
    pub(super) async fn paths(self) -> Result<Vec<PathBuf>> {
        self.bytes().await.map(|bytes| fields(&bytes).map(path).collect())
    }

    /// For commands that exit with 1 to say "no" or "none".
    pub(super) async fn answer(self) -> Result<Option<String>> {
        let output = self.finish(&[0, 1]).await?;
        Ok(output.status.success().then(|| line(&output.stdout)))
    }

    /// For `check-ignore -z --stdin`: those of `paths` that are ignored.
    pub(super) async fn ignored(self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        // Without the dot, a name that begins with a colon would be read as a pattern.
        let call = self.input_paths(paths.iter().map(|path| Path::new(".").join(path)));
        let output = call.finish(&[0, 1]).await?.stdout;
        Ok(fields(&output).map(|field| path(field.strip_prefix(b"./").unwrap_or(field))).collect())
    }

    async fn finish(mut self, expected: &[i32]) -> Result<Output> {
        let output = self.output().await.map_err(Error::NoGit)?;
        if output.status.code().is_some_and(|code| expected.contains(&code)) {
            return Ok(output);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let message = match said.trim() {
            "" => output.status.to_string(),
            said => said.strip_prefix("fatal: ").unwrap_or(said).to_owned(),
        };
        Err(Error::Git { command: self.words.to_owned(), message })
    }

    async fn output(&mut self) -> io::Result<Output> {
        let stderr = match &self.lock {
            Some(lock) => lock.file().set_len(0).and_then(|()| lock.file().try_clone())?.into(),
            None => Stdio::piped(),
        };
        if !self.may_prompt {
            // Ctrl-C is for the run to handle. A git that died of it would fail the run.
            self.command.process_group(0);
        }
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        let mut child = command.spawn()?;
        let (stdin, input) = (child.stdin.take(), &self.input);
        // A git that stops reading says why in its own way.
        let feed = async move { stdin?.write_all(input).await.ok() };
        let mut output = tokio::join!(feed, child.wait_with_output()).1?;
        if let Some(mut file) = self.lock.as_ref().map(Lock::file) {
            file.rewind()?;
            file.read_to_end(&mut output.stderr)?;
        }
        Ok(output)
    }
}

/// The parts of output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// A path as git reads it in a list of alternates, where a colon would otherwise end it.
fn quoted(path: &Path) -> OsString {
    let mut text = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        text.extend(b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    }
    text.push(b'"');
    OsString::from_vec(text)
}
