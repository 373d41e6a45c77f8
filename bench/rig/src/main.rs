//! `rig-driver URL MODEL AGENTS [stream]`: Rig's agent loop, with the same tool as Belay's.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;

use futures::StreamExt;
use rig::prelude::*;
use rig::providers::openai::OpenAIConfig;
use rig::tool::ToolContext;
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[tokio::main]
async fn main() -> Outcome<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [url, model, agents, mode @ ..] = &args[..] else {
        return Err("usage: rig-driver URL MODEL AGENTS [stream]".into());
    };
    let client = OpenAIConfig::new("unused").with_base_url(url).client();
    let agent = Arc::new(AgentBuilder::new(client.chat(model)).tool(Echo).build());

    let spawn = |_| tokio::spawn(answer(Arc::clone(&agent), mode == ["stream"]));
    for task in Vec::from_iter((0..agents.parse::<u32>()?).map(spawn)) {
        if task.await?? != "done" {
            return Err("the agent gave another answer".into());
        }
    }
    Ok(())
}

async fn answer(agent: Arc<Agent>, streaming: bool) -> Outcome<String> {
    let run = agent.prompt("go").max_turns(100_000);
    if !streaming {
        return Ok(run.await?.output());
    }
    let mut stream = run.stream();
    loop {
        let item = stream.next().await.ok_or("the stream had no answer")??;
        if let MultiTurnStreamItem::FinalResponse(last) = item {
            return Ok(last.output());
        }
    }
}

struct Echo;

#[derive(serde::Deserialize)]
struct Text {
    text: String,
}

impl Tool for Echo {
    const NAME: &'static str = "echo";
    type Args = Text;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        "Return the text.".to_owned()
    }

    fn parameters(&self) -> Value {
        let properties = json!({ "text": { "type": "string" } });
        json!({ "type": "object", "properties": properties, "required": ["text"] })
    }

    async fn call(&self, _: &mut ToolContext, Text { text }: Text) -> Result<String, Infallible> {
        Ok(text)
    }
}
