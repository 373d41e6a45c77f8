//! A run as one HTML file.
//!
//! The `html!` macro escapes all that it is given. The page's policy forbids scripts and requests
//! as well.

mod cost;
mod diff;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::steps::{self, Kind, Step, branch_name};
use crate::{Account, one_line, units};

const STYLE: &str = include_str!("page/style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'";
/// A browser lays out only the groups of this many steps that are in view.
const STEPS_IN_A_GROUP: usize = 50;

pub(crate) fn render(account: &Account<'_>) -> Markup {
    let steps = steps::of(account.trace);
    let title = one_line(account.title, 200);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (header(account, &title, &steps))
                section {
                    h2 { "Timeline" (timeline::legend()) }
                    div.card.charts {
                        (timeline::lanes(&steps, account.duration))
                        (cost::chart(account))
                        (timeline::axis(account.duration))
                    }
                }
                (checks(&steps))
                (diff::section(account.diff))
                (transcript(&steps))
            }
        }
    }
}

fn header(account: &Account<'_>, title: &str, steps: &[Step<'_>]) -> Markup {
    let spend = account.spend();
    let calls = |kind| steps.iter().filter(|step| step.kind == kind).count();
    let ceiling = account.budget.cost.map_or("cost".to_owned(), |cost| format!("of {cost}"));
    let figures = [
        (units::cost(&spend), ceiling),
        (units::count(spend.tokens()), format!("tokens: {}", units::tokens(&spend))),
        (units::duration(account.duration), "running time".to_owned()),
        (calls(Kind::Model).to_string(), "model calls".to_owned()),
        (calls(Kind::Tool).to_string(), "tool calls".to_owned()),
    ];
    html! {
        header {
            h1 {
                @if !account.status.is_empty() {
                    span.status data-status=(account.status) { (account.status.replace('_', " ")) }
                }
                (title)
            }
            dl.facts { @for (label, value) in account.facts { div { dt { (label) } dd { (value) } } } }
            @if !account.summary.is_empty() { p.prose.summary { (account.summary.trim()) } }
            div.card.figures { @for (value, label) in figures { div { b { (value) } (label) } } }
        }
    }
}

/// Each round of checks. Those of earlier rounds show what the model had to put right.
fn checks(steps: &[Step<'_>]) -> Markup {
    let checks: Vec<_> = steps.iter().filter(|step| step.kind == Kind::Check).collect();
    html! {
        @if !checks.is_empty() {
            section { h2 { "Checks" } div.card { @for check in checks { (step(check, None)) } } }
        }
    }
}

fn transcript(steps: &[Step<'_>]) -> Markup {
    html! {
        section {
            h2 { "Transcript" }
            div.card {
                @for (group, steps) in steps.chunks(STEPS_IN_A_GROUP).enumerate() {
                    div.group {
                        @for (index, one) in (group * STEPS_IN_A_GROUP..).zip(steps) {
                            (step(one, Some(index)))
                        }
                    }
                }
            }
        }
    }
}

/// With an `index`, the timeline can link to it.
fn step(step: &Step<'_>, index: Option<usize>) -> Markup {
    let heading = html! {
        time { (units::duration(step.start)) }
        span.kind { (step.kind.name()) }
        span.title {
            @if !step.branch.is_empty() { span.branch { (branch_name(&step.branch)) } }
            (step.title)
        }
        @if !step.remark.is_empty() { span.remark { (step.remark) } }
        span.measures { (step.measures()) }
    };
    html! {
        div.step.(step.kind.name()).wrong[step.went_wrong] id=[index.map(|i| format!("s{i}"))] {
            @if step.kind.is_output() && !step.parts.is_empty() {
                details {
                    summary.line { (heading) }
                    @for (label, text) in &step.parts {
                        pre { @if !label.is_empty() { i { (label) } } code { (text.trim_end()) } }
                    }
                }
            } @else {
                div.line { (heading) }
                @for (_, text) in &step.parts { p.prose { (text.trim()) } }
            }
        }
    }
}
