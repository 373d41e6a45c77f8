//! `search` and `list_files`.

use serde_json::json;

use crate::fixture::{Fixture, assert_has};

fn project() -> Fixture {
    let fixture = Fixture::new();
    for (name, content) in [
        (".git/config", "needle"),
        (".github/ci.yml", "needle"),
        (".gitignore", "target/\r\n*.log\r\n"),
        ("app/[id]/page.ts", "total(needle)"),
        ("image.png", "\0needle"),
        ("src/debug.log", "needle"),
        ("src/deep/b.rs", "hay\r\nneedle\r\n"),
        ("src/lib.rs", "hay"),
        ("target/out.rs", "needle"),
    ] {
        fixture.put(name, content);
    }
    fixture
}

#[tokio::test]
async fn search_skips_what_git_ignores_unless_it_is_named() {
    let fixture = project();
    for (pattern, path, expected) in [
        (
            "needle",
            None,
            ".github/ci.yml:1:needle\napp/[id]/page.ts:1:total(needle)\nsrc/deep/b.rs:2:needle\n",
        ),
        ("^ne+dle$", Some("src"), "src/deep/b.rs:2:needle\n"),
        ("needle", Some("target"), "target/out.rs:1:needle\n"),
        ("(?i)NEEDLE", Some("src/debug.log"), "src/debug.log:1:needle\n"),
        (
            "total(",
            None,
            "[not a valid regex, so it was taken as plain text]\napp/[id]/page.ts:1:total(needle)\n",
        ),
        ("thread", None, "No matches"),
    ] {
        assert_eq!(
            fixture.call("search", json!({"pattern": pattern, "path": path})).await.unwrap(),
            expected
        );
    }
    assert_has(
        &fixture.call("search", json!({"pattern": "a\\nb"})).await.unwrap_err(),
        "within one line",
    );
    assert_has(
        &fixture.call("search", json!({"pattern": "a", "path": "no"})).await.unwrap_err(),
        "does not exist",
    );
}

#[tokio::test]
async fn ignore_rules_hold_outside_a_repository_too() {
    let fixture = project();
    std::fs::remove_dir_all(fixture.path(".git")).unwrap();
    assert_eq!(
        fixture.call("list_files", json!({"glob": "*.rs"})).await.unwrap(),
        "src/deep/b.rs\nsrc/lib.rs\n"
    );
}

#[tokio::test]
async fn too_many_matches_give_the_first_ones_in_order() {
    let fixture = Fixture::new();
    (0..300).for_each(|n| fixture.put(&format!("{}/{n:03}", n / 10 + 10), "x\nx\n"));
    let rows = (0..200).map(|n| format!("{}/{:03}:{}:x\n", n / 20 + 10, n / 2, n % 2 + 1));
    let expected =
        rows.collect::<String>() + "[the first 200 matches; narrow the pattern or the path]";
    assert_eq!(fixture.call("search", json!({"pattern": "x"})).await.unwrap(), expected);
}

#[tokio::test]
async fn a_match_in_a_long_line_is_shown_with_its_surroundings() {
    let fixture = Fixture::new();
    fixture.put("min.js", format!("{0}needle{0}", "é".repeat(100_000)));
    let found = fixture.call("search", json!({"pattern": "needle"})).await.unwrap();
    assert!(found.len() < 400 && found.contains("éneedleé"), "{found}");
}

#[tokio::test]
async fn listing_takes_a_folder_or_a_glob() {
    let mut fixture = project();
    for (glob, expected) in [
        (
            None,
            ".github/ci.yml\n.gitignore\napp/[id]/page.ts\nimage.png\nsrc/deep/b.rs\nsrc/lib.rs\n",
        ),
        (Some("src/"), "src/deep/b.rs\nsrc/lib.rs\n"),
        (Some("*.rs"), "src/deep/b.rs\nsrc/lib.rs\n"),
        (Some("./src/*.rs"), "src/lib.rs\n"),
        (Some("**/*.{ts,yml}"), ".github/ci.yml\napp/[id]/page.ts\n"),
        (Some("app/[id]"), "app/[id]/page.ts\n"),
        (Some("b.rs"), "src/deep/b.rs\n"),
        (Some("image.png"), "image.png\n"),
        (Some("*.go"), "No files"),
    ] {
        assert_eq!(fixture.call("list_files", json!({"glob": glob})).await.unwrap(), expected);
    }
    fixture.place.workdir = "src".into();
    assert_eq!(fixture.call("list_files", json!({})).await.unwrap(), "deep/b.rs\nlib.rs\n");
    assert!(fixture.call("read_file", json!({"path": "../.gitignore"})).await.is_ok());
}

#[tokio::test]
async fn a_large_tree_is_listed_with_its_crowded_folders_closed() {
    let fixture = Fixture::new();
    (0..500).for_each(|n| fixture.put(&format!("data/set/{n}"), ""));
    fixture.put("src/lib.rs", "");
    assert_eq!(
        fixture.call("list_files", json!({})).await.unwrap(),
        "data/set/ (500 files)\nsrc/lib.rs\n[501 files in all; give a folder or a narrower glob]"
    );
    let flat = fixture.call("list_files", json!({"glob": "data/set"})).await.unwrap();
    assert_eq!(flat.lines().count(), 401);
}

#[tokio::test]
async fn pipes_do_not_hang_a_search() {
    let fixture = Fixture::new();
    fixture.put("odd/f", "hay");
    fixture.put("f", "needle");
    fixture.fifo("pipe");
    fixture.fifo("odd/.gitignore");
    assert_eq!(fixture.call("search", json!({"pattern": "needle"})).await.unwrap(), "f:1:needle\n");
    assert_has(
        &fixture.call("list_files", json!({"glob": "odd"})).await.unwrap_err(),
        "not a regular file",
    );
}
