use std::sync::Arc;
use std::time::Duration;

use agent_interp::Interpreter;
use agent_interp::testing::ScriptedModel;
use agent_op::{
    Effect, Event, Message, ModelRequest, Op, Policy, Response, Sink, Tool, ToolError, ToolSpec,
    Toolbox, emit, tool,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn last_words(request: &ModelRequest) -> &str {
    match request.prompt.last() {
        Some(Message::User { text, .. }) => text,
        _ => "",
    }
}

/// A model that takes a second to repeat what it was told.
pub(crate) fn parrot() -> ScriptedModel {
    ScriptedModel::from_fn(|request| Ok(Response::says(last_words(request)))).with_latency(SECOND)
}

pub(crate) fn note<S>(text: impl ToString) -> Op<S, ()> {
    emit(Event::Note(text.to_string()))
}

/// Calls the [`Worker`] with a job that takes this many seconds.
pub(crate) fn work<S>(job: &str, seconds: u64) -> Op<S, Value> {
    tool("work", json!([job, seconds]))
}

/// A tool that logs when each job starts, and when it finishes or is dropped.
#[derive(Clone)]
pub(crate) struct Worker {
    spec: ToolSpec,
    policy: Policy,
    log: Arc<Mutex<Vec<String>>>,
}

impl Worker {
    pub(crate) fn new() -> Self {
        Self::with_policy(Effect::Unrepeatable.into())
    }

    pub(crate) fn with_policy(policy: Policy) -> Self {
        let spec =
            ToolSpec { name: "work".into(), description: String::new(), parameters: json!({}) };
        Self { spec, policy, log: Arc::default() }
    }

    /// A parallel interpreter with this tool and the [`parrot`].
    pub(crate) fn interpreter(&self) -> Interpreter {
        Interpreter::parallel(parrot()).with_tools(Toolbox::new().with(self.clone()))
    }

    pub(crate) fn log(&self) -> Vec<String> {
        self.log.lock().clone()
    }
}

#[async_trait]
impl Tool for Worker {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    async fn call(&self, args: &Value, progress: &Sink) -> Result<Value, ToolError> {
        struct LogsOnDrop<'a>(&'a Worker, String);
        impl Drop for LogsOnDrop<'_> {
            fn drop(&mut self) {
                self.0.log.lock().push(self.1.clone());
            }
        }

        let (job, seconds): (String, u32) =
            serde_json::from_value(args.clone()).map_err(ToolError::invalid_arguments)?;
        self.log.lock().push(format!("start {job}"));
        let mut end = LogsOnDrop(self, format!("drop {job}"));
        progress.write("so far, so good");
        tokio::time::sleep(SECOND * seconds).await;
        assert_ne!(job, "explode", "the tool exploded");
        end.1 = format!("finish {job}");
        Ok(job.into())
    }
}
