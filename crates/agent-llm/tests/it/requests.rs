//! What is sent. The snapshots named `sdk_*` are also checked against the official SDKs' types.

use std::sync::Arc;

use agent_op::{Image, Message, OutputSchema, Prompt, Response, Sink, ToolResult, ToolSpec};
use serde_json::{Value, json};

use crate::script::*;
use crate::server::Server;

fn pretty(mut body: Value) -> String {
    body.sort_all_objects();
    serde_json::to_string_pretty(&body).unwrap()
}

fn opening() -> Prompt {
    let parameters = json!({ "type": "object", "properties": { "at": { "type": "string" } } });
    let tools = [
        ToolSpec { name: "look".into(), description: "Looks closer.".into(), parameters },
        ToolSpec { name: "wait".into(), description: "Waits.".into(), parameters: json!({}) },
    ];
    let image = Image { media_type: "image/png".into(), data: Arc::from(*b"\x89PNG") };
    let question = Message::User { text: "Which \"knot\" is this?".into(), images: [image].into() };
    Prompt::new().with_system("Be brief.").with_tools(tools).with(question)
}

/// The opening, `reply`, and a result for each of its calls.
fn answered(reply: &Response) -> Prompt {
    let results = reply.tool_calls.iter().map(|call| result(&call.id, "a loop"));
    results.fold(opening().with(reply.clone()), Prompt::with)
}

