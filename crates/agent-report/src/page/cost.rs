//! Spend over time, against the budget.

use agent_op::{Spend, Usd};
use maud::{Markup, html};

use super::timeline::percent;
use crate::{Account, units};

/// A budget more than this many times the spend is off the chart, or the line would lie flat.
const LARGEST_SCALE: u64 = 20;

/// Money or, for models that have no price, tokens.
struct Measure {
    name: &'static str,
    of: fn(&Spend) -> u64,
    show: fn(u64) -> String,
    ceiling: Option<u64>,
}

pub(super) fn chart(account: &Account<'_>) -> Markup {
    let (spend, budget) = (account.spend(), account.budget);
    let Measure { name, of, show, ceiling } = match spend.cost {
        Usd::ZERO => Measure {
            name: "tokens",
            of: Spend::tokens,
            show: units::count,
            ceiling: budget.tokens,
        },
        _ => Measure {
            name: "cost",
            of: |spend| spend.cost.as_nanos(),
            show: |nanos| Usd::nanos(nanos).to_string(),
            ceiling: budget.cost.map(Usd::as_nanos),
        },
    };
    let total = of(&spend);
    if total == 0 {
        return html! {};
    }
    let in_view = ceiling.filter(|ceiling| ceiling / LARGEST_SCALE <= total);
    let top = in_view.unwrap_or(0).max(total) as f64 * 1.25;
    let y = |amount: u64| 100.0 - 100.0 * amount as f64 / top;

    let (mut line, mut so_far, duration) = ("M0 100".to_owned(), 0_u64, account.duration);
    for entry in account.trace.entries() {
        if let Some(spend) = entry.event.spend() {
            so_far = so_far.saturating_add(of(&spend));
            line += &format!("H{:.2}V{:.2}", percent(entry.at, duration), y(so_far));
        }
    }
    html! {
        span { (name) }
        div.cost {
            svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                path.area d={ (line) "H100V100Z" } {}
                path.spent d={ (line) "H100" } {}
                @if let Some(ceiling) = in_view { path.ceiling d={ "M0 " (y(ceiling)) "H100" } {} }
            }
            p {
                @if spend.estimated { "≤ " }
                (show(total))
                @if let Some(ceiling) = ceiling.filter(|ceiling| *ceiling > 0) {
                    (format!(", {:.1}% of ", 100.0 * total as f64 / ceiling as f64))
                    span.dashed[in_view.is_some()] { "the budget of " (show(ceiling)) }
                }
            }
        }
    }
}
