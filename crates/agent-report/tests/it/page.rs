use agent_op::{Branch, Budget, Trace, Usd};
use agent_report::Account;

use crate::story::{self, Story};

#[test]
fn markup_stays_text_wherever_it_is_put() {
    let page = |text: &str| {
        let (trace, facts) = (story::saying(text), [(text, text.to_owned())]);
        let diff = format!("diff --git a/{text} b/{text}\n@@ {text}\n+{text}\n");
        let account = Account { title: text, status: text, summary: text, ..Account::of(&trace) };
        Account { facts: &facts, diff: &diff, ..account }.page()
    };
    let delimiters = |page: String| page.matches(['<', '>', '"']).collect::<String>();
    let hostile = page("\"></title></pre></svg><script>alert(1)</script><img src=//x>");
    assert!(hostile.contains("&lt;script&gt;"));
    // A backslash makes JSON differ from the plain text, as the quotation mark does.
    assert_eq!(delimiters(hostile), delimiters(page("\\harmless")));
}

#[test]
fn every_bar_leads_to_a_step_and_nothing_leads_outside() {
    let page = Account::of(&story::eventful()).page();
    let links: Vec<_> = page.split("href=\"").skip(1).filter_map(|s| s.split('"').next()).collect();
    assert_eq!(links.len(), 9, "two phases, two model calls, four tool calls and a question");
    for link in links {
        assert!(page.contains(&format!("id=\"{}\"", link.strip_prefix('#').unwrap())));
    }
    assert!(page.contains("branch 0") && page.contains("branch 1"));
    assert!(!["src=", "url(", "<script", "@import"].iter().any(|load| page.contains(load)));
}

#[test]
fn the_spend_is_drawn_against_the_budget() {
    let trace = story::eventful();
    let page = |cost| Account { budget: Budget::cost(cost), ..Account::of(&trace) }.page();
    let near = page(Usd::cents(8));
    assert!(near.contains("$0.04, 50.0% of") && near.contains("class=\"ceiling\" d=\"M0 20H100\""));
    assert!(near.contains("V60.00H100\""), "half of the budget is halfway up to its line");
    let far = page(Usd::dollars(5));
    assert!(far.contains("0.8% of") && !far.contains("class=\"ceiling\""));
}

#[test]
fn a_removed_line_that_looks_like_a_header_is_counted() {
    let page = Account { diff: story::DIFF, ..Account::of(&Trace::default()) }.page();
    assert!(page.contains("sum.sh<ins>+1</ins><del>−2</del>"), "{page}");
    assert!(!page.contains("NaN"));
}

#[test]
fn a_thousand_branches_share_a_few_lanes() {
    let mut story = Story::default();
    for index in 0..1000 {
        story.branch = Branch::default().child(index);
        story.model("scripted", "yes");
    }
    let page = Account::of(&story.trace).page();
    assert_eq!(page.matches("class=\"lane\"").count(), 13);
    assert_eq!(page.matches("<rect").count(), 1000);
}
