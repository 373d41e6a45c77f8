//! Errors that a server reports, in any provider's shape, and what each kind calls for.

use std::time::{Duration, SystemTime};

use agent_op::{ModelError, ModelErrorKind};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::quote;
use crate::route::Route;

/// Phrases and codes, in lower case, by which servers say that a prompt is too long.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed context limit",
    "exceed_context_size_error",
    "exceeds the context window",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "prompt is too long",
    "reduce the length of the messages",
    "request_too_large",
];
/// These often come as a 429 or a 400, but waiting doesn't help.
const QUOTA: &[&str] = &[
    "billing_error",
    "credit balance is too low",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_usage_limit_exceeded",
    "specified api usage limits",
    "spend_limit_exceeded",
];
const AUTH: &[&str] = &[
    "api key not valid",
    "authentication_error",
    "incorrect api key",
    "invalid_api_key",
    "permission_error",
    "valid api key",
];
const UNKNOWN_MODEL: &[&str] =
    &["invalid_model", "model_not_found", "no endpoints found", "not a valid model"];
const FILTERED: &[&str] = &["content_filter", "content_policy_violation"];
const RATE_LIMIT: &[&str] = &["rate_limit", "slow_down"];
const INVALID: &[&str] = &["invalid_prompt", "invalid_request"];
/// The model wrote something that the server couldn't use. Another sample may do.
const MISFIRE: &[&str] = &["json_validate_failed", "output_parse_failed", "tool_use_failed"];

#[derive(Debug, Default)]
pub(crate) struct Rejection {
    /// The HTTP status, or the one that an error inside a 200 names.
    status: Option<u16>,
    message: String,
    /// The error's types and codes.
    codes: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl Rejection {
    pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
        let mut rejection = Self::of_body(body);
        if let (300..400, Some(location)) = (status, header("location")) {
            let place = location.split('?').next().unwrap_or_default();
            rejection.message = format!("redirected to {place}");
        }
        Self {
            status: Some(status),
            retry_after: retry_after(header("retry-after-ms"), header("retry-after")),
            should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
            ..rejection
        }
    }

    /// Reads an error's body or event, JSON or not.
    pub(crate) fn of_body(text: &str) -> Self {
        let body: Value = serde_json::from_str(text).unwrap_or_default();
        let body = body.get(0).unwrap_or(&body);
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let said = [&error["message"], &error["error"], &error["detail"]];
        let mut message = match said.into_iter().find(|it| !it.is_null()).unwrap_or(body) {
            Value::String(message) => message.clone(),
            _ => text.to_owned(),
        };
        // OpenRouter keeps the words of the server behind it here.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let status = [&error["code"], &error["status_code"]].into_iter().find_map(Value::as_u64);
        Self {
            status: status.and_then(|it| it.try_into().ok()).filter(|it| (400..600).contains(it)),
            message,
            codes: codes.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            ..Self::default()
        }
    }

    pub(super) fn explain(&self, route: &Route) -> ModelError {
        let kind = self.kind();
        let status = self.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let mut message = format!("{} failed{status}", route.endpoint.model);
        if !self.message.trim().is_empty() {
            message = format!("{message}: {}", quote(&self.message, route));
        }
        if let Some(remedy) = self.remedy(kind, route) {
            message = format!("{}. {remedy}", message.trim_end_matches('.'));
        }
        let usual = ModelError::new(kind, message);
        let lasting = matches!(kind, ModelErrorKind::Quota | ModelErrorKind::ContextOverflow);
        ModelError {
            retryable: !lasting && self.should_retry.unwrap_or(usual.retryable),
            retry_after: self.retry_after,
            // A gateway that stopped waiting doesn't stop the model behind it.
            billed: usual.billed || matches!(self.status, Some(504 | 524)),
            ..usual
        }
    }

    fn kind(&self) -> ModelErrorKind {
        use ModelErrorKind::*;
        let text = format!("{} {}", self.codes, self.message).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        match self.status {
            Some(401) => Auth,
            Some(402) => Quota,
            Some(413) => ContextOverflow,
            _ if says(QUOTA) => Quota,
            // More than a whole minute's allowance of tokens: only a shorter prompt can pass.
            Some(429) if says(&["request too large"]) => ContextOverflow,
            Some(429) => RateLimit,
            _ if says(OVERFLOW) => ContextOverflow,
            _ if says(MISFIRE) => BrokenStream,
            Some(501 | 505) => InvalidRequest,
            Some(408 | 409 | 500..) => Overloaded,
            _ if says(UNKNOWN_MODEL) => UnknownModel,
            _ if says(FILTERED) => Refusal,
            _ if says(AUTH) => Auth,
            Some(403) => Auth,
            Some(404) if text.contains("model") => UnknownModel,
            Some(_) => InvalidRequest,
            None if says(RATE_LIMIT) => RateLimit,
            None if says(INVALID) => InvalidRequest,
            // The request had been accepted, so the fault is the server's.
            None => Overloaded,
        }
    }

    fn remedy(&self, kind: ModelErrorKind, route: &Route) -> Option<String> {
        let url = &route.endpoint.url;
        Some(match (kind, self.status) {
            (ModelErrorKind::Auth, _) => format!("Check {}", route.key_variable),
            (ModelErrorKind::Quota, _) => "Add credit, or raise the account's limit".to_owned(),
            (ModelErrorKind::UnknownModel, _) => "Check the model's name".to_owned(),
            (_, Some(300..400)) => "Redirects are not followed; change the base URL".to_owned(),
            (_, Some(404 | 405 | 501)) => {
                format!("The request went to {url}; check the base URL, which often ends in /v1")
            }
            _ => return None,
        })
    }
}

fn retry_after(milliseconds: Option<&str>, after: Option<&str>) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |text| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    (milliseconds.and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| seconds(after?))
        .or_else(|| until(after?))
}
