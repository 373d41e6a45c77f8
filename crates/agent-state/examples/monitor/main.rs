//! Agents that watch HTTP services through one shared state.
//!
//! Each service has a prober, which records its health, and a responder, which sleeps until it is
//! down, asks a model to triage it, raises an alert and clears that on recovery. A watcher draws the
//! table. With no arguments it watches services of its own, with a scripted model.

mod agents;
mod demo;
mod table;

use std::future::{pending, ready};
use std::time::Duration;

use agent_interp::Interpreter;
use agent_llm::Client;
use agent_op::{Budget, Model};
use agent_state::SharedState;
use clap::Parser;
use reqwest::Url;

use crate::agents::{Monitor, Service};
use crate::table::Table;

/// Watches HTTP services, and has a model triage those that go down.
#[derive(Parser)]
struct Args {
    /// What to watch. The default is three services on loopback, which fail now and then
    #[arg(value_parser = http_url)]
    urls: Vec<Url>,
    /// A real model, as provider:name, with its key in the environment. The default is scripted
    #[arg(long)]
    model: Option<String>,
    /// The model's server, such as http://127.0.0.1:8080/v1
    #[arg(long, requires = "model")]
    base_url: Option<String>,
    /// The most tokens to spend on each service, over all its outages
    #[arg(long, default_value_t = 20_000)]
    max_tokens: u64,
    /// Seconds between probes
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    every: u64,
    /// Stop after this many seconds. The default is to go on until Ctrl-C
    #[arg(long)]
    seconds: Option<u64>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let (interpreter, model) = choose_model(&args)?;
    let mut table = Table::new(match &args.model {
        Some(_) => format!("Triage by {model}"),
        None => "Triage by a scripted model; --model gives a real one".to_owned(),
    });
    let services = match args.urls.is_empty() {
        true => demo::start().await?,
        false => {
            args.urls.into_iter().map(|url| Service::new(without_secrets(&url), url)).collect()
        }
    };
    let monitor = Monitor {
        state: SharedState::default(),
        interpreter,
        model,
        budget: Budget::tokens(args.max_tokens),
        every: Duration::from_secs(args.every),
    };

    let watcher = monitor.state.watch_changes(move |state| {
        table.draw(&state);
        ready(())
    });
    let time_up = async {
        match args.seconds {
            Some(seconds) => tokio::time::sleep(Duration::from_secs(seconds)).await,
            None => pending().await,
        }
    };
    tokio::select! {
        failed = monitor.watch(services) => failed?,
        () = time_up => {}
    }
    watcher.cancel().await;
    Ok(())
}

fn choose_model(args: &Args) -> anyhow::Result<(Interpreter, Model)> {
    let Some(name) = &args.model else {
        return Ok((Interpreter::parallel(demo::scripted_model()), "scripted".into()));
    };
    let mut builder = Client::builder().env();
    if let Some(url) = &args.base_url {
        builder = builder.base_url(name, url);
    }
    let client = builder.build()?;
    let model = client.check(name.as_str())?.model;
    Ok((Interpreter::parallel(client), model))
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write a whole URL, such as https://example.com/health")
}

/// A name to show and to tell a model: the URL without its credentials or its query.
fn without_secrets(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path().trim_end_matches('/')
}
