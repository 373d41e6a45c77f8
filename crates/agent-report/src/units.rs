//! Times, counts and money, as people read them.

use std::time::Duration;

use agent_op::{Spend, Usd};

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// A count such as `950`, `12.3k` or `20M`.
pub fn count(count: u64) -> String {
    let (scale, suffix) = match count {
        ..10_000 => return count.to_string(),
        10_000..999_950 => (1e3, "k"),
        _ => (1e6, "M"),
    };
    format!("{}{suffix}", format!("{:.1}", count as f64 / scale).trim_end_matches(".0"))
}

/// What was spent, with an estimate marked as an upper bound. Tokens that cost nothing may not have
/// been free, so they read `no price`.
pub fn cost(spend: &Spend) -> String {
    if spend.cost == Usd::ZERO && spend.tokens() > 0 {
        return "no price".to_owned();
    }
    format!("{}{}", if spend.estimated { "≤ " } else { "" }, spend.cost)
}

pub(crate) fn tokens(spend: &Spend) -> String {
    format!("{} in, {} out", count(spend.input_tokens), count(spend.output_tokens))
}
