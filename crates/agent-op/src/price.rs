//! What a model charges.

use std::iter;

use serde::{Deserialize, Serialize};

use crate::{Usage, Usd};

const MILLION: u128 = 1_000_000;

/// A model's prices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    /// The rates for a call that reaches no tier.
    pub base: Rates,
    /// Other rates for long inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

/// Prices for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates {
    /// Input that is neither read from nor written to the cache.
    pub input: Usd,
    /// Output, reasoning included.
    pub output: Usd,
    /// Input read from the cache.
    pub cache_read: Usd,
    /// Input written to the cache.
    pub cache_write: Usd,
}

/// Rates that apply to the whole of a call whose input is long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tier {
    /// The tier applies when the input has more tokens than this.
    pub above_input_tokens: u64,
    /// The rates from there on.
    pub rates: Rates,
}

impl Price {
    /// One rate for all input and one for output, each for a million tokens.
    pub fn per_million(input: Usd, output: Usd) -> Self {
        let base = Rates { input, output, cache_read: input, cache_write: input };
        Self { base, tiers: Vec::new() }
    }

    /// The cost of a call by these prices, rounded up.
    pub fn cost(&self, usage: &Usage) -> Usd {
        let tier = self.tiers_reached(usage.input_tokens).max_by_key(|t| t.above_input_tokens);
        let rates = tier.map_or(&self.base, |tier| &tier.rates);
        let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
        total([
            (usage.input_tokens.saturating_sub(cached), rates.input),
            (usage.cache_read_tokens, rates.cache_read),
            (usage.cache_write_tokens, rates.cache_write),
            (usage.output_tokens, rates.output),
        ])
    }

    /// The most that a call of at most these sizes can cost.
    pub fn worst_case(&self, input_tokens: u64, output_tokens: u64) -> Usd {
        let (input, output) = self.dearest(input_tokens);
        total([(input_tokens, input), (output_tokens, output)])
    }

    /// The largest output whose [`worst_case`](Self::worst_case) is within `funds`, or `None` if
    /// the input alone is not.
    pub fn affordable_output(&self, input_tokens: u64, funds: Usd) -> Option<u64> {
        let (input, output) = self.dearest(input_tokens);
        let left = (nanos(funds) * MILLION).checked_sub(u128::from(input_tokens) * nanos(input))?;
        Some(left.checked_div(nanos(output)).and_then(|n| n.try_into().ok()).unwrap_or(u64::MAX))
    }

    /// The highest input and output rates that an input of up to this size can meet.
    fn dearest(&self, input_tokens: u64) -> (Usd, Usd) {
        let rates = self.tiers_reached(input_tokens).map(|tier| &tier.rates);
        iter::once(&self.base).chain(rates).fold((Usd::ZERO, Usd::ZERO), |(input, output), r| {
            (input.max(r.input).max(r.cache_read).max(r.cache_write), output.max(r.output))
        })
    }

    fn tiers_reached(&self, input_tokens: u64) -> impl Iterator<Item = &Tier> {
        self.tiers.iter().filter(move |tier| input_tokens > tier.above_input_tokens)
    }
}

fn total<const N: usize>(items: [(u64, Usd); N]) -> Usd {
    let amounts = items.map(|(tokens, rate)| u128::from(tokens) * nanos(rate));
    let sum = amounts.into_iter().fold(0, u128::saturating_add);
    Usd::nanos(sum.div_ceil(MILLION).try_into().unwrap_or(u64::MAX))
}

fn nanos(amount: Usd) -> u128 {
    amount.as_nanos().into()
}
