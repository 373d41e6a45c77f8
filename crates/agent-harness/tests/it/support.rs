use std::fmt::Write;
use std::time::Duration;

use agent_op::{Effect, Message, Policy, Prompt, Tool, Toolbox, typed_tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Text {
    text: String,
}

/// A tool that takes a virtual second to give back its `text`.
pub(crate) fn echo(name: &str, policy: impl Into<Policy>) -> impl Tool + 'static {
    let run = async |Text { text }| {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(text)
    };
    typed_tool(name, "Echo.", run).with_policy(policy)
}

/// `read`, which is read-only, and `write`, which is unsafe to repeat.
pub(crate) fn tools() -> Toolbox {
    Toolbox::new().with(echo("read", Effect::ReadOnly)).with(echo("write", Effect::Unrepeatable))
}

pub(crate) fn call<'a>(name: &'a str, text: &str) -> (&'a str, serde_json::Value) {
    (name, serde_json::json!({ "text": text }))
}

/// The prompt's messages, a line each.
pub(crate) fn transcript(prompt: &Prompt) -> String {
    let mut lines = String::new();
    for message in prompt.messages() {
        let _ = match message {
            Message::User { text, .. } => writeln!(lines, "user: {text}"),
            Message::Assistant(reply) => {
                let calls = reply.tool_calls.iter().map(|c| format!("{}{}", c.name, c.arguments));
                writeln!(lines, "model: {}{}", reply.content, Vec::from_iter(calls).join(", "))
            }
            Message::Tool(result) if result.is_error => writeln!(lines, "error: {}", result.text()),
            Message::Tool(result) => writeln!(lines, "result: {}", result.text()),
        };
    }
    lines
}
