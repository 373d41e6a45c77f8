//! Money, as an integer.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const NANOS_PER_DOLLAR: u64 = 1_000_000_000;

/// An amount of US dollars, counted (and serialized) in billionths.
///
/// ```
/// use agent_op::Usd;
///
/// assert_eq!("$0.50".parse(), Ok(Usd::cents(50)));
/// assert_eq!(Usd::dollars(5).to_string(), "$5.00");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Usd(u64);

/// The text is not an amount of dollars.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an amount of dollars; write it like 5, $5 or 0.50")]
pub struct ParseUsdError(String);

impl Usd {
    /// No money.
    pub const ZERO: Self = Self(0);

    /// Whole dollars.
    pub const fn dollars(dollars: u64) -> Self {
        Self(dollars.saturating_mul(NANOS_PER_DOLLAR))
    }

    /// Whole cents.
    pub const fn cents(cents: u64) -> Self {
        Self(cents.saturating_mul(NANOS_PER_DOLLAR / 100))
    }

    /// Billionths of a dollar.
    pub const fn nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The nearest amount, or `None` if `dollars` is negative, too large or not a number.
    pub fn from_f64(dollars: f64) -> Option<Self> {
        let nanos = (dollars * NANOS_PER_DOLLAR as f64).round();
        (0.0..u64::MAX as f64).contains(&nanos).then_some(Self(nanos as u64))
    }

    /// The amount in billionths of a dollar.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The amount in dollars, for display and JSON.
    pub fn as_f64(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR as f64
    }

    /// The sum, or the largest amount if it overflows.
    pub const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, or zero if `other` is more.
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl FromStr for Usd {
    type Err = ParseUsdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim();
        let number = number.strip_prefix('$').unwrap_or(number).trim_start();
        number.parse().ok().and_then(Self::from_f64).ok_or_else(|| ParseUsdError(text.to_owned()))
    }
}

/// Shows cents, and up to four more digits where the amount has them.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.0.div_ceil(1000);
        let fraction = format!("{:06}", micros % 1_000_000);
        f.pad(&format!("${}.{:0<2}", micros / 1_000_000, fraction.trim_end_matches('0')))
    }
}
