//! A server's tool, described so that every provider accepts it.

use agent_op::ToolSpec;
use rmcp::model::{JsonObject, Tool};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

const LONGEST_NAME: usize = 64;

pub(crate) fn of(server: &str, tool: &Tool) -> ToolSpec {
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
    ToolSpec {
        name: name(server, &tool.name).into(),
        description: description.to_owned(),
        parameters: parameters(JsonObject::clone(&tool.input_schema)),
    }
}

/// `server__tool`. If that had to be changed, or could be split in another place, it ends in a hash
/// of the two. It depends on nothing else, so it is the same when a run resumes.
fn name(server: &str, tool: &str) -> String {
    let joined = format!("{server}__{tool}");
    let mut name = joined.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "mcp_");
    }
    if name != joined || name.len() > LONGEST_NAME || name.find("__") != Some(server.len()) {
        let hash = format!("_{:08x}", xxh3_64(format!("{server}\0{tool}").as_bytes()) as u32);
        name.truncate(LONGEST_NAME - hash.len());
        name.push_str(&hash);
    }
    name
}

/// Providers want a plain object at the top. The server still checks what this loosens.
fn parameters(mut schema: JsonObject) -> Value {
    let properties_of = |schema: &JsonObject| schema.get("properties")?.as_object().cloned();
    let mut properties = properties_of(&schema).unwrap_or_default();
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = schema.remove(keyword) else { continue };
        let branches = branches.iter().filter_map(Value::as_object);
        for (name, property) in branches.filter_map(properties_of).flatten() {
            properties.entry(name).or_insert(property);
        }
    }
    schema.remove("$schema");
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    schema.into()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn names_are_distinct_and_suit_every_provider() {
        let long = "x".repeat(70);
        let parts = ["a", "b", "a_", "_b", "a__b", "b__a", "a.b", "a b", "é", "ü", "1", "", &long];
        let mut seen = HashSet::new();
        for (server, tool) in parts.iter().flat_map(|server| parts.map(|tool| (server, tool))) {
            let name = name(server, tool);
            assert!(name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphabetic()));
            assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{name}");
            assert!(seen.insert(name), "{server} {tool}");
        }
        assert_eq!(name("my-files", "read_file"), "my-files__read_file");
    }

    #[test]
    fn alternatives_at_the_top_of_a_schema_become_optional_properties() {
        let Value::Object(schema) = json!({"$schema": "x", "oneOf": [
            {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
            {"properties": {"name": {"type": "string"}}, "required": ["name"]},
        ]}) else {
            unreachable!()
        };
        let properties = json!({"id": {"type": "integer"}, "name": {"type": "string"}});
        assert_eq!(parameters(schema), json!({"type": "object", "properties": properties}));
    }
}
