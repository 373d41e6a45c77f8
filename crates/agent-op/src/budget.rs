//! Ceilings, and what is spent under them.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Price, Usage, Usd};

/// The most that a program may spend on model calls. `None` is no ceiling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// The ceiling on cost. Under one, a model with no known price is refused.
    pub cost: Option<Usd>,
    /// The ceiling on input plus output tokens.
    pub tokens: Option<u64>,
}

impl Budget {
    /// No ceiling at all.
    pub const UNLIMITED: Self = Self { cost: None, tokens: None };

    /// A ceiling on cost alone.
    pub const fn cost(cost: Usd) -> Self {
        Self { cost: Some(cost), tokens: None }
    }

    /// A ceiling on tokens alone.
    pub const fn tokens(tokens: u64) -> Self {
        Self { cost: None, tokens: Some(tokens) }
    }

    /// What is left of this budget after `spend`.
    pub fn less(self, spend: &Spend) -> Self {
        Self {
            cost: self.cost.map(|cost| cost.saturating_sub(spend.cost)),
            tokens: self.tokens.map(|tokens| tokens.saturating_sub(spend.tokens())),
        }
    }
}

/// What model calls have cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    /// The money. Calls to a model with no known price add nothing.
    pub cost: Usd,
    /// Tokens sent, cached ones included.
    pub input_tokens: u64,
    /// Tokens generated, reasoning included.
    pub output_tokens: u64,
    /// Whether part of this is an upper estimate, for a call whose usage never arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Spend {
    /// What a call comes to. A cost that the provider reported beats `price`.
    pub fn of(usage: &Usage, price: Option<&Price>) -> Self {
        Self {
            cost: usage.cost.or_else(|| Some(price?.cost(usage))).unwrap_or_default(),
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            estimated: false,
        }
    }

    /// Input plus output.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.estimated = self.estimated || other.estimated;
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.estimated { "at most " } else { "" };
        write!(f, "{bound}{}, {} in, {} out", self.cost, self.input_tokens, self.output_tokens)
    }
}

/// Which ceiling was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Exhausted {
    /// What is left can't pay for the next model call.
    #[error("the cost budget is used up")]
    Cost,
    /// The next model call doesn't fit the tokens that are left.
    #[error("the token budget is used up")]
    Tokens,
    /// The run's own deadline has passed.
    #[error("the time is up")]
    Time,
}

/// A [`timeout`](crate::timeout) cancelled its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("timed out")]
pub struct TimedOut;
