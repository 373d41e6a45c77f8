//! A server's tool as a [`Tool`]: its policy, and its results as text.

use std::sync::Arc;

use agent_op::{Effect, Policy, Sink, Tool, ToolError, ToolErrorKind, ToolSpec};
use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::server::Server;
use crate::{ServerConfig, spec};

pub(crate) type Redact = Arc<dyn Fn(&str) -> String + Send + Sync>;

pub(crate) struct McpTool {
    server: Arc<Server>,
    /// The server's name for it.
    name: String,
    spec: ToolSpec,
    policy: Policy,
    redact: Redact,
    limit: usize,
}

impl McpTool {
    pub(crate) fn new(
        server: &Arc<Server>,
        tool: &rmcp::model::Tool,
        redact: &Redact,
        limit: usize,
    ) -> Self {
        let read_only =
            tool.annotations.as_ref().and_then(|hints| hints.read_only_hint) == Some(true);
        let allowed = server.config.allow.iter().any(|name| name == "*" || *name == tool.name);
        let effect = if read_only { Effect::ReadOnly } else { Effect::Unrepeatable };
        Self {
            server: Arc::clone(server),
            name: tool.name.to_string(),
            spec: spec::of(&server.name, tool),
            policy: Policy { needs_approval: !read_only && !allowed, ..effect.into() },
            redact: Arc::clone(redact),
            limit,
        }
    }

    async fn outcome(&self, args: &Value) -> Result<String, ToolError> {
        let arguments = serde_json::from_value::<Option<_>>(args.clone())
            .map_err(ToolError::invalid_arguments)?;
        let call = CallToolRequestParams::new(self.name.clone())
            .with_arguments(arguments.unwrap_or_default());
        match self.server.call(call).await {
            Ok(result) if result.is_error == Some(true) => Err(ToolError::failed(text_of(result))),
            Ok(result) => Ok(text_of(result)),
            Err(error) if error.kind != ToolErrorKind::OutcomeUnknown => Err(error),
            Err(error) if self.policy.effect == Effect::ReadOnly => Err(ToolError::failed(error)),
            Err(error) => Err(ToolError::new(
                error.kind,
                format!("{error}\nThe call may or may not have taken effect."),
            )),
        }
    }

    fn presentable(&self, text: &str) -> String {
        let text = (self.redact)(&without_secrets(text, &self.server.config));
        match text.split_at(text.floor_char_boundary(self.limit)) {
            (_, "") => text,
            (kept, rest) => format!("{kept}\n[... {} more bytes; ask for less]", rest.len()),
        }
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    async fn call(&self, args: &Value, _: &Sink) -> Result<Value, ToolError> {
        match self.outcome(args).await {
            Ok(text) => Ok(self.presentable(&text).into()),
            Err(error) => Err(ToolError::new(error.kind, self.presentable(&error.message))),
        }
    }
}

pub(crate) fn without_secrets(text: &str, config: &ServerConfig) -> String {
    config.secrets().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
}

fn text_of(result: CallToolResult) -> String {
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    // Where there are both, the text is meant to say the same.
    let structured = result.structured_content.filter(|_| !has_text).map(|value| value.to_string());
    let parts: Vec<_> =
        structured.into_iter().chain(result.content.into_iter().map(block_text)).collect();
    if parts.is_empty() { "[no output]".into() } else { parts.join("\n") }
}

fn block_text(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text,
        ContentBlock::Image(image) => format!("[{}, not shown]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[{}, not shown]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, .. } => format!("[{uri}, not shown]"),
            _ => "[a resource, not shown]".into(),
        },
        _ => "[content of an unknown kind, not shown]".into(),
    }
}
