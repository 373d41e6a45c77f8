//! The document example. Its link check uses no network.

use agent_interp::testing::calls;
use serde_json::json;

use super::project::{Project, assert_has, assert_refused, writes};

const PAGE: &str = "# Topo 2.0\n\n## Summary\n\nMaps work offline, in <50 MB. [Upgrade](install.md#upgrading), \
    or [download it](https://example.com/topo/2.0). Back to the [top](#topo-20).\n";

#[tokio::test]
async fn a_good_page_is_published() {
    let project = Project::example("document");
    let mut expected = project.files();
    let mut run = project.run([writes("page.md", PAGE)]);
    assert_has(&run.succeeds().await.delivery.note, "Published site/announcement.md");
    assert_has(&run.system_prompt(), "sources/changes.md");
    expected.insert("site/announcement.md".into(), PAGE.into());
    assert!(project.files() == expected);
}

#[tokio::test]
async fn a_made_up_address_goes_back_to_the_model_even_if_it_edits_its_sources() {
    let project = Project::example("document");
    let made_up = calls([
        ("write_file", json!({ "path": "page.md", "content": PAGE.replace("2.0)", "2)") })),
        (
            "write_file",
            json!({ "path": "sources/more.md", "content": "https://example.com/topo/2" }),
        ),
    ]);
    let mut run = project.run([made_up, writes("page.md", PAGE)]);
    assert_eq!(run.succeeds().await.retries, 1);
    assert_has(&run.heard(), "No source gives the address https://example.com/topo/2");
    assert_eq!(project.read("site/announcement.md"), PAGE);
}

#[tokio::test]
async fn a_page_that_breaks_a_rule_leaves_the_site_byte_for_byte() {
    let project = Project::example("document");
    project.write("site/announcement.md", "# Topo 1.0\n");
    let with = |line: &str| format!("{PAGE}{line}\n");
    let cases = [
        ("No title", "must be a title"),
        ("# Title", "Add a '## Summary'"),
        (&with(&"word ".repeat(300)), "The limit is 300"),
        (&with("<b>bold</b>"), "Remove the HTML"),
        (&with("[a](missing.md)"), "no page missing.md"),
        (&with("[a](../sources/changes.md)"), "no page ../sources"),
        (&with("[a](install.md#nowhere)"), "no heading"),
        (&with("See https://example.com/other."), "address https://example.com/other"),
        (&with("[a][b]\n\n[b]: missing.md"), "as [text](target)"),
    ];
    assert_refused(&project, "page.md", &cases).await;
}

#[tokio::test]
async fn a_page_that_someone_published_meanwhile_is_not_overwritten() {
    let project = Project::example("document");
    project.write("harness.toml", project.read("harness.toml") + "approval = true\n");
    let mut run = project.run([writes("page.md", PAGE)]);
    run.answer(true).await;
    project.write("site/announcement.md", "# Theirs\n");
    let before = project.files();
    assert_has(&run.fails().await, "has changed since");
    assert!(project.files() == before);
}
