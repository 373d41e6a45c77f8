//! Derived schemas, in the subset that each provider can enforce.

#![expect(dead_code, reason = "the types are here for their schemas")]

use std::collections::HashMap;

use agent_op::{OutputSchema, Prompt, schema_of};
use schemars::JsonSchema;
use serde_json::Value;

use crate::script::*;
use crate::server::Server;

#[derive(JsonSchema)]
struct Report {
    /// How bad it is.
    severity: u8,
    title: Option<String>,
    causes: Vec<Cause>,
}

#[derive(JsonSchema)]
enum Cause {
    Unknown,
    Wear { years: f32 },
}

#[derive(JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(JsonSchema)]
struct Open {
    counts: HashMap<String, u32>,
}

/// The schema that the server is to enforce, and whether the prompt spells one out.
async fn sent<T: JsonSchema>(model: &str) -> (Value, bool) {
    let output = OutputSchema { name: "reply".into(), schema: schema_of::<T>() };
    let mut body =
        Server::start().await.sent(model, Prompt::from("Go.").with_output_schema(output)).await;
    body.sort_all_objects();
    let places = [
        "/output_config/format/schema",
        "/text/format/schema",
        "/response_format/json_schema/schema",
    ];
    let schema = places.iter().find_map(|place| body.pointer(place)).cloned();
    (schema.unwrap_or_default(), body.to_string().contains("Reply with JSON"))
}

#[tokio::test]
async fn a_struct_is_closed_and_its_bounds_become_words() {
    let (schema, spelled_out) = sent::<Report>(ANTHROPIC).await;
    assert!(spelled_out, "this server only imitates Anthropic");
    assert_eq!(sent::<Report>(RESPONSES).await.0, schema);
    assert_eq!(sent::<Report>("openrouter:m").await.0, schema);
    insta::assert_snapshot!(serde_json::to_string_pretty(&schema).unwrap());
}

#[tokio::test]
async fn a_shape_that_a_server_cannot_enforce_is_asked_for_in_words() {
    for model in [ANTHROPIC, RESPONSES, "openrouter:m", "deepseek:m"] {
        assert_eq!(sent::<Open>(model).await, (Value::Null, true), "{model}");
        assert_eq!(sent::<Vec<String>>(model).await, (Value::Null, true), "{model}");
    }
    assert_eq!(sent::<Tree>(ANTHROPIC).await, (Value::Null, true));
    assert_eq!(sent::<Tree>(RESPONSES).await.0["properties"]["children"]["items"]["$ref"], "#");
}

#[tokio::test]
async fn an_unknown_server_gets_the_schema_as_written_and_in_words() {
    assert_eq!(sent::<Open>(CHAT).await, (schema_of::<Open>(), true));
}
