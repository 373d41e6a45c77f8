//! Replies as Rust values.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Failure, Message, Model, Op, OutputSchema, Prompt, fail, infer, program, schema_of};

/// How many times a model is asked to mend a reply.
const REPAIRS: u32 = 2;

/// Calls a model for a value of type `T`.
///
/// The schema of `T` is sent, but some servers ignore it, so the reply is checked by
/// deserializing it. One that doesn't fit goes back with the error, twice at most, before the
/// program fails with [`Failure::InvalidOutput`]. Hosted providers want `T` to be a struct.
///
/// ```
/// use agent_op::{Op, infer_as};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Triage {
///     urgent: bool,
/// }
///
/// let triage: Op<(), Triage> = infer_as("openai:gpt-5", "The disk is 99% full.");
/// ```
pub fn infer_as<T, S>(model: impl Into<Model>, prompt: impl Into<Prompt>) -> Op<S, T>
where
    T: DeserializeOwned + JsonSchema + Send + 'static,
    S: Send + 'static,
{
    let model = model.into();
    let schema = schema_of::<T>();
    let output = OutputSchema { name: "reply".to_owned(), schema: schema.clone() };
    let mut prompt = prompt.into().with_output_schema(output);
    program(|mut cx| async move {
        let mut repairs = 0;
        loop {
            let reply = match cx.run(infer(&model, &prompt)).await.whole() {
                Ok(reply) => reply,
                Err(error) => return cx.run(fail(error)).await,
            };
            let error = match serde_json::from_str(unfenced(&reply.content)) {
                Ok(value) => return value,
                Err(error) => error,
            };
            if repairs == REPAIRS {
                return cx.run(fail(Failure::InvalidOutput(error.to_string()))).await;
            }
            repairs += 1;
            // Calls would need answers, and none is wanted here.
            if reply.tool_calls.is_empty() {
                prompt.push(reply);
            }
            prompt.push(Message::user(format!(
                "That reply can't be used: {error}. Reply with JSON alone, to this schema: {schema}"
            )));
        }
    })
}

/// The text inside a Markdown code fence, which models add when the server doesn't stop them.
fn unfenced(reply: &str) -> &str {
    let fenced = reply.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(reply, |inner| inner.trim_start_matches(|c: char| c.is_ascii_alphabetic()))
}
