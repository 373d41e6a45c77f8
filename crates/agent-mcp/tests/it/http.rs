//! A scripted streamable HTTP server on loopback.

use agent_mcp::ServerConfig;
use agent_op::{Effect, ToolErrorKind};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{call, start};

/// Lists one tool a page, and answers each call with the `result` among its arguments.
async fn answer(headers: HeaderMap, Json(request): Json<Value>) -> Response {
    // Any variable that cargo sets will do as the token.
    if headers.get("authorization").is_none_or(|token| token != "Bearer agent-mcp") {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response();
    }
    assert_eq!(headers["x-team"], "ropes");
    let stateless = headers.contains_key("x-stateless");
    let tool = |name, hints| json!({"name": name, "inputSchema": {}, "annotations": hints});
    let result = match (request["method"].as_str().unwrap(), request["params"]["cursor"].as_str()) {
        _ if request.get("id").is_none() => return StatusCode::ACCEPTED.into_response(),
        ("server/discover", _) if stateless => json!({
            "resultType": "complete",
            "supportedVersions": ["2026-07-28"],
            "capabilities": {"tools": {}},
            "ttlMs": 0,
            "cacheScope": "private",
        }),
        ("initialize", _) if !stateless => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "s", "version": "1"},
        }),
        ("tools/list", None) => {
            json!({"tools": [tool("look", json!({"readOnlyHint": true}))], "nextCursor": "2"})
        }
        ("tools/list", Some(_)) => {
            json!({"tools": [tool("set", json!({"idempotentHint": true})), tool("add", json!({}))]})
        }
        ("tools/call", _) => request["params"]["arguments"]["result"].clone(),
        _ => return StatusCode::BAD_REQUEST.into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

async fn scripted() -> ServerConfig {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, Router::new().route("/mcp", routing::post(answer))).into_future(),
    );
    ServerConfig {
        url: Some(url),
        headers: [("X-Team".into(), "ropes".into())].into(),
        bearer_token_env: Some("CARGO_PKG_NAME".into()),
        ..ServerConfig::default()
    }
}

#[tokio::test]
async fn only_read_only_or_allowed_tools_go_without_approval() {
    let (_servers, tools) =
        start(ServerConfig { allow: vec!["add".into()], ..scripted().await }).await.unwrap();
    let policies =
        tools.iter().map(|t| (&*t.spec().name, t.policy().effect, t.policy().needs_approval));
    assert_eq!(
        policies.collect::<Vec<_>>(),
        [
            ("s__look", Effect::ReadOnly, false),
            ("s__set", Effect::Unrepeatable, true),
            ("s__add", Effect::Unrepeatable, false),
        ]
    );

    let only_set = ServerConfig {
        allow: vec!["*".into()],
        tools: Some(vec!["set".into()]),
        ..scripted().await
    };
    let (_servers, tools) = start(only_set).await.unwrap();
    assert_eq!(tools.names().collect::<Vec<_>>(), ["s__set"]);
    assert!(!tools.get("s__set").unwrap().policy().needs_approval);
}

#[tokio::test]
async fn results_become_redacted_text_of_bounded_length() {
    let (_servers, tools) = start(scripted().await).await.unwrap();
    let returning = |result| call(&tools, "s__look", json!({"result": result}));
    let text = |text: &str| json!([{"type": "text", "text": text}]);

    let secrets = returning(json!({"content": text("the-host-key agent-mcp")})).await;
    assert_eq!(secrets.unwrap(), "[gone] [redacted]");
    let structured = returning(json!({"content": [], "structuredContent": {"n": 1}})).await;
    assert_eq!(structured.unwrap(), r#"{"n":1}"#);
    let long = returning(json!({"content": text(&"é".repeat(50_000))})).await.unwrap();
    assert!(long.len() < 10_100 && long.ends_with("[... 90000 more bytes; ask for less]"));
    let error =
        returning(json!({"content": text("no such row"), "isError": true})).await.unwrap_err();
    assert_eq!((error.kind, &*error.message), (ToolErrorKind::Failed, "no such row"));
    let error = call(&tools, "s__look", json!([1])).await.unwrap_err();
    assert_eq!(error.kind, ToolErrorKind::InvalidArguments);
}

#[tokio::test]
async fn a_server_of_the_revision_with_no_handshake_works_too() {
    let mut config = scripted().await;
    config.headers.insert("x-stateless".into(), "1".into());
    let (_servers, tools) = start(config).await.unwrap();
    let result = json!({"resultType": "complete", "content": [{"type": "text", "text": "seen"}]});
    assert_eq!(call(&tools, "s__look", json!({"result": result})).await.unwrap(), "seen");
}

#[tokio::test]
async fn a_missing_token_or_a_wrong_address_is_explained() {
    let good = scripted().await;
    let wrong_path = good.url.as_ref().map(|url| format!("{url}/typo"));
    for (config, expected) in [
        (ServerConfig { bearer_token_env: None, ..good.clone() }, "it wants a token"),
        (
            ServerConfig { bearer_token_env: Some("NOT_SET_HERE".into()), ..good.clone() },
            "NOT_SET_HERE",
        ),
        (ServerConfig { url: wrong_path, ..good.clone() }, "404"),
    ] {
        let error = start(config).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_broken_connection_is_explained_without_the_address() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = Some(format!("http://{}/mcp?key=correct-horse", listener.local_addr().unwrap()));
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error =
        start(ServerConfig { url, ..ServerConfig::default() }).await.unwrap_err().to_string();
    assert!(error.contains("check `url`") && !error.contains("horse"), "{error}");
}
