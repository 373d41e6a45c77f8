//! Phases and calls against time, with a lane for each branch.

use std::collections::BTreeMap;
use std::time::Duration;

use maud::{Markup, html};

use crate::steps::{Kind, Step, branch_name};
use crate::units;

/// Branches beyond this many share one lane.
const BRANCHES: usize = 12;
/// In percent of the width, so that the shortest call can still be seen.
const THINNEST_BAR: f64 = 0.12;

/// A step's place in the transcript, and when it ended.
type Bar<'a> = (usize, &'a Step<'a>, Duration);

pub(super) fn lanes(steps: &[Step<'_>], total: Duration) -> Markup {
    let mut branches: BTreeMap<&[u32], Vec<Bar<'_>>> = BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        if matches!(step.kind, Kind::Phase | Kind::Model | Kind::Tool | Kind::Question) {
            branches.entry(&step.branch).or_default().push((
                index,
                step,
                step.end.unwrap_or(total),
            ));
        }
    }
    let others: Vec<_> = branches.values().skip(BRANCHES).flatten().copied().collect();
    html! {
        @for (branch, bars) in branches.iter().take(BRANCHES) {
            @let last = if branch.is_empty() { total } else { end_of(branch, steps, total) };
            @let name = if branch.is_empty() { "calls".to_owned() } else { format!("branch {}", branch_name(branch)) };
            (lane(if branch.is_empty() { "phases" } else { &name }, &phases(bars, last), total))
            (lane(&name, &calls(bars), total))
        }
        (lane(&format!("{} more", branches.len().saturating_sub(BRANCHES)), &calls(&others), total))
    }
}

/// When the last thing happened in `branch` or below it.
fn end_of(branch: &[u32], steps: &[Step<'_>], total: Duration) -> Duration {
    let inside = steps.iter().filter(|step| step.branch.starts_with(branch));
    inside.map(|step| step.end.unwrap_or(step.start)).max().unwrap_or(total)
}

/// Each phase lasts until the next, or until `last`.
fn phases<'a>(bars: &[Bar<'a>], mut last: Duration) -> Vec<Bar<'a>> {
    let mut phases: Vec<_> = bars.iter().filter(|bar| bar.1.kind == Kind::Phase).copied().collect();
    for (_, step, end) in phases.iter_mut().rev() {
        (*end, last) = (last, step.start);
    }
    phases
}

fn calls<'a>(bars: &[Bar<'a>]) -> Vec<Bar<'a>> {
    bars.iter().filter(|bar| bar.1.kind != Kind::Phase).copied().collect()
}

fn lane(name: &str, bars: &[Bar<'_>], total: Duration) -> Markup {
    html! {
        @if !bars.is_empty() {
            span { (name) }
            svg.lane { @for bar in bars { (self::bar(*bar, total)) } }
        }
    }
}

fn bar((index, step, end): Bar<'_>, total: Duration) -> Markup {
    let width = (percent(end, total) - percent(step.start, total)).max(THINNEST_BAR);
    let x = format!("{:.3}%", percent(step.start, total).min(100.0 - width));
    let width = format!("{width:.3}%");
    html! {
        a.(step.kind.name()).wrong[step.went_wrong] href={ "#s" (index) } {
            title { (step.title) " (" (units::duration(end.saturating_sub(step.start))) ")" }
            @if step.kind == Kind::Phase {
                // The inner `svg` clips a name that is wider than its phase.
                svg x=(x) width=(width) data-phase=(step.title) {
                    rect width="100%" height="100%" {}
                    text x="6" y="15" { (step.title) }
                }
            } @else {
                rect x=(x) width=(width) height="100%" {}
            }
        }
    }
}

pub(super) fn axis(total: Duration) -> Markup {
    html! {
        span {}
        div.axis { @for quarter in 0..=4 { span { (units::duration(total / 4 * quarter)) } } }
    }
}

pub(super) fn legend() -> Markup {
    html! {
        small.legend {
            span.model { "model" } span.tool { "tool" } span.ask { "approval" }
            span.wrong { "failed or cancelled" }
        }
    }
}

pub(super) fn percent(at: Duration, total: Duration) -> f64 {
    if total.is_zero() { 0.0 } else { 100.0 * at.div_duration_f64(total) }
}
