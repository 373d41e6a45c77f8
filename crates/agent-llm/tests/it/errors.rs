//! Each failure has the right kind, and says truly whether to retry and whether it was billed.

use std::time::{Duration, SystemTime};

use agent_op::ModelErrorKind::{self, *};
use agent_op::{ModelError, Sink};
use serde_json::{Value, json};

use crate::script::*;
use crate::server::{Server, read, status};

fn class(error: &ModelError) -> (ModelErrorKind, bool, bool) {
    (error.kind, error.retryable, error.billed)
}

fn error(kind: &str, message: &str) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

#[tokio::test]
async fn rejections_are_classed_by_what_would_help() {
    let coded = |code: &str| json!({ "error": { "code": code, "message": "Sorry" } });
    let spend_limit = json!({ "error": {
        "type": "rate_limit_error", "message": "Sorry",
        "details": { "error_code": "enforced_spend_limit_reached" },
    } });
    let overflow =
        error("invalid_request_error", "Sorry, prompt is too long: 9 tokens > 8 maximum");
    for (code, body, kind, retryable) in [
        (401, error("authentication_error", "Sorry"), Auth, false),
        (403, json!({ "error": "Sorry" }), Auth, false),
        (
            400,
            json!([{ "error": { "code": 400, "message": "Sorry, API key not valid" } }]),
            Auth,
            false,
        ),
        (402, coded(""), Quota, false),
        (429, error("insufficient_quota", "Sorry"), Quota, false),
        (429, coded("project_spend_limit_exceeded"), Quota, false),
        (429, spend_limit, Quota, false),
        (
            400,
            error("invalid_request_error", "Sorry, your credit balance is too low"),
            Quota,
            false,
        ),
        (429, coded("rate_limit_exceeded"), RateLimit, true),
        (529, error("overloaded_error", "Sorry"), Overloaded, true),
        (502, json!("<html>Sorry</html>"), Overloaded, true),
        (408, json!({ "detail": "Sorry" }), Overloaded, true),
        (400, overflow, ContextOverflow, false),
        (400, coded("context_length_exceeded"), ContextOverflow, false),
        (500, error("exceed_context_size_error", "Sorry"), ContextOverflow, false),
        (429, error("tokens", "Sorry. Request too large for m"), ContextOverflow, false),
        (413, error("request_too_large", "Sorry"), ContextOverflow, false),
        (404, error("not_found_error", "Sorry, model: m"), UnknownModel, false),
        (400, coded("content_filter"), Refusal, false),
        (404, json!({ "message": "Sorry" }), InvalidRequest, false),
        (422, json!({ "detail": [{ "msg": "Sorry" }] }), InvalidRequest, false),
    ] {
        let error = read(ANTHROPIC, status(code, &body)).await.unwrap_err();
        assert_eq!(class(&error), (kind, retryable, false), "{code} {body}");
        assert!(error.message.contains("Sorry"), "{error}");
    }
}

