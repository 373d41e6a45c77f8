//! Finds what an edit that missed was probably aiming at.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::clip;
use crate::secrets::REDACTED;

/// Lines are compared by their starts, and only so many of them, to keep a miss quick.
const COMPARED_BYTES: usize = 200;
const COMPARED_LINES: usize = 50_000;
const MOST_REPEATS: usize = 8;
const LEAST_LIKENESS: f64 = 0.5;
const WIDEST_LINE: usize = 500;

/// Shows the lines of `content` that are most like `old`, in about `limit` bytes at most.
pub(super) fn advice(content: &str, old: &str, limit: usize) -> String {
    if old.contains(REDACTED) {
        return format!("{REDACTED} stands for a secret, so edit only the text around it");
    }
    let (lines, wanted): (Vec<_>, Vec<_>) = (content.lines().collect(), old.lines().collect());
    let Some(start) = by_same_lines(&lines, &wanted).or_else(|| by_like_line(&lines, &wanted))
    else {
        return "Nothing there is like it. Read the file again".into();
    };
    let found = &lines[start..lines.len().min(start + wanted.len())];
    let mut advice = String::from(if squeeze(&found.concat()).contains(&squeeze(old)) {
        "This differs only in whitespace (tabs, spaces or line breaks); copy it exactly:"
    } else {
        "The nearest text is:"
    });
    for (number, line) in (start + 1..).zip(found) {
        if advice.len() > limit {
            break;
        }
        advice += &format!("\n{number}|{}", clip(line, 0, WIDEST_LINE));
    }
    advice
}

/// Each line that is in both votes, by its length, for the start that would align them.
fn by_same_lines(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let mut offsets: HashMap<String, Vec<usize>> = HashMap::new();
    for (offset, line) in wanted.iter().enumerate() {
        offsets.entry(squeeze(line)).or_default().push(offset);
    }
    let mut votes = vec![0; lines.len()];
    for (index, line) in lines.iter().enumerate() {
        let line = squeeze(line);
        for offset in offsets.get(&line).into_iter().flatten().take(MOST_REPEATS) {
            votes[index.saturating_sub(*offset)] += line.len();
        }
    }
    let (start, &most) =
        votes.iter().enumerate().max_by_key(|&(at, votes)| (votes, Reverse(at)))?;
    // A closing brace in common says nothing.
    (4 * most >= squeeze(&wanted.concat()).len().max(1)).then_some(start)
}

/// Aligns the longest wanted line with the line that is most like it.
fn by_like_line(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let key = |line: &str| squeeze(&line[..line.floor_char_boundary(COMPARED_BYTES)]);
    let (offset, longest) =
        wanted.iter().map(|line| key(line)).enumerate().max_by_key(|(_, key)| key.len())?;
    let likeness = |line: &&str| match key(line) {
        line if line.contains(&longest) => 1.0,
        line => strsim::sorensen_dice(&line, &longest),
    };
    let scores = lines.iter().take(COMPARED_LINES).map(likeness).enumerate();
    let (index, best) = scores.min_by(|a, b| b.1.total_cmp(&a.1))?;
    (best >= LEAST_LIKENESS).then_some(index.saturating_sub(offset))
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}
