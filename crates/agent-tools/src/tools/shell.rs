//! `shell`: one command line, which can't hang and leaves nothing running.

use std::sync::Arc;
use std::time::Duration;

use agent_op::{Policy, Sink, Tool, ToolError, ToolErrorKind, ToolSpec, schema_of};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::runner::add_note;
use crate::{Command, Place, RunError};

const DESCRIPTION: &str = "Run a bash command in the working folder. Each call is a new shell with \
    no input, and background processes die when it ends.";
const USUAL_SECONDS: u64 = 120;
const MOST_SECONDS: u64 = 3600;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    command: String,
    /// Default 120
    timeout_secs: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Shell {
    place: Arc<Place>,
    spec: ToolSpec,
    /// Whether commands may run even if this machine has no sandbox.
    approved: bool,
}

impl Shell {
    pub(super) fn new(place: Arc<Place>) -> Self {
        let parameters = schema_of::<Args>();
        Self {
            place,
            spec: ToolSpec { name: "shell".into(), description: DESCRIPTION.into(), parameters },
            approved: false,
        }
    }
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn policy(&self) -> Policy {
        // Without the sandbox, only a person can keep a command from writing.
        let unenforced = !self.place.sandbox && !self.place.writable;
        Policy { needs_approval: unenforced, ..Policy::default() }
    }

    fn once_approved(&self) -> Option<Arc<dyn Tool>> {
        Some(Arc::new(Self { approved: true, ..self.clone() }))
    }

    async fn call(&self, args: &Value, progress: &Sink) -> Result<Value, ToolError> {
        let args = Args::deserialize(args).map_err(ToolError::invalid_arguments)?;
        let seconds = args.timeout_secs.filter(|&seconds| seconds > 0);
        let seconds = seconds.unwrap_or(USUAL_SECONDS).min(MOST_SECONDS);
        let command = Command::new(args.command).timeout(Duration::from_secs(seconds));
        let command = Command { approved: self.approved, ..command.progress(progress.clone()) };
        let mut output = self.place.run(command).await.map_err(|error| match error {
            RunError::NeedsApproval(_) => ToolError::new(ToolErrorKind::NeedsApproval, error),
            RunError::Io(_) => ToolError::failed(error),
        })?;
        match output.code {
            Some(0) if output.text.is_empty() => add_note(&mut output.text, "no output"),
            Some(0) => {}
            Some(code) => add_note(&mut output.text, &format!("exit code {code}")),
            None => {
                let note = format!(
                    "timed out after {seconds} s and was killed; timeout_secs allows longer"
                );
                add_note(&mut output.text, &note);
            }
        }
        Ok(output.text.into())
    }
}
