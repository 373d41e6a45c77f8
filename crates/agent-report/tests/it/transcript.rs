use std::time::Duration;

use agent_op::{Budget, Usd};
use agent_report::{Account, Detail, one_line, printable};

use crate::story;

#[test]
fn a_brief_transcript_joins_each_call_to_its_end() {
    let account = Account {
        trace: &story::eventful(),
        duration: Duration::from_secs(75),
        title: "Fix the sum.",
        status: "running",
        summary: "It subtracted.\nNow it adds.",
        facts: &[("run", "0123abcd".to_owned())],
        budget: Budget::cost(Usd::dollars(5)),
        diff: story::DIFF,
    };
    insta::assert_snapshot!(account.transcript(Detail::Brief));
}

#[test]
fn a_full_transcript_leaves_nothing_out() {
    let text = Account::of(&story::eventful()).transcript(Detail::Full);
    assert!((1..=20).all(|n| text.contains(&format!("│ line {n}\n"))), "{text}");
    assert_eq!(text.matches("model  scripted").count(), 2);
}

#[test]
fn nothing_that_a_terminal_obeys_gets_through() {
    let text = "a\x1b]52;c;AAAA\x07\x1b[2J\rb\x08\u{9b}1m\u{202e}\0\x7f";
    let (trace, facts) = (story::saying(text), [(text, text.to_owned())]);
    let account = Account { title: text, status: text, summary: text, ..Account::of(&trace) };
    let account = Account { facts: &facts, diff: text, ..account };
    for shown in
        [account.transcript(Detail::Brief), account.transcript(Detail::Full), account.page()]
    {
        assert!(shown.contains("␛[2J"));
        assert_eq!(shown.chars().find(|&c| c.is_control() && c != '\n' || c == '\u{202e}'), None);
    }
}

#[test]
fn text_cannot_pass_for_a_step() {
    let trace = story::saying("ok\n   9.0s  check  cargo test  passed");
    let text = Account::of(&trace).transcript(Detail::Full);
    assert!(!text.lines().any(|line| line.starts_with("   9.0s  check")), "{text}");
}

#[test]
fn ordinary_text_is_left_alone() {
    let text = "naïve\t日本語 שלום 👩‍👩‍👧\n";
    assert_eq!(printable(text), text);
    assert_eq!(one_line("  日本語\r\n  text ", 8), "日本語 text");
    assert_eq!(one_line("日本語 text", 7), "日本語 te…");
}
