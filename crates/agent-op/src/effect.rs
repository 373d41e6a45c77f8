//! IO that belongs to the program itself, not to a model's toolbox.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Effect, Failure, Op, Policy, Sink, Tool, ToolError, ToolRequest, ToolSpec, call_tool, fail,
    pure,
};

/// Runs `action` as a one-off tool, whose result is journaled but is not in the trace.
///
/// A resumed or replayed run gets the recorded result, and `action` isn't called. It is called
/// again only if it was interrupted and `policy` says that it is safe to repeat.
///
/// The result always passes through JSON, so that a new run and a resumed one see the same. There,
/// `Some(())`, infinity and NaN are all `null`.
///
/// ```
/// use agent_op::{Effect, Op, effect};
///
/// let pid: Op<(), u32> =
///     effect("process id", Effect::ReadOnly, |_progress| async { Ok(std::process::id()) });
/// ```
pub fn effect<S, T, F>(
    name: &str,
    policy: impl Into<Policy>,
    action: impl Fn(Sink) -> F + Send + Sync + 'static,
) -> Op<S, T>
where
    T: Serialize + DeserializeOwned + Send + 'static,
    F: Future<Output = Result<T, ToolError>> + Send,
{
    let spec = ToolSpec { name: name.into(), description: String::new(), parameters: Value::Null };
    let name = Arc::clone(&spec.name);
    let action = Arc::new(Action { spec, policy: policy.into(), action });
    let request = ToolRequest { traced: false, ..ToolRequest::to(action, Value::Null) };
    call_tool(request).and_then(move |value| match T::deserialize(&*value) {
        Ok(value) => pure(value),
        Err(error) => fail(Failure::Tool {
            name,
            error: ToolError::failed(format!("its result can't be read back from JSON: {error}")),
        }),
    })
}

/// Gives `value` in a new run, and the value recorded at this point in a resumed one.
///
/// Pin prompts and settings, so that rewording them doesn't strand the runs in a journal.
pub fn pinned<S, T>(name: &str, value: T) -> Op<S, T>
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    effect(name, Effect::ReadOnly, move |_| std::future::ready(Ok(value.clone())))
}

struct Action<A> {
    spec: ToolSpec,
    policy: Policy,
    action: A,
}

#[async_trait]
impl<A, F, T> Tool for Action<A>
where
    A: Fn(Sink) -> F + Send + Sync,
    F: Future<Output = Result<T, ToolError>> + Send,
    T: Serialize,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    async fn call(&self, _: &Value, progress: &Sink) -> Result<Value, ToolError> {
        serde_json::to_value((self.action)(progress.clone()).await?).map_err(ToolError::failed)
    }
}
