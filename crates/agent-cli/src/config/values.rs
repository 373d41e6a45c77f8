//! Values as people write them. A flag, a variable and a file all take the same spellings.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use agent_op::{Price, Usd};
use jiff::{Span, SpanRelativeTo};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;

/// More racing workspaces than this would swamp a machine.
const MOST_ATTEMPTS: usize = 16;

/// A positive count of tokens: `200000`, `200_000`, `200k` or `1.5M`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tokens(pub(crate) u64);

/// A positive length of time: `90s`, `1h30m`, or a number of seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeout(pub(crate) Duration);

/// Dollars for a million tokens of input and of output: `3,15`.
#[derive(Clone, Debug)]
pub(crate) struct InOut(pub(crate) Price);

/// How many attempts race.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempts(pub(crate) usize);

/// A command line that isn't blank. A blank check would pass whatever the work.
#[derive(Clone, Debug)]
pub(crate) struct CommandLine(pub(crate) String);

/// A variable that is on or off.
pub(super) struct Switch(pub(super) bool);

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "0" | "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(format!("{text:?} is neither on nor off; write 1 or 0")),
        }
    }
}

impl FromStr for Tokens {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.trim().replace('_', "").to_ascii_lowercase();
        let scaled = |suffix, scale: f64| {
            let count = plain.strip_suffix(suffix)?.trim_end().parse::<f64>().ok()? * scale;
            count.is_finite().then_some(count.round() as u64)
        };
        let count = plain.parse().ok().or_else(|| scaled('k', 1e3)).or_else(|| scaled('m', 1e6));
        count.filter(|count| *count > 0).map(Self).ok_or_else(|| {
            format!("{text:?} is not a number of tokens above 0; write it like 200000, 200k or 2M")
        })
    }
}

impl FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut plain = text.trim().to_ascii_lowercase();
        if plain.parse::<f64>().is_ok() {
            plain.push('s');
        }
        (plain.parse::<Span>().ok())
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|signed| Duration::try_from(signed).ok())
            .filter(|duration| !duration.is_zero())
            .map(Self)
            .ok_or_else(|| {
                format!("{text:?} is not a time above 0; write it like 90s, 20m or 1h30m")
            })
    }
}

impl FromStr for InOut {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rates = text.split_once(',').and_then(|(input, output)| {
            Some(Price::per_million(input.parse::<Usd>().ok()?, output.parse().ok()?))
        });
        rates.map(Self).ok_or_else(|| {
            format!(
                "{text:?} is not a price; give dollars for a million tokens in and out, like 3,15"
            )
        })
    }
}

impl FromStr for Attempts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.trim().parse().ok().filter(|count| (1..=MOST_ATTEMPTS).contains(count));
        count.map(Self).ok_or_else(|| format!("{text:?} is not a number from 1 to {MOST_ATTEMPTS}"))
    }
}

impl FromStr for CommandLine {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let blank = text.trim().is_empty();
        if blank { Err("the command is empty") } else { Ok(Self(text.to_owned())) }
    }
}

/// Reads a string, a number or a pair of numbers as a flag's value is read.
pub(super) fn parsed<'de, D: Deserializer<'de>, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    T: FromStr<Err: fmt::Display>,
{
    let scalar = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match Value::deserialize(deserializer)? {
        Value::Array(items) => items.iter().map(scalar).collect::<Vec<_>>().join(","),
        value => scalar(&value),
    };
    text.parse().map(Some).map_err(D::Error::custom)
}

/// Reads a list of strings, or one string alone.
pub(super) fn list<'de, D: Deserializer<'de>, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    T: FromStr<Err: fmt::Display>,
{
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        value => vec![value],
    };
    let read = |item: &Value| match item.as_str() {
        Some(text) => text.parse().map_err(D::Error::custom),
        None => Err(D::Error::custom("expected a string in quotes, or a list of them")),
    };
    items.iter().map(read).collect()
}

/// Like [`list`], where an empty one means something other than none.
pub(super) fn given_list<'de, D: Deserializer<'de>, T>(from: D) -> Result<Option<Vec<T>>, D::Error>
where
    T: FromStr<Err: fmt::Display>,
{
    list(from).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_times_are_read_as_people_write_them() {
        let tokens = |text: &str| text.parse().ok().map(|Tokens(count)| count);
        let good = ["200000", " 200_000", "200k", "200K", "0.2M"];
        assert_eq!(good.map(tokens), [Some(200_000); 5]);
        assert_eq!(["0", "-5", "-5k", "1.5", "1,5k", "infk", ""].map(tokens), [None; 7]);

        let seconds = |text: &str| text.parse().ok().map(|Timeout(time)| time.as_secs());
        let good = ["5400", "5400s", "90m", "90 min", "1h30m", "1.5H"];
        assert_eq!(good.map(seconds), [Some(5400); 6]);
        assert_eq!(seconds("2d"), Some(172_800));
        assert_eq!(["0", "-5s", "soon", "1mo", "nan", ""].map(seconds), [None; 6]);
    }
}
