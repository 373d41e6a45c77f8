//! Requests share the bytes of their history, and each still gets exactly its own.

use agent_op::{Message, Prompt, Response, Sink};

use crate::script::*;
use crate::server::Server;

#[tokio::test]
async fn each_request_begins_with_the_bytes_of_the_last() {
    for model in FORMATS {
        let server = Server::start().await;
        let (mut prompt, mut last) = (Prompt::from("Go.").with_system("Be brief."), String::new());
        for cap in [900, 80, 7000] {
            prompt = prompt.with_max_output_tokens(cap);
            let reply = server.call(model, &prompt, reasons_and_calls(model)).await.unwrap();
            let request = server.last();
            assert!(request.body.starts_with(&last), "{last}\n{}", request.body);
            assert!(request.body.ends_with(&format!("tokens\":{cap}}}")));
            assert_eq!(request.headers["content-length"], request.body.len().to_string());
            last = request.body[..request.body.rfind("],\"max_").unwrap()].to_owned();

            let results = reply.tool_calls.iter().map(|call| result(&call.id, "ok"));
            prompt = results.fold(prompt.with(reply.clone()), Prompt::with);
        }
    }
}

/// Grows a tree of conversations, with messages on both sides of the size of a shared block.
#[tokio::test]
async fn a_forked_conversation_is_sent_as_a_fresh_copy_of_it_would_be() {
    let mut random = fastrand::Rng::with_seed(7);
    let server = Server::start().await;
    for model in FORMATS {
        let client = server.builder(model).build().unwrap();
        let body = async |prompt: &Prompt| {
            client.call(model, prompt, &Sink::default()).await.unwrap_err();
            server.last().body
        };
        let mut prompts = vec![Prompt::new().with_system("Be brief.")];
        for step in 0..60 {
            let back = if random.bool() { 0 } else { random.usize(..prompts.len()) };
            let text = format!("{step} ").repeat([1, 300, 9000, 30_000][random.usize(..4)]);
            let message = match random.u8(..3) {
                0 => Message::user(text),
                1 => Response::says(text).into(),
                _ => result("a", &text).into(),
            };
            prompts.push(prompts[prompts.len() - 1 - back].clone().with(message));
            for prompt in [&prompts[step + 1], &prompts[random.usize(..=step)]] {
                let empty = Prompt::new().with_system("Be brief.");
                let fresh = prompt.messages().cloned().fold(empty, Prompt::with);
                assert!(body(prompt).await == body(&fresh).await, "{model}, step {step}");
            }
        }
        for prompt in prompts.iter().rev().take(5) {
            serde_json::from_str::<serde_json::Value>(&body(prompt).await).unwrap();
        }
    }
}
