//! The six tools. Their descriptions are short, because every turn pays for them.

mod edit;
mod list;
mod nearest;
mod read;
mod search;
mod shell;
mod write;

use std::sync::Arc;

use agent_op::{Effect, Policy, Tool, ToolError, Toolbox, typed_tool};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::Place;
use crate::files::{Cancelled, Files};

/// Held from reading a file to replacing it, so that edits made at once all land.
static CHANGING: Mutex<()> = Mutex::new(());

pub(crate) fn toolbox(place: &Place) -> Toolbox {
    let place = Arc::new(place.clone());
    let reads = Policy::from(Effect::ReadOnly);
    // A change runs on a thread that dropping its future wouldn't stop.
    let changes = |effect| Policy { uninterruptible: true, ..Policy::from(effect) };

    let mut tools = Toolbox::new().with(file_tool(&place, read::ABOUT, reads, read::run));
    if place.writable || !place.also_write.is_empty() {
        tools = tools
            .with(file_tool(&place, write::ABOUT, changes(Effect::Repeatable), write::run))
            // The new text may hold the old, and then a second call would match again.
            .with(file_tool(&place, edit::ABOUT, changes(Effect::Unrepeatable), edit::run));
    }
    tools
        .with(file_tool(&place, search::ABOUT, reads, search::run))
        .with(file_tool(&place, list::ABOUT, reads, list::run))
        .with(shell::Shell::new(place))
}

/// Runs `run` off the async threads, and redacts whatever it says.
fn file_tool<Args: DeserializeOwned + JsonSchema + Send + 'static>(
    place: &Arc<Place>,
    (name, description): (&str, &str),
    policy: Policy,
    run: fn(&Files, Args) -> Result<String, ToolError>,
) -> impl Tool + use<Args> {
    let place = Arc::clone(place);
    let call = move |args| {
        let place = Arc::clone(&place);
        async move {
            let on_drop = Cancelled::default();
            let (cancelled, secrets) = (on_drop.clone(), place.secrets.clone());
            let work =
                tokio::task::spawn_blocking(move || run(&Files::new(&place, cancelled)?, args));
            match work.await.map_err(ToolError::failed)? {
                Ok(text) => Ok(secrets.redact(&text)),
                Err(error) => Err(ToolError::new(error.kind, secrets.redact(&error.message))),
            }
        }
    };
    typed_tool(name, description, call).with_policy(policy)
}

/// At most `width` bytes of a line, from `start`, with marks where it was cut. Redact it first.
fn clip(line: &str, start: usize, width: usize) -> String {
    let start = line.floor_char_boundary(start);
    let end = line.floor_char_boundary(start + width);
    let before = if start > 0 { "[...]" } else { "" };
    match line.len() - end {
        0 => format!("{before}{}", &line[start..]),
        rest => format!("{before}{}[... {rest} more bytes]", &line[start..end]),
    }
}
