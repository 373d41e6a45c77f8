//! Tools made from Rust functions.

use std::marker::PhantomData;

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Policy, Sink, Tool, ToolError, ToolSpec};

/// Makes a tool from an `async` function. Its schema is derived from the argument's type, whose
/// doc comments become the descriptions that a model reads.
///
/// The tool counts as unsafe to repeat until [`TypedTool::with_policy`] says otherwise.
///
/// ```
/// use agent_op::{Effect, Tool, typed_tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Count {
///     /// The text whose words are counted.
///     text: String,
/// }
///
/// let count = typed_tool("count", "Count words.", |args: Count| async move {
///     Ok(args.text.split_whitespace().count())
/// })
/// .with_policy(Effect::ReadOnly);
/// assert_eq!(count.spec().parameters["required"][0], "text");
/// ```
pub fn typed_tool<Args, F, Fut, Out>(name: &str, description: &str, run: F) -> TypedTool<Args, F>
where
    Args: DeserializeOwned + JsonSchema,
    F: Fn(Args) -> Fut + Send + Sync,
    Fut: Future<Output = Result<Out, ToolError>> + Send,
    Out: Serialize,
{
    let parameters = schema_of::<Args>();
    let spec = ToolSpec { name: name.into(), description: description.into(), parameters };
    TypedTool { spec, policy: Policy::default(), run, args: PhantomData }
}

/// The JSON Schema of `T` as models are sent it: inlined where it can be, with no metadata.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    if schema.get("type").is_some_and(|kind| kind == "object") {
        // OpenAI refuses an object schema without it.
        schema.ensure_object().entry("properties").or_insert_with(|| serde_json::json!({}));
    }
    schema.to_value()
}

/// A tool made by [`typed_tool`].
pub struct TypedTool<Args, F> {
    spec: ToolSpec,
    policy: Policy,
    run: F,
    args: PhantomData<fn(Args)>,
}

impl<Args, F> TypedTool<Args, F> {
    /// Says how the tool may be run. An [`Effect`](crate::Effect) alone will do.
    pub fn with_policy(self, policy: impl Into<Policy>) -> Self {
        Self { policy: policy.into(), ..self }
    }
}

#[async_trait]
impl<Args, F, Fut, Out> Tool for TypedTool<Args, F>
where
    Args: DeserializeOwned,
    F: Fn(Args) -> Fut + Send + Sync,
    Fut: Future<Output = Result<Out, ToolError>> + Send,
    Out: Serialize,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    async fn call(&self, args: &Value, _: &Sink) -> Result<Value, ToolError> {
        let call = (self.run)(Args::deserialize(args).map_err(ToolError::invalid_arguments)?);
        serde_json::to_value(call.await?).map_err(ToolError::failed)
    }
}
