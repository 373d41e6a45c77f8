//! Runs a tool call and its follow-up turn against a real server, in each wire format.
//!
//! `live/aimock.json` scripts the same exchange for the aimock server.

use std::sync::Arc;

use agent_llm::Client;
use agent_op::{Prompt, Response, Sink, ToolResult, ToolSpec};
use anyhow::ensure;
use serde_json::{Value, json};

/// What only the tool's result can have told the model.
const DEGREES: &str = "17";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The API root, such as http://127.0.0.1:8080/v1.
    #[arg(long)]
    base_url: String,
    /// The model's name on that server.
    #[arg(long, default_value = "default")]
    model: String,
    /// The providers to speak as. The key for all of them is BELAY_API_KEY.
    #[arg(long, value_delimiter = ',', default_value = "chat,openai,anthropic")]
    providers: Vec<String>,
    /// Sent if given. A small model needs 0 to be dependable; some hosted ones refuse any.
    #[arg(long)]
    temperature: Option<f64>,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: &Args) -> anyhow::Result<()> {
    let key = std::env::var("BELAY_API_KEY").unwrap_or_default();
    let mut failed = Vec::new();
    for provider in &args.providers {
        let model = format!("{provider}:{}", args.model);
        let mut builder = Client::builder().base_url(&model, &args.base_url).key(&model, &key);
        if let Some(temperature) = args.temperature {
            builder = builder.parameter(&model, "temperature", temperature.into());
        }
        let client = builder.build()?;
        println!("{}", client.check(&*model)?.url);
        if let Err(error) = converse(&client, &model).await {
            println!("  FAILED: {error:#}");
            failed.push(provider.as_str());
        }
    }
    ensure!(failed.is_empty(), "failed as {}", failed.join(", "));
    println!("live: passed as {}", args.providers.join(", "));
    Ok(())
}

async fn converse(client: &Client, model: &str) -> anyhow::Result<()> {
    let weather = ToolSpec {
        name: "get_weather".into(),
        description: "Gives the temperature in a city.".to_owned(),
        parameters: json!({
            "type": "object",
            "properties": { "city": { "type": "string" } },
            "required": ["city"],
        }),
    };
    let mut prompt =
        Prompt::from("Call get_weather for the city Oslo, then tell me the temperature.")
            .with_system("Use the tools that you are given.")
            .with_tools([weather])
            .with_max_output_tokens(2048);

    let reply = turn(client, model, &prompt).await?;
    ensure!(!reply.tool_calls.is_empty(), "the model called no tool");
    prompt.push(reply.clone());
    for call in reply.tool_calls.iter() {
        let arguments: Value = serde_json::from_str(&call.arguments)?;
        ensure!(&*call.name == "get_weather" && arguments["city"].is_string(), "a wrong call");
        let content = Arc::new(format!("{DEGREES} degrees Celsius").into());
        prompt.push(ToolResult { call_id: Arc::clone(&call.id), content, is_error: false });
    }

    let answer = turn(client, model, &prompt).await?;
    ensure!(answer.content.contains(DEGREES), "the answer doesn't use the tool's result");
    Ok(())
}

async fn turn(client: &Client, model: &str, prompt: &Prompt) -> anyhow::Result<Response> {
    let reply = client.call(model, prompt, &Sink::default()).await?.whole()?;
    let calls = reply.tool_calls.iter().map(|call| format!("{}({})", call.name, call.arguments));
    let said = (!reply.content.is_empty()).then(|| format!("{:?}", reply.content));
    let usage = reply.usage.map_or("no usage".to_owned(), |it| {
        format!("{} in, {} cached, {} out", it.input_tokens, it.cache_read_tokens, it.output_tokens)
    });
    println!("  {} [{usage}]", said.into_iter().chain(calls).collect::<Vec<_>>().join(" "));
    Ok(reply)
}
