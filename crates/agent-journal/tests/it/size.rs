//! How much of the disk a store takes.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use agent_harness::Agent;
use agent_interp::Interpreter;
use agent_interp::testing::{ScriptedModel, calls};
use agent_op::{Effect, Event, Message, Response, Toolbox, Usage, typed_tool};
use serde_json::{Value, json};

use crate::support::{new_run, store};

#[path = "../../benches/echo/mod.rs"]
mod echo;

fn bytes_in(folder: &Path) -> u64 {
    let entries = folder.read_dir().expect("the store's folder").flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

#[tokio::test]
async fn two_hundred_turns_of_random_text_take_little_more_than_the_text() {
    let (folder, store) = store();
    let mut run = new_run(&store);
    let report = echo::interpreter().run_journaled(echo::turns(200), (), &mut run).await;
    let id = run.id().clone();
    run.end("answered", &report.outcome.into_result().unwrap()).unwrap();
    let bytes = bytes_in(folder.path());
    println!("{bytes} bytes");
    assert!((330_000..650_000).contains(&bytes), "{bytes}");

    store.claim(&id).unwrap().delete().unwrap();
    drop(store);
    assert!(bytes_in(folder.path()) < 50_000, "deleting gives the room back");
}

#[tokio::test]
async fn a_large_prompt_is_stored_once_however_many_turns_and_compactions_follow() {
    const WINDOW: u64 = 360_000;
    let turns = AtomicU64::new(0);
    let model = ScriptedModel::from_fn(move |request| {
        let last = request.prompt.last();
        if request.prompt.len() > 2 && matches!(last, Some(Message::User { .. })) {
            return Ok(Response::says("Notes: all is well."));
        }
        let turn = turns.fetch_add(1, Ordering::Relaxed) + 1;
        if turn > 1000 {
            return Ok(Response::says("Done."));
        }
        // The count that the model reports is what makes the agent compact.
        let input_tokens = if turn.is_multiple_of(16) { WINDOW * 92 / 100 } else { 250_000 };
        let usage = Some(Usage { input_tokens, output_tokens: 10, ..Usage::default() });
        Ok(Response { usage, ..calls([("echo", json!({ "turn": turn }))]) })
    });
    let model = model.with_info(|info| info.context_window = Some(WINDOW));
    let echo = typed_tool("echo", "", async |args: Value| Ok(args)).with_policy(Effect::ReadOnly);
    let agent = Agent::new("scripted").with_tools(Toolbox::new().with(echo));
    let mut random = fastrand::Rng::with_seed(0);
    let task: String = (0..1_000_000).map(|_| random.alphanumeric()).collect();

    let (folder, store) = store();
    let mut run = new_run(&store);
    let report = Interpreter::parallel(model).run_journaled(agent.run(task), (), &mut run).await;
    run.end("answered", &report.outcome.into_result().unwrap()).unwrap();

    let compacted =
        |event: &&Event| matches!(event, Event::Note(note) if note.starts_with("compacted"));
    let compactions = report.trace.events().filter(compacted).count();
    let bytes = bytes_in(folder.path());
    println!("{bytes} bytes after {compactions} compactions");
    assert!(compactions >= 60, "{compactions}");
    // The prompt takes 0.75 MB, so a second copy of it wouldn't fit.
    assert!(bytes < 750_000 + 1000 * 700, "{bytes}");
}
