//! A model's price and limits: what the user gave, else what the `genai-prices` table says.
//!
//! The table is asked by the server's URL, never by the model's name alone: a `gpt-5` on someone's
//! own server doesn't cost what OpenAI's does. It prices calls and doesn't show its rates, so they
//! are found by pricing a few made-up calls.

use std::time::{Duration, SystemTime};

use agent_op::{ModelInfo, Price, Rates, Tier, Usd};
use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};

use crate::presets::Dialect;
use crate::route::Route;

/// Ollama's usual window. Past it, Ollama drops the start of a prompt and reports nothing.
const OLLAMA_WINDOW: u64 = 4096;
/// No tier of any model starts above this.
const LONGEST_INPUT: u64 = 1 << 24;
const HOUR: Duration = Duration::from_secs(3600);

/// What the user said about a model.
pub(crate) struct Given {
    pub(crate) price: Option<Price>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u32>,
}

pub(crate) fn describe(route: &Route, given: &Given) -> ModelInfo {
    // Loading the table is most of a cold start. It lists only public servers, which use TLS.
    let public = !route.endpoint.loopback && route.url.scheme() == "https";
    let wanted = given.price.is_none() || given.context_window.is_none();
    let listing = (public && wanted).then(|| Listing::at_its_dearest(route)).flatten();
    let own_ollama =
        route.server.dialect == Dialect::Ollama && !public && !route.name.ends_with("cloud");

    let context_window = (given.context_window)
        .or_else(|| listing?.context_window())
        .or(own_ollama.then_some(OLLAMA_WINDOW));
    let quarter = context_window.and_then(|window| u32::try_from(window / 4).ok());
    let usual = usual_cap(route).min(quarter.unwrap_or(u32::MAX)).max(1);
    ModelInfo {
        price: given.price.clone().or_else(|| listing?.price()),
        context_window,
        max_output_tokens: given.max_output_tokens.unwrap_or(usual),
    }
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

/// One model's entry in the table, at one time.
#[derive(Clone, Copy)]
struct Listing<'a> {
    provider: &'static str,
    model: &'a str,
    time: SystemTime,
}

impl<'a> Listing<'a> {
    /// Some providers charge less at night. A budget must hold at any hour of the run.
    fn at_its_dearest(route: &'a Route) -> Option<Self> {
        let provider =
            Calculator::bundled().find_provider(None, Some(&route.endpoint.url)).ok()??;
        let (provider, now) = (provider.id(), SystemTime::now());
        let hours = (0..24).map(|n| Self { provider, model: &route.name, time: now + HOUR * n });
        let priced = hours.map_while(|it| Some((it, it.output_rate(1)?)));
        priced.max_by_key(|(_, rate)| *rate).map(|(listing, _)| listing)
    }

    fn context_window(self) -> Option<u64> {
        let id = self.quote(&[])?.model_id;
        let models = |own: bool| {
            let providers = Calculator::bundled().providers();
            providers.filter(move |it| (it.id() == self.provider) == own).flat_map(|it| it.models())
        };
        // A reseller's entry may be the maker's own.
        models(true).chain(models(false)).find(|model| model.id() == id)?.context_window()
    }

    fn price(self) -> Option<Price> {
        let base = self.rates(1)?;
        // An entry without rates prices every call at nothing, which is not the same as free.
        if base.output == Usd::ZERO && !self.model.ends_with(":free") {
            return None;
        }
        let mut tiers = Vec::new();
        let (mut low, mut rates) = (1, base);
        while self.rates(LONGEST_INPUT)? != rates {
            let mut high = LONGEST_INPUT;
            while high - low > 1 {
                let middle = low.midpoint(high);
                *(if self.rates(middle)? == rates { &mut low } else { &mut high }) = middle;
            }
            rates = self.rates(high)?;
            tiers.push(Tier { above_input_tokens: low, rates });
            low = high;
        }
        Some(Price { base, tiers })
    }

    /// The rates for a call with this much input.
    fn rates(self, input: u64) -> Option<Rates> {
        let rate = |kind: UsageKey| {
            let quote = self.quote(&[(UsageKey::INPUT_TOKENS, input), (kind, input)])?;
            per_million(quote.input_price, input)
        };
        Some(Rates {
            input: rate(UsageKey::INPUT_TOKENS)?,
            output: self.output_rate(input)?,
            cache_read: rate(UsageKey::CACHE_READ_TOKENS)?,
            cache_write: rate(UsageKey::CACHE_WRITE_TOKENS)?,
        })
    }

    fn output_rate(self, input: u64) -> Option<Usd> {
        let quote = self.quote(&[(UsageKey::INPUT_TOKENS, input), (UsageKey::OUTPUT_TOKENS, 1)])?;
        per_million(quote.output_price, 1)
    }

    fn quote(self, counts: &[(UsageKey, u64)]) -> Option<PriceCalculation> {
        let mut usage = Usage::new();
        for (key, count) in counts {
            usage.insert(key.clone(), *count as f64);
        }
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider);
        Calculator::bundled().calculate(&request.with_timestamp(self.time)).ok()
    }
}

fn per_million(dollars: f64, tokens: u64) -> Option<Usd> {
    Usd::from_f64(dollars / tokens as f64 * 1e6)
}