#[tokio::test]
async fn messages_give_the_cause_and_the_remedy() {
    let server = Server::start().await;
    let mut messages = String::new();
    for reply in [
        status(401, error("authentication_error", "Incorrect key.")),
        status(429, error("insufficient_quota", "You exceeded your quota.")),
        status(404, error("not_found_error", "No such model")),
        status(404, ""),
        status(200, "<html>\n  <title>Sign in</title>\x1b[2J"),
        status(200, r#"{"status":"ok"}"#),
        status(200, ""),
    ] {
        messages += &(server.call(RESPONSES, "Hi.", reply).await.unwrap_err().message + "\n");
    }
    insta::assert_snapshot!(messages.replace(&server.address.to_string(), "HOST"));
}

#[tokio::test]
async fn the_servers_word_on_retrying_is_passed_on() {
    let with = async |headers: &[(&'static str, &str)]| {
        let mut reply = status(429, "");
        for (name, value) in headers {
            reply.headers_mut().insert(*name, value.parse().unwrap());
        }
        read(CHAT, reply).await.unwrap_err()
    };
    let wait = |millis| Some(Duration::from_millis(millis));
    assert_eq!(with(&[("retry-after", "1.5")]).await.retry_after, wait(1500));
    assert_eq!(with(&[("retry-after", "9"), ("retry-after-ms", "20")]).await.retry_after, wait(20));
    assert_eq!(with(&[("retry-after", "-1")]).await.retry_after, None);
    let hour = Duration::from_secs(3600);
    let date = httpdate::fmt_http_date(SystemTime::now() + 2 * hour);
    assert!(
        (hour..=2 * hour).contains(&with(&[("retry-after", &date)]).await.retry_after.unwrap())
    );
    assert!(!with(&[("x-should-retry", "false")]).await.retryable);
}

#[tokio::test]
async fn an_error_inside_a_stream_discards_the_turn() {
    let failed =
        json!({ "type": "response.failed", "response": { "error": { "code": "server_error" } } });
    for (model, event, kind, retryable) in [
        (ANTHROPIC, error("overloaded_error", "Overloaded"), Overloaded, true),
        (ANTHROPIC, error("invalid_request_error", "No"), InvalidRequest, false),
        (RESPONSES, failed, Overloaded, true),
        (RESPONSES, json!({ "type": "error", "code": "rate_limit_exceeded" }), RateLimit, true),
        (RESPONSES, error("insufficient_quota", "No"), Quota, false),
        (CHAT, json!({ "error": { "code": 502, "message": "No" } }), Overloaded, true),
        (CHAT, json!({ "error": { "code": "tool_use_failed" } }), BrokenStream, true),
        (CHAT, json!({ "choices": [{ "finish_reason": "error" }] }), BrokenStream, true),
    ] {
        let (open, text) = text_events(model, "Half");
        let error = read(model, open + &text + &sse([event.clone()])).await.unwrap_err();
        assert_eq!((class(&error), error.usage), ((kind, retryable, true), None), "{event}");
    }
}

#[tokio::test]
async fn an_error_in_place_of_a_reply_is_not_billed() {
    let overloaded = error("overloaded_error", "Overloaded");
    for model in FORMATS {
        for body in [overloaded.to_string(), sse([overloaded.clone()])] {
            assert_eq!(class(&read(model, body).await.unwrap_err()), (Overloaded, true, false));
        }
    }
}

#[tokio::test]
async fn a_failure_keeps_a_final_count_and_no_other() {
    let void =
        anthropic([json!([{ "type": "tool_use", "name": "f" }])], "schema_enforcement_failed");
    let error = read(ANTHROPIC, void).await.unwrap_err();
    assert_eq!((error.retryable, error.usage.map(|it| it.output_tokens)), (true, Some(4)));

    let running =
        sse([json!({ "choices": [], "usage": { "prompt_tokens": 9, "completion_tokens": 1 } })]);
    for end in [String::new(), sse([json!({ "error": { "message": "No" } })])] {
        let error = read(CHAT, running.clone() + &end).await.unwrap_err();
        assert_eq!((error.billed, error.usage), (true, None));
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_before_its_stop_reason_is_broken() {
    let server = Server::start().await;
    for (model, ending) in
        [(CHAT, "tool_calls\"}"), (RESPONSES, "\"usage"), (ANTHROPIC, "stop_reason")]
    {
        let (body, client) = (reasons_and_calls(model), server.builder(model).build().unwrap());
        for end in 0..body.rfind(ending).or(body.find("\"finish_reason\":\"")).unwrap() {
            server.script(body[..end].to_owned());
            let error = client.call(model, "Go.", &Sink::default()).await.unwrap_err();
            assert_eq!(class(&error), (BrokenStream, true, true), "{}", &body[..end]);
        }
    }
}

#[tokio::test]
async fn a_dead_server_is_unreachable_and_costs_nothing() {
    // Bound, so that nothing else takes the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let client = agent_llm::Client::builder().base_url(CHAT, &url).build().unwrap();
    let error = client.call(CHAT, "Hi.", &Sink::default()).await.unwrap_err();
    assert_eq!(class(&error), (Unreachable, true, false));
    assert!(error.message.contains(&url) && error.message.contains("is running"), "{error}");
}
