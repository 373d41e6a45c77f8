//! A model's price and limits: what the user gave, else what the `genai-prices` table says.
//!
//! The table is asked about one provider, never by the model's name alone: `chat:gpt-5` on someone's
//! own server doesn't cost what OpenAI's does. That provider is the one whose URL it is. Failing
//! that, it is the one that was named, since a gateway in front of it is still billed.

mod listing;

use std::time::SystemTime;

use agent_op::{ModelInfo, Price, Rates, Tier, Usd};
use genai_prices::Calculator;
use reqwest::Url;

use self::listing::{HOUR, Listing, Nanos, Step};
use crate::presets::Dialect;
use crate::route::Route;

/// Ollama's usual window. Past it, Ollama drops the start of a prompt and reports nothing.
const OLLAMA_WINDOW: u64 = 4096;

/// What the build script found for the usual models: host, name, context window and rates.
static USUAL: &[(&str, &str, Option<u64>, &[Step])] =
    include!(concat!(env!("OUT_DIR"), "/usual.rs"));

/// What the user said about a model.
pub(crate) struct Given {
    pub(crate) price: Option<Price>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u32>,
}

pub(crate) fn describe(route: &Route, given: &Given) -> ModelInfo {
    let wanted = given.price.is_none() || given.context_window.is_none();
    let listed = || sellers(route).find_map(|url| look_up(&url, &route.name));
    let (price, window) = wanted.then(listed).flatten().unwrap_or_default();
    let own_ollama =
        route.server.dialect == Dialect::Ollama && !route.hosted && !route.name.ends_with("cloud");

    let context_window = given.context_window.or(window).or(own_ollama.then_some(OLLAMA_WINDOW));
    let quarter = context_window.and_then(|window| u32::try_from(window / 4).ok());
    let usual = usual_cap(route).min(quarter.unwrap_or(u32::MAX)).max(1);
    ModelInfo {
        price: given.price.clone().or(price),
        context_window,
        max_output_tokens: given.max_output_tokens.unwrap_or(usual),
    }
}

/// The URLs under which the table may list whoever bills for the model, likeliest first.
fn sellers(route: &Route) -> impl Iterator<Item = Url> {
    let named = route.server.base_url.and_then(|url| Url::parse(url).ok());
    let own = (!route.endpoint.loopback).then(|| route.url.clone());
    // The table lists only public servers, which use TLS. Others needn't load it.
    own.into_iter().chain(named).filter(|url| url.scheme() == "https")
}

/// The price and the context window, as far as known. `None` if the table lacks the server.
fn look_up(url: &Url, model: &str) -> Option<(Option<Price>, Option<u64>)> {
    let wanted = (url.host_str()?, model);
    if let Some((_, _, window, steps)) =
        USUAL.iter().find(|(host, name, ..)| (*host, *name) == wanted)
    {
        return Some((price(steps), *window));
    }
    let provider = Calculator::bundled().find_provider(None, Some(url.as_str())).ok()??.id();
    // Some providers charge less at night. A budget must hold at any hour of the run.
    let now = SystemTime::now();
    let hours = (0..24).map(|n| Listing { provider, model, time: now + HOUR * n });
    let dearest = hours.max_by_key(|listing| listing.sample())?;
    Some((dearest.steps().as_deref().and_then(price), dearest.context_window()))
}

fn price(steps: &[Step]) -> Option<Price> {
    let rates = |nanos: Nanos| {
        let [input, output, cache_read, cache_write] = nanos.map(Usd::nanos);
        Rates { input, output, cache_read, cache_write }
    };
    let ((_, base), tiers) = steps.split_first()?;
    let tiers =
        tiers.iter().map(|(above, it)| Tier { above_input_tokens: *above, rates: rates(*it) });
    Some(Price { base: rates(*base), tiers: tiers.collect() })
}

/// The table has no output limits, and servers refuse a cap above the model's own.
fn usual_cap(route: &Route) -> u32 {
    const OLDER: &[(&str, u32)] = &[
        ("claude-3-5", 8_192),
        ("claude-3-haiku", 4_096),
        ("deepseek-chat", 8_192),
        ("gpt-3.5", 4_096),
        ("gpt-4-", 4_096),
        ("gpt-4o", 16_384),
    ];
    let older = OLDER.iter().find(|(prefix, _)| route.name.starts_with(prefix));
    older.map_or(route.server.max_output_tokens, |(_, cap)| *cap)
}
