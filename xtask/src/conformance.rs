//! Reads recorded provider responses through the model client, over HTTP.
//!
//! The recordings belong to other projects and are kept outside this one. Their folder holds
//! `anthropic`, `chat` and `responses`; in each, `NAME.sse` or `NAME.json` is a response's body and
//! `NAME.expect.json` its reading.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use agent_llm::Client;
use agent_op::{ModelError, Response, Sink};
use anyhow::{Context, ensure};
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures_util::stream;
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpListener;
use xshell::Shell;

const RECORDINGS: &str = "../shared/recorded";
/// Each folder, and a provider that speaks its format.
const FORMATS: [(&str, &str); 3] =
    [("anthropic", "anthropic"), ("chat", "chat"), ("responses", "openai")];
/// Each body is sent whole, then in HTTP chunks of these sizes, which reach the client one by one.
const CHUNK_BYTES: [usize; 6] = [usize::MAX, 1, 2, 3, 7, 251];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder of recordings, from the workspace's root.
    #[arg(default_value = RECORDINGS)]
    folder: PathBuf,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Reading {
    text: String,
    tool_calls: Vec<Call>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    /// Expected: the provider's words. Read: a message, which must hold them.
    error: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Call {
    name: String,
    /// `None` if the call was cut off.
    arguments: Option<Value>,
}

pub(crate) fn run_if_recorded(sh: &Shell) -> anyhow::Result<()> {
    if sh.path_exists(RECORDINGS) {
        return run(sh, &Args { folder: RECORDINGS.into() });
    }
    println!("skipped: conformance needs recordings in {RECORDINGS}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(sh: &Shell, args: &Args) -> anyhow::Result<()> {
    let (mut matched, mut total) = (0, 0);
    for (folder, provider) in FORMATS {
        for file in sh.read_dir(args.folder.join(folder))? {
            if !file.to_string_lossy().ends_with(".expect.json") {
                total += 1;
                match check(sh, &file, provider).await {
                    Ok(()) => matched += 1,
                    Err(error) => println!("{}: {error:#}", file.display()),
                }
            }
        }
    }
    println!("conformance: {matched} of {total} recordings match, whole and split at every byte");
    ensure!(total > 0 && matched == total, "conformance failed");
    Ok(())
}

async fn check(sh: &Shell, file: &Path, provider: &str) -> anyhow::Result<()> {
    let body = Bytes::from(sh.read_binary_file(file)?);
    let expected: Value = serde_json::from_str(&sh.read_file(file.with_extension("expect.json"))?)?;
    let status = StatusCode::from_u16(u16::deserialize(&expected["status"])?)?;
    let mut expected = Reading::deserialize(expected)?;
    if let Some(billed) = output_with_hidden_reasoning(&body) {
        println!("{}: the client adds the reasoning left out of its output count", file.display());
        expected.output_tokens = Some(billed);
    }
    for size in CHUNK_BYTES {
        let mut read = read(provider, status, body.clone(), size).await?;
        if read
            .error
            .as_ref()
            .zip(expected.error.as_ref())
            .is_some_and(|(ours, theirs)| ours.contains(theirs.trim_end_matches('.')))
        {
            read.error.clone_from(&expected.error);
        }
        ensure!(read == expected, "in chunks of {size}\nexpected {expected:?}\n     got {read:?}");
    }
    Ok(())
}

/// A reading gives the output count as reported. Gemini's leaves out reasoning that it bills for,
/// which only its total shows.
fn output_with_hidden_reasoning(body: &[u8]) -> Option<u64> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let count = |name| body["usage"][name].as_u64();
    let billed = count("total_tokens")?.checked_sub(count("prompt_tokens")?)?;
    (billed > count("completion_tokens")?).then_some(billed)
}

async fn read(
    provider: &str,
    status: StatusCode,
    body: Bytes,
    size: usize,
) -> anyhow::Result<Reading> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let app = axum::Router::new().fallback(move |_request: Bytes| async move {
        let chunks: Vec<_> =
            body.chunks(size).map(|it| Ok::<_, Infallible>(body.slice_ref(it))).collect();
        (status, Body::from_stream(stream::iter(chunks)))
    });
    let server = tokio::spawn(axum::serve(listener, app).into_future());

    let client = Client::builder().base_url(provider, url).build()?;
    let (show, shown) = mpsc::channel();
    let sink = Sink::new(move |text| drop(show.send(text.to_owned())));
    let outcome = client.call(format!("{provider}:recorded"), "Go on.", &sink).await;
    server.abort();
    reading(outcome, shown.try_iter().collect())
}

fn reading(outcome: Result<Response, ModelError>, text: String) -> anyhow::Result<Reading> {
    let (reply, error) = match outcome {
        Ok(reply) => {
            // A refusal's explanation is in the reply, but is never shown as the model's text.
            let refused = reply.stop == agent_op::StopReason::Refusal;
            ensure!(refused || *reply.content == text, "{text:?} was shown for {reply:?}");
            (reply, None)
        }
        Err(error) => (Response { usage: error.usage, ..Response::default() }, Some(error.message)),
    };
    let mut tool_calls = Vec::new();
    for call in reply.tool_calls.iter() {
        ensure!(!call.id.is_empty(), "{call:?} has no id");
        let arguments = serde_json::from_str(&call.arguments).context("reading arguments")?;
        tool_calls.push(Call { name: call.name.to_string(), arguments: Some(arguments) });
    }
    let cut_off = reply.cut_off_calls.iter();
    tool_calls.extend(cut_off.map(|call| Call { name: call.name.to_string(), arguments: None }));
    Ok(Reading {
        text,
        tool_calls,
        input_tokens: reply.usage.map(|usage| usage.input_tokens),
        output_tokens: reply.usage.map(|usage| usage.output_tokens),
        error,
    })
}