#[tokio::test]
async fn a_conversation_with_tools_reasoning_and_an_image() {
    for (name, model) in [("chat", CHAT), ("responses", RESPONSES), ("anthropic", ANTHROPIC)] {
        let server = Server::start().await;
        // OpenAI's own Chat Completions has no field for reasoning.
        let reply = reasons_and_calls(model).replace("reasoning_content", "unknown");
        let reply = server.call(model, opening(), reply).await.unwrap();
        // As a journal would bring it back.
        let reply: Response = serde_json::from_str(&json!(reply).to_string()).unwrap();
        let prompt = (opening().with(reply).with(result("a", "a loop")))
            .with(ToolResult { is_error: true, ..result("b", "too dark") })
            .with(Message::user("Guess."))
            .with(Response::says("A bowline."))
            .with(Message::user("Sure?"));
        let body = server.sent(model, &prompt).await;
        insta::assert_snapshot!(format!("sdk_{name}_conversation"), pretty(body));

        let schema = json!({ "type": "object", "properties": { "knot": { "type": "string" } } });
        let prompt = Prompt::from("Name one.")
            .with_output_schema(OutputSchema { name: "reply".into(), schema });
        insta::assert_snapshot!(
            format!("sdk_{name}_schema"),
            pretty(server.sent(model, prompt).await)
        );
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_server_and_model_alone() {
    let (home, away) = (Server::start().await, Server::start().await);
    for model in FORMATS {
        let prompt =
            answered(&home.call(model, opening(), reasons_and_calls(model)).await.unwrap());
        let mut targets = vec![(&away, model.to_owned()), (&home, format!("{model}2"))];
        targets.extend(FORMATS.map(|other| (&home, other.to_owned())));
        for (server, target) in targets {
            let body = server.sent(&target, &prompt).await.to_string();
            let own = server.address == home.address && target == model;
            assert_eq!(body.contains("SEAL"), own, "{model} to {target}");
            assert!(body.contains("Looking.") && body.contains("right"));
        }
    }
}

#[tokio::test]
async fn claudes_thinking_is_dropped_once_anything_before_it_is_edited() {
    let detail =
        json!({ "type": "reasoning.text", "format": "anthropic-claude-v1", "signature": "SEAL" });
    let relayed = chat([json!({ "reasoning_details": [detail], "content": "Looking." })], "stop");
    for (model, reply) in
        [(ANTHROPIC, reasons_and_calls(ANTHROPIC)), ("openrouter:claude", relayed)]
    {
        let server = Server::start().await;
        let prompt = answered(&server.call(model, opening(), reply.clone()).await.unwrap());
        assert!(server.sent(model, &prompt).await.to_string().contains("SEAL"));
        let summary = prompt.without_messages().with(Message::user("In short: a knot."));
        let compacted = prompt.messages().skip(1).cloned().fold(summary, Prompt::with);
        for edited in [prompt.clone().with_system("Be kind."), prompt.with_tools([]), compacted] {
            // Thinking that follows the edit is bound to the edited history, and stays.
            let next = server.call(model, &edited, reply.replace("SEAL", "FRESH")).await.unwrap();
            let body = server.sent(model, edited.with(next)).await.to_string();
            assert!(!body.contains("SEAL") && body.contains("FRESH"), "{body}");
        }
    }
}

#[tokio::test]
async fn each_chat_server_gets_its_reasoning_in_its_own_form() {
    let call = json!({ "tool_calls": [{ "id": "call:0", "function": { "name": "look" } }] });
    let detail = |fields: Value| json!({ "reasoning": "x", "reasoning_details": [fields] });
    let text = |text| detail(json!({ "type": "reasoning.text", "index": 0, "text": text }));
    let signature = detail(json!({ "type": "reasoning.text", "index": 0, "signature": "SEAL" }));
    let encrypted =
        |data| detail(json!({ "type": "reasoning.encrypted", "index": 0, "data": data }));
    let thinking = json!({ "content": [{ "type": "thinking", "thinking": [{ "text": "Hm." }] }] });
    // As Gemini streams it: no index, an empty id, and `stop`.
    let signed = json!({ "tool_calls": [{
        "id": "", "function": { "name": "look", "arguments": "{}" },
        "extra_content": { "google": { "thought_signature": "SEAL" } },
    }] });
    let mut transcript = String::new();
    for (model, deltas) in [
        ("deepseek:m", vec![json!({ "reasoning_content": "Hm." }), call.clone()]),
        ("deepseek:silent", vec![call.clone()]),
        (
            "openrouter:m",
            vec![text("H"), text("m."), signature, encrypted("1"), encrypted("2"), call.clone()],
        ),
        ("gemini:m", vec![signed]),
        ("gemini:unsigned", vec![call.clone()]),
        ("groq:m", vec![json!({ "reasoning": "Hm." }), call.clone()]),
        ("ollama:m", vec![json!({ "reasoning": "Hm." }), call.clone()]),
        ("mistral:m", vec![thinking, call.clone()]),
    ] {
        let server = Server::start().await;
        let reply = server.call(model, "Go.", chat(deltas, "stop")).await.unwrap();
        let mut body = server.sent(model, answered(&reply).with(Message::user("And?"))).await;
        body.sort_all_objects();
        transcript += &format!("{model}\n");
        for message in &body["messages"].as_array().unwrap()[2..] {
            transcript += &format!("  {message}\n");
        }
    }
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn what_a_server_would_refuse_is_made_fit() {
    let long_id = "functions.look:0/".repeat(5);
    let calls = [call(&long_id, "multi.look", "{at: "), call("b", "", "[1]")];
    let prompt = (Prompt::from(" ").with_system("\n").with(Response::says(" ")))
        .with(Message::user("Well?"))
        .with(Response {
            content: "\n".into(),
            cut_off_calls: [call("c", "cut", "{")].into(),
            ..Response::calls(calls)
        })
        .with(ToolResult { is_error: true, ..result(&long_id, "") })
        .with(result("b", "no"));
    for (name, model) in [("chat", CHAT), ("responses", RESPONSES), ("anthropic", ANTHROPIC)] {
        let body = Server::start().await.sent(model, &prompt).await;
        insta::assert_snapshot!(format!("sdk_{name}_awkward"), pretty(body));
    }
}

#[tokio::test]
async fn reasoning_is_never_sent_without_what_followed_it() {
    let server = Server::start().await;
    let text = json!({ "type": "message", "content": [{ "text": "Looking." }] });
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "SEAL" });
    let unstored = json!({ "type": "reasoning", "id": "rs_SEAL", "summary": [] });
    let cut = json!({ "type": "function_call", "name": "look", "status": "incomplete" });
    for items in [
        vec![reasoning.clone()],
        vec![text.clone(), reasoning.clone()],
        vec![text.clone(), reasoning, cut],
        vec![unstored, text],
    ] {
        let reply = responses(items, json!({ "status": "incomplete" }));
        let reply = server.call(RESPONSES, opening(), reply).await.unwrap();
        assert!(!server.sent(RESPONSES, answered(&reply)).await.to_string().contains("SEAL"));
    }
}

#[tokio::test]
async fn an_edited_reply_is_sent_as_edited() {
    for model in FORMATS {
        let server = Server::start().await;
        let reply = server.call(model, opening(), reasons_and_calls(model)).await.unwrap();
        let edited = Response { content: "é".repeat(9).into(), ..reply };
        let body = server.sent(model, answered(&edited)).await.to_string();
        assert!(body.contains(&*edited.content) && !body.contains("Looking."), "{body}");
    }
}

#[tokio::test]
async fn claude_gets_cache_markers_that_reach_the_last_request() {
    let server = Server::start().await;
    let calls = |count| Response::calls((0..count).map(|n| call(&format!("c{n}"), "look", "{}")));
    let markers = |body: &Value| body.to_string().matches("cache_control").count();
    assert_eq!(markers(&server.sent("openrouter:anthropic/claude", opening()).await), 2);
    assert_eq!(markers(&server.sent("openrouter:openai/gpt", opening()).await), 0);
    assert_eq!(markers(&server.sent(ANTHROPIC, answered(&calls(9))).await), 2);

    let far = server.sent(ANTHROPIC, answered(&calls(10))).await;
    assert_eq!(markers(&far), 3);
    assert_eq!(far["messages"][0]["content"][1]["cache_control"], json!({ "type": "ephemeral" }));
}

#[tokio::test]
async fn parameters_are_added_to_the_clients_own() {
    let server = Server::start().await;
    let client = (server.builder(ANTHROPIC))
        .parameter(ANTHROPIC, "temperature", json!(1))
        .parameter("anthropic", "temperature", json!(0))
        .parameter("anthropic", "output_config", json!({ "effort": "low" }));
    let schema = json!({ "type": "object", "properties": {} });
    let prompt = Prompt::from("Go.").with_output_schema(OutputSchema { name: "r".into(), schema });
    // The same prompt, already encoded for a client without them.
    assert_eq!(server.sent(ANTHROPIC, &prompt).await["temperature"], Value::Null);
    client.clone().build().unwrap().call(ANTHROPIC, prompt, &Sink::default()).await.unwrap_err();
    let body = server.last().json();
    assert_eq!(body["temperature"], 1);
    assert_eq!(body["output_config"]["effort"], "low");
    assert_eq!(body["output_config"]["format"]["type"], "json_schema");
    assert!(client.parameter(ANTHROPIC, "max_tokens", json!(1)).build().is_err());
}
