//! `belay-driver URL MODEL AGENTS [STORE]`: Belay's public agent loop, streaming, under a budget
//! and with its trace. With `STORE`, each run is journaled there.

use agent_harness::Agent;
use agent_interp::Interpreter;
use agent_journal::{NewRun, Store};
use agent_llm::Client;
use agent_op::{Budget, Effect, Price, Toolbox, Usd, typed_tool};
use anyhow::{bail, ensure};
use serde_json::Value;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Echo {
    text: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [url, model, agents, store @ ..] = &args[..] else {
        bail!("usage: belay-driver URL MODEL AGENTS [STORE]");
    };
    let store = store.first().map(Store::open).transpose()?;
    let price = Price::per_million(Usd::dollars(5), Usd::dollars(25));
    let client = Client::builder().base_url(model, url).key(model, "unused").price(model, price);
    let budget = Budget { cost: Some(Usd::dollars(100_000)), tokens: Some(10_000_000_000) };
    let interpreter = Interpreter::parallel(client.build()?).with_budget(budget);

    let echo = typed_tool("echo", "Return the text.", async |Echo { text }| Ok(text));
    let tools = Toolbox::new().with(echo.with_policy(Effect::ReadOnly));
    // The script makes the same call on every turn.
    let agent = Agent::new(model.as_str()).with_tools(tools).allowing_repeats();

    let spawn = |_| tokio::spawn(run(interpreter.clone(), agent.clone(), store.clone()));
    for task in Vec::from_iter((0..agents.parse::<u32>()?).map(spawn)) {
        task.await??;
    }
    Ok(())
}

async fn run(interpreter: Interpreter, agent: Agent, store: Option<Store>) -> anyhow::Result<()> {
    let report = match store {
        None => interpreter.run(agent.run("go"), ()).await,
        Some(store) => {
            let new = NewRun {
                kind: "bench".into(),
                task: "go".into(),
                setup: Value::Null,
                parent: None,
            };
            let mut journal = store.create(new)?;
            let report = interpreter.run_journaled(agent.run("go"), (), &mut journal).await;
            journal.end("answered", &Value::Null)?;
            report
        }
    };
    ensure!(report.spend.cost > Usd::ZERO && !report.spend.estimated, "the usage wasn't counted");
    ensure!(report.outcome.into_result()? == "done", "the agent gave another answer");
    Ok(())
}
