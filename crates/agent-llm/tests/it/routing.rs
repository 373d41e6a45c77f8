//! Names, base URLs and keys. Only the scripted servers are ever called.

use agent_llm::{Client, ClientBuilder, SetupError, key_variables};
use agent_op::{ModelErrorKind, Sink};

use crate::script::*;
use crate::server::{Server, status};

fn with_variables(variables: &[(&str, &str)]) -> ClientBuilder {
    let lookup = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    Client::builder().variables(lookup)
}

#[test]
fn a_model_that_cannot_be_called_says_what_to_do() {
    let client = with_variables(&[("OPENAI_API_KEY", "sk-\u{201c}x"), ("ANTHROPIC_API_KEY", " ")])
        .base_url("chat:bare", "localhost:8080")
        .base_url("openai:routed", "https://openrouter.ai/api/v1")
        .build()
        .unwrap();
    let models = [
        "gpt-5",
        "llama3:8b",
        "ollama:",
        "chat:m",
        "chat:bare",
        "anthropic:m",
        "openai:m",
        "openai:routed",
    ];
    let messages = models.map(|model| format!("{model}\n  {}\n", client.check(model).unwrap_err()));
    insta::assert_snapshot!(messages.concat());
    let misspelled = Client::builder().key("antropic", "k").build();
    assert!(matches!(misspelled, Err(SetupError::UnknownProvider { .. })));
}

#[test]
fn base_urls_are_taken_as_people_write_them() {
    for (model, base_url, url, loopback) in [
        ("chat:m", " http://localhost:1/v1/\r\n", "http://localhost:1/v1/chat/completions", true),
        (
            "chat:m",
            "http://[::1]:1/v1/chat/completions",
            "http://[::1]:1/v1/chat/completions",
            true,
        ),
        (" Ollama:llama3:8b", "http://0.0.0.0:1", "http://0.0.0.0:1/v1/chat/completions", true),
        ("anthropic:m", "HTTP://127.0.0.2:1/a", "http://127.0.0.2:1/a/v1/messages", true),
        ("openai:m", "https://me:pw@a.example/v1?key=k", "https://a.example/v1/responses", false),
        ("chat:m", "http://127.0.0.1.example", "http://127.0.0.1.example/chat/completions", false),
    ] {
        let endpoint =
            Client::builder().base_url(model, base_url).build().unwrap().check(model).unwrap();
        assert_eq!((&*endpoint.url, endpoint.loopback), (url, loopback));
    }
}

#[test]
fn the_default_model_follows_the_key_that_is_set() {
    let default = |variables: &[(&str, &str)]| {
        let model = with_variables(variables).build().unwrap().default_model()?;
        Some(model.as_str().split(':').next().unwrap().to_owned())
    };
    assert_eq!(default(&[("BELAY_API_KEY", "k"), ("OPENAI_API_KEY", "")]), None);
    assert_eq!(default(&[("OPENROUTER_API_KEY", "k")]).unwrap(), "openrouter");
    assert_eq!(
        default(&[("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", "k")]).unwrap(),
        "anthropic"
    );
}

#[tokio::test]
async fn one_client_serves_several_providers_each_with_its_own_key() {
    let server = Server::start().await;
    let variable =
        |name: &str| Some(if name.ends_with("URL") { server.url() } else { format!("{name}\r\n") });
    let client =
        Client::builder().variables(variable).base_url("chat", server.url()).build().unwrap();
    for (model, path, header, key) in [
        (CHAT, "/v1/chat/completions", "authorization", "Bearer BELAY_API_KEY"),
        (RESPONSES, "/v1/responses", "authorization", "Bearer OPENAI_API_KEY"),
        (ANTHROPIC, "/v1/messages", "x-api-key", "ANTHROPIC_API_KEY"),
    ] {
        assert!(client.check(model).unwrap().loopback);
        server.script(says(model, "Hi"));
        assert_eq!(&*client.call(model, "Hi.", &Sink::default()).await.unwrap().content, "Hi");
        let request = server.last();
        assert_eq!((request.uri.path(), request.headers[header].to_str().unwrap()), (path, key));
        let all = format!("{:?}", request.headers);
        assert_eq!(key_variables().filter(|name| all.contains(name)).count(), 1);
    }
}

#[tokio::test]
async fn secrets_appear_in_no_error_and_no_debug_output() {
    let server = Server::start().await;
    let url = format!("http://me:SECRET-1@{}/v1?key=SECRET-2", server.address);
    let builder = Client::builder().base_url(CHAT, url).key(CHAT, "SECRET-3");
    let client = builder.clone().build().unwrap();
    let mut shown = format!("{builder:?} {client:?} {:?}", client.check(CHAT));
    let echo = "SECRET-1 SECRET-2 SECRET-3";
    for reply in [
        status(401, echo),
        status(200, echo),
        status(500, format!("{}SECRET-3", "x".repeat(594))),
        status(200, format!("data: {{\"error\":\"{echo}\"}}\n\n")),
        status(200, format!("data: {{\"choices\":\"{echo}\"}}\n\n")),
    ] {
        server.script(reply);
        shown += &format!("{:?}", client.call(CHAT, "Hi.", &Sink::default()).await.unwrap_err());
    }
    assert!(shown.contains("[redacted]") && !shown.contains("SECRET"), "{shown}");
    assert_eq!(server.last().uri.query(), Some("key=SECRET-2"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (server, elsewhere) = (Server::start().await, Server::start().await);
    for code in [301, 302, 303, 307, 308] {
        let reply = ([("location", elsewhere.url())], status(code, ""));
        let error = server.call(ANTHROPIC, "Hi.", reply).await.unwrap_err();
        assert_eq!((error.kind, error.retryable), (ModelErrorKind::InvalidRequest, false));
        assert!(error.message.contains(&elsewhere.url()), "{error}");
    }
    assert!(elsewhere.requests().is_empty());
}
