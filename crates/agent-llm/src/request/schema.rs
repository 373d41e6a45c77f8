//! JSON Schemas in the subsets that providers accept.

use agent_op::{Prompt, ToolSpec};
use serde_json::{Map, Value, json};

/// The formats that both Anthropic and OpenAI enforce. Others, such as `uint32`, are refused.
const FORMATS: &[&str] =
    &["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"];
/// Keywords that say nothing about which values fit.
const ANNOTATIONS: &[&str] = &["$comment", "$id", "$schema", "default", "format", "title"];
/// Keywords that can't be left out without changing the shape of what fits.
const INEXPRESSIBLE: &[&str] = &["allOf", "if", "not", "patternProperties", "prefixItems"];

/// What one provider's constrained decoding can take.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Levels of objects and arrays.
    depth: usize,
    /// Values that may have one of several types.
    unions: usize,
    recursion: bool,
}

pub(crate) const ANTHROPIC: Rules = Rules { depth: 32, unions: 16, recursion: false };
pub(crate) const OPENAI: Rules = Rules { depth: 10, unions: usize::MAX, recursion: true };

/// A tool's parameters, with what servers insist on even when there are none.
pub(crate) fn parameters(tool: &ToolSpec) -> Value {
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    schema.retain(|keyword, _| keyword != "$schema");
    schema.entry("type").or_insert(json!("object"));
    schema.entry("properties").or_insert(json!({}));
    schema.into()
}

/// The system prompt. Unless the server is known to enforce the output schema, it asks for it.
pub(crate) fn system(prompt: &Prompt, enforced: bool) -> Option<String> {
    let own = Some(prompt.system().to_owned()).filter(|text| !text.trim().is_empty());
    let Some(output) = prompt.output_schema().filter(|_| !enforced) else { return own };
    let own = own.map(|text| text + "\n\n").unwrap_or_default();
    Some(format!("{own}Reply with JSON alone, to this schema: {}", output.schema))
}

/// The output schema with every object closed and every property required, or `None` if it can't
/// be put so. Bounds move into descriptions; the reader of the reply checks them.
pub(crate) fn strict(prompt: &Prompt, rules: Rules) -> Option<Value> {
    let root = &prompt.output_schema()?.schema;
    if root["type"] != "object" || root.get("anyOf").or(root.get("oneOf")).is_some() {
        return None;
    }
    let mut closer = Closer { root, rules, unions: 0, path: vec!["#"], definitions: Map::new() };
    let mut schema = closer.close(root, 0)?;
    if !closer.definitions.is_empty() {
        schema["$defs"] = closer.definitions.into();
    }
    (closer.unions <= rules.unions).then_some(schema)
}

struct Closer<'a> {
    root: &'a Value,
    rules: Rules,
    unions: usize,
    /// The references being followed.
    path: Vec<&'a str>,
    definitions: Map<String, Value>,
}

impl<'a> Closer<'a> {
    fn close(&mut self, schema: &'a Value, depth: usize) -> Option<Value> {
        let source = schema.as_object().filter(|_| depth <= self.rules.depth)?;
        if let Some(reference) = source.get("$ref") {
            return self.follow(reference.as_str()?, depth).filter(|_| !has(source, "properties"));
        }
        let mut closed = Map::new();
        let mut notes: Vec<_> =
            schema["description"].as_str().map(str::to_owned).into_iter().collect();
        for (keyword, value) in source {
            let (keyword, value) = match keyword.as_str() {
                "type" | "enum" | "const" => (keyword.as_str(), value.clone()),
                "format" if FORMATS.iter().any(|format| value == format) => {
                    ("format", value.clone())
                }
                "items" => ("items", self.close(value, depth + 1)?),
                "anyOf" | "oneOf" => {
                    let choices = value.as_array()?.iter().map(|it| self.close(it, depth));
                    ("anyOf", choices.collect::<Option<_>>()?)
                }
                "properties" => {
                    let properties = value.as_object()?.iter();
                    let close =
                        |(name, it): (&String, _)| Some((name.clone(), self.close(it, depth + 1)?));
                    ("properties", properties.map(close).collect::<Option<Map<_, _>>>()?.into())
                }
                "additionalProperties" if value != false => return None,
                "$defs" | "additionalProperties" | "description" | "required" => continue,
                other if INEXPRESSIBLE.contains(&other) => return None,
                other if ANNOTATIONS.contains(&other) => continue,
                other => {
                    notes.push(format!("({other}: {value})"));
                    continue;
                }
            };
            closed.insert(keyword.to_owned(), value);
        }
        if !notes.is_empty() {
            closed.insert("description".to_owned(), notes.join(" ").into());
        }
        self.unions += usize::from(has(&closed, "anyOf") || schema["type"].is_array());
        shut(closed)
    }

    /// A reference may have nothing beside it.
    fn follow(&mut self, reference: &'a str, depth: usize) -> Option<Value> {
        if self.path.contains(&reference) {
            return self.rules.recursion.then(|| json!({ "$ref": reference }));
        }
        let name = reference.strip_prefix("#/$defs/")?;
        if !has(&self.definitions, name) {
            self.path.push(reference);
            let definition = self.close(self.root["$defs"].get(name)?, depth)?;
            self.path.pop();
            self.definitions.insert(name.to_owned(), definition);
        }
        Some(json!({ "$ref": reference }))
    }
}

/// Closes an object. `None` if the schema leaves a value, or an object's or array's contents, open.
fn shut(mut schema: Map<String, Value>) -> Option<Value> {
    let Some(types) = schema.get("type") else {
        return has(&schema, "anyOf").then(|| schema.into());
    };
    let is =
        |name: &str| types == name || types.as_array().is_some_and(|it| it.contains(&name.into()));
    if is("array") && !has(&schema, "items") || is("object") && has(&schema, "anyOf") {
        return None;
    }
    if is("object") {
        let required = schema.get("properties")?.as_object()?.keys().cloned().collect();
        schema.insert("required".to_owned(), required);
        schema.insert("additionalProperties".to_owned(), false.into());
    }
    Some(schema.into())
}

fn has(schema: &Map<String, Value>, keyword: &str) -> bool {
    schema.contains_key(keyword)
}
