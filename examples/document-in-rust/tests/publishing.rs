//! Whole runs with a scripted model, and phases alone with none.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use agent_harness::{Assignment, Harness, HarnessResult, Job, Ruling, Verified, run_harness};
use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Interpreter, RunError};
use agent_op::Response;
use document_in_rust::Publisher;
use serde_json::json;
use tempfile::TempDir;

const OLD: &str = "# Topo 1.0\n";
const GOOD: &str = "# Topo 2.0\n\n## Summary\n\n[Upgrade](install.md#upgrading), or \
    [download][it]. [Top](#topo-20)\n\n[it]: https://example.com/topo/2.0\n";

fn site() -> TempDir {
    let site = tempfile::tempdir().unwrap();
    fs::write(site.path().join("install.md"), "# Install\n\n## Upgrading\n").unwrap();
    fs::write(site.path().join("news.md"), OLD).unwrap();
    site
}

fn publisher(site: &TempDir) -> Publisher {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../document/sources");
    Publisher { sources, site: site.path().to_owned(), page: "news.md".to_owned() }
}

fn published(site: &TempDir) -> String {
    assert_eq!(fs::read_dir(site).unwrap().count(), 2, "a file was left on the site");
    fs::read_to_string(site.path().join("news.md")).unwrap()
}

async fn run(site: &TempDir, drafts: &[&str]) -> Result<HarnessResult, RunError> {
    let write = |draft| calls([("write_file", json!({ "path": "page.md", "content": draft }))]);
    let replies = drafts.iter().flat_map(|draft| [write(draft), Response::says("Done.")]);
    let interpreter = Interpreter::parallel(ScriptedModel::new(replies));
    let job = Job::new("test", "scripted", "Announce 2.0.");
    run_harness(&interpreter, publisher(site), job).await.outcome.into_result()
}

#[tokio::test]
async fn a_good_page_is_published_at_once_or_after_a_retry() {
    for (drafts, retries) in [(&[GOOD][..], 0), (&["No title", GOOD], 1)] {
        let site = site();
        assert_eq!(run(&site, drafts).await.unwrap().retries, retries);
        assert_eq!(published(&site), GOOD);
    }
}

#[tokio::test]
async fn when_the_retries_run_out_the_site_is_as_it_was() {
    let site = site();
    let error = run(&site, &["a", "b", "c", "d"]).await.unwrap_err();
    assert!(error.to_string().contains("no retries left"), "{error}");
    assert_eq!(published(&site), OLD);
}

#[tokio::test]
async fn verify_names_each_problem_and_rollback_clears_the_desk() {
    let (site, assignment) = (site(), Assignment::default());
    let publisher = publisher(&site);
    let desk = publisher.init(&assignment).await.unwrap();
    let draft = "<b>x</b> [a](missing.md) [b](install.md#no) https://example.com/topo/2 ";
    fs::write(desk.scratch.join("page.md"), draft.to_owned() + &"word ".repeat(300)).unwrap();

    let Ruling::Fail(feedback) = publisher.verify(&desk, &assignment).await.unwrap().ruling else {
        panic!("it passed");
    };
    for words in ["title", "Summary", "limit", "HTML", "no page", "no heading", "No source"] {
        assert!(feedback.contains(words), "{words:?} is not in:\n{feedback}");
    }
    publisher.rollback(&desk, &assignment).await.unwrap();
    assert!(!desk.scratch.exists());
}

#[tokio::test]
async fn commit_may_be_repeated_but_spares_a_page_that_someone_else_changed() {
    let (site, assignment) = (site(), Assignment::default());
    let publisher = publisher(&site);
    let desk = publisher.init(&assignment).await.unwrap();
    let work = Verified { evidence: GOOD.into(), ..Verified::default() };
    for _ in 0..2 {
        publisher.commit(&desk, &work, &assignment).await.unwrap();
    }
    fs::write(site.path().join("news.md"), "# Theirs\n").unwrap();
    assert!(publisher.commit(&desk, &work, &assignment).await.is_err());
    assert_eq!(published(&site), "# Theirs\n");
}
