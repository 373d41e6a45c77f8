//! Runs the harness with the default model of whichever API key is set.

use std::path::Path;

use agent_harness::{Job, run_harness};
use agent_interp::Interpreter;
use agent_op::{Budget, Usd};
use anyhow::{Context, bail};
use document_in_rust::Publisher;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, task] = arguments.as_slice() else {
        bail!("usage: document-in-rust FOLDER TASK, where FOLDER holds sources/ and site/");
    };
    let publisher = Publisher {
        sources: Path::new(folder).join("sources"),
        site: Path::new(folder).join("site"),
        page: "announcement.md".to_owned(),
    };

    let client = agent_llm::Client::from_env();
    let model = client.default_model().context("set ANTHROPIC_API_KEY or OPENAI_API_KEY")?;
    let interpreter = Interpreter::parallel(client).with_budget(Budget::cost(Usd::dollars(1)));
    let report = run_harness(&interpreter, publisher, Job::new("page", model, task.as_str())).await;
    println!("{}", report.outcome.into_result()?.delivery.changes);
    Ok(())
}
