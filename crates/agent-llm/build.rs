//! Looks up the usual models in the price table ahead of time.
//!
//! Loading the table takes ten times as long as all the rest of a start, and triples its memory.
//! With these answers built in, only an unusual name loads it.

#[path = "src/catalog/listing.rs"]
mod listing;

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use genai_prices::Calculator;

use self::listing::{HOUR, Listing};

/// Each host, and how the names of its usual models begin.
const USUAL: &[(&str, &str)] = &[
    ("api.anthropic.com", ""),
    ("api.groq.com", ""),
    ("api.mistral.ai", ""),
    ("api.openai.com", ""),
    ("generativelanguage.googleapis.com", "gemini"),
    ("openrouter.ai", "anthropic/"),
];
/// 1 January 2027. A fixed date keeps the build reproducible.
const START: Duration = Duration::from_secs(1_798_761_600);

fn main() -> Result<(), Box<dyn Error>> {
    let mut rows = String::new();
    for (host, prefix) in USUAL {
        let url = format!("https://{host}/");
        let Some(provider) = Calculator::bundled().find_provider(None, Some(&url))? else {
            continue;
        };
        for model in provider.models().map(|it| it.id()).filter(|id| id.starts_with(prefix)) {
            let listing = Listing { provider: provider.id(), model, time: UNIX_EPOCH + START };
            if let Some(steps) = listing.steps().filter(|_| is_settled(listing)) {
                let window = listing.context_window();
                writeln!(rows, "({host:?}, {model:?}, {window:?}, &{steps:?}),")?;
            }
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("usual.rs"), format!("&[{rows}]"))?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

/// Whether the price is the same at each hour of the day, and in each month of the next four years.
fn is_settled(listing: Listing<'_>) -> bool {
    let (now, month_and_hour) = (listing.sample(), HOUR * (30 * 24 + 1));
    (1..=48).all(|n| Listing { time: listing.time + month_and_hour * n, ..listing }.sample() == now)
}
