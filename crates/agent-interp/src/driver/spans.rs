//! `tracing` spans, named and filled by OpenTelemetry's GenAI conventions.
//!
//! They hold no prompts, replies, arguments or results.

use agent_op::{ModelError, ModelRequest, Response, ToolError, ToolRequest};
use serde_json::Value;
use tracing::field::{Empty, debug};
use tracing::{Span, info_span};

use crate::{Outcome, Report};

pub(super) fn run() -> Span {
    info_span!(
        "invoke_agent",
        gen_ai.operation.name = "invoke_agent",
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        belay.cost_usd = Empty,
        belay.outcome = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn record_end<A, S>(span: &Span, report: &Report<A, S>) {
    record_tokens(span, report.spend.input_tokens, report.spend.output_tokens);
    span.record("belay.cost_usd", report.spend.cost.as_f64());
    let (outcome, failed) = match report.outcome {
        Outcome::Done(_) => ("done", false),
        Outcome::Cancelled => ("cancelled", false),
        Outcome::Suspended(_) => ("suspended", false),
        Outcome::Failed(_) => ("failed", true),
        Outcome::Halted(_) => ("halted", true),
    };
    span.record("belay.outcome", outcome);
    span.record("otel.status_code", failed.then_some("error"));
}

pub(super) fn model(request: &ModelRequest) -> Span {
    let model = request.model.as_str();
    let (provider, name) = model.split_once(':').unwrap_or(("unknown", model));
    info_span!(
        "chat",
        otel.name = format!("chat {name}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = name,
        gen_ai.request.max_tokens = i64::from(request.max_output_tokens),
        // The convention's `finish_reasons` is a list, which `tracing` can't record.
        belay.stop_reason = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn record_reply(span: &Span, result: &Result<Response, ModelError>) {
    match result {
        Ok(response) => {
            span.record("belay.stop_reason", debug(response.stop));
            if let Some(usage) = response.usage {
                record_tokens(span, usage.input_tokens, usage.output_tokens);
            }
        }
        Err(error) => record_error(span, error.kind),
    }
}

pub(super) fn tool(request: &ToolRequest) -> Span {
    if !request.traced {
        let name = &*request.name;
        return info_span!(
            "effect",
            otel.name = name,
            "error.type" = Empty,
            otel.status_code = Empty
        );
    }
    info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", request.name),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = &*request.name,
        gen_ai.tool.call.id = request.asked_as.as_ref().map(|call| &*call.id),
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn record_result(span: &Span, result: &Result<Value, ToolError>) {
    if let Err(error) = result {
        record_error(span, error.kind);
    }
}

/// OpenTelemetry has only signed integers, and exports the others as strings.
fn record_tokens(span: &Span, input: u64, output: u64) {
    span.record("gen_ai.usage.input_tokens", i64::try_from(input).ok());
    span.record("gen_ai.usage.output_tokens", i64::try_from(output).ok());
}

fn record_error(span: &Span, kind: impl std::fmt::Debug) {
    span.record("error.type", debug(kind));
    span.record("otel.status_code", "error");
}
