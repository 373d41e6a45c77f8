//! `edit_file` and `write_file`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use agent_tools::Secrets;
use serde_json::json;

use crate::fixture::{Fixture, assert_has};

/// The file after an edit, or the error, which must leave the file as it was.
async fn edit(before: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    let fixture = Fixture::new();
    fixture.put("f", before);
    let result = fixture.call("edit_file", json!({"path": "f", "old": old, "new": new})).await;
    assert!(result.is_ok() || fixture.bytes("f") == before);
    assert_eq!(fs::read_dir(&fixture.place.root).unwrap().count(), 1);
    result.map(|_| fixture.bytes("f"))
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}

#[tokio::test]
async fn line_endings_stay_as_the_file_has_them() {
    for (before, old, new, after) in [
        ("a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", "a\r\nx\r\ny\r\nc\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "x\nb\ny\n", "x\r\nb\ny\r\nd\n"),
        ("a\rb\n", "b", "c", "a\rc\n"),
    ] {
        let edited = edit(before.as_bytes(), old, new).await.unwrap();
        assert_eq!(String::from_utf8(edited).unwrap(), after);
    }
}

#[tokio::test]
async fn encodings_and_byte_order_marks_are_kept() {
    for (before, after) in [
        ("\u{feff}é old".into(), "\u{feff}é nëw".into()),
        (b"\xe9\x81\xff old".to_vec(), b"\xe9\x81\xff n\xebw".to_vec()),
        (utf16("🧗 old\r\n", u16::to_le_bytes), utf16("🧗 nëw\r\n", u16::to_le_bytes)),
        (utf16("🧗 old", u16::to_be_bytes), utf16("🧗 nëw", u16::to_be_bytes)),
    ] {
        assert_eq!(edit(&before, "old", "nëw").await.unwrap(), after);
    }
    assert_has(&edit(b"caf\xe9", "caf", "🧗").await.unwrap_err(), "not UTF-8");
}

#[tokio::test]
async fn any_edit_changes_its_match_and_no_other_byte() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = ["a", "é", " ", "\t", "\n", "\r\n", "\r\r\n", "🧗"];
    let mut text =
        || (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    for _ in 0..100 {
        let (head, old, new, tail) =
            (text(), format!("<{}>", text()), format!("({})", text()), text());
        let (old, new) = (old.replace("\r\r", "\r"), new.replace("\r\r", "\r"));
        let edited = edit(format!("{head}{old}{tail}").as_bytes(), &old, &new).await.unwrap();
        let edited = String::from_utf8(edited).unwrap();
        let middle = edited.strip_prefix(&head).unwrap().strip_suffix(&tail).unwrap();
        assert_eq!(middle.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    }
}

#[tokio::test]
async fn a_miss_shows_the_nearest_text() {
    let makefile = b"all: test\n\ntest:\n\tcargo test\n\techo done\n";
    let error = edit(makefile, "test:\n    cargo test\n", "x").await.unwrap_err();
    assert_has(&error, "only in whitespace");
    assert!(error.ends_with("3|test:\n4|\tcargo test"), "{error}");

    assert_has(
        &edit(makefile, "echo Done", "x").await.unwrap_err(),
        "nearest text is:\n5|\techo done",
    );
    assert_has(&edit(makefile, "zzzzzz", "x").await.unwrap_err(), "Nothing there is like it");
    assert_has(&edit(b"", " ", "x").await.unwrap_err(), "is not in f");
    assert_has(&edit(makefile, "", "x").await.unwrap_err(), "use write_file");
}

#[tokio::test]
async fn text_that_occurs_twice_is_refused_with_its_lines_unless_all() {
    assert_has(
        &edit(b"x\r\ny\r\nx\r\n", "x", "z").await.unwrap_err(),
        "2 times in f, at lines 1, 3",
    );
    assert_has(&edit(b"}\n}\n}\n", "}\n}\n", "z").await.unwrap_err(), "at lines 1, 2");

    let fixture = Fixture::new();
    fixture.put("f", "x\r\ny\nx\n");
    let args = json!({"path": "f", "old": "x", "new": "x\nz", "all": true});
    assert_eq!(fixture.call("edit_file", args).await.unwrap(), "Edited f at lines 1, 3");
    assert_eq!(fixture.bytes("f"), b"x\r\nz\r\ny\nx\nz\n");
}

#[tokio::test]
async fn edits_made_at_once_to_one_file_all_land() {
    let fixture = std::sync::Arc::new(Fixture::new());
    let file = |word: &str| (1..=40).map(|n| format!("{word} {n};\n")).collect::<String>();
    fixture.put("f", file("old"));
    let mut edits = tokio::task::JoinSet::new();
    for n in 1..=40 {
        let args = json!({"path": "f", "old": format!("old {n};"), "new": format!("new {n};")});
        let fixture = fixture.clone();
        edits.spawn(async move { fixture.call("edit_file", args).await.unwrap() });
    }
    edits.join_all().await;
    assert_eq!(fixture.bytes("f"), file("new").as_bytes());
}

#[tokio::test]
async fn a_change_keeps_the_mode_and_the_link_and_is_never_seen_half_done() {
    let fixture = Fixture::new();
    fixture.put("run.sh", "old");
    fs::set_permissions(fixture.path("run.sh"), Permissions::from_mode(0o751)).unwrap();
    fixture.link("alias", "run.sh");
    let opened_before = fs::File::open(fixture.path("run.sh")).unwrap();

    fixture.call("edit_file", json!({"path": "alias", "old": "old", "new": "new"})).await.unwrap();
    fixture.call("write_file", json!({"path": "alias", "content": "newer"})).await.unwrap();
    assert_eq!(fixture.bytes("run.sh"), b"newer");
    assert_eq!(fs::metadata(fixture.path("run.sh")).unwrap().permissions().mode() & 0o777, 0o751);
    assert!(fixture.path("alias").is_symlink());
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "old");
}

#[tokio::test]
async fn writing_makes_folders_and_saves_a_file_as_it_was_saved() {
    let fixture = Fixture::new();
    let write =
        |path, content| fixture.call("write_file", json!({"path": path, "content": content}));
    assert_eq!(write("a b/é/f", "1\n2\n").await.unwrap(), "Wrote a b/é/f (2 lines)");
    assert_eq!(fixture.bytes("a b/é/f"), b"1\n2\n");
    fixture.put("win", "\u{feff}a\r\n");
    write("win", "b\nc\n").await.unwrap();
    assert_eq!(fixture.bytes("win"), "\u{feff}b\r\nc\r\n".as_bytes());
    assert_has(&write("a b", "").await.unwrap_err(), "is a folder");
    assert_has(&write("new/", "").await.unwrap_err(), "names a folder");
}

#[tokio::test]
async fn a_secret_is_never_shown_and_never_overwritten_by_its_mark() {
    let mut fixture = Fixture::new();
    fixture.place.secrets = Secrets::default().with(["correct-horse"]);
    fixture.put(".env", "KEY=correct-horse\n");
    let shown = fixture.call("read_file", json!({"path": ".env"})).await.unwrap();
    assert_eq!(shown, "1|KEY=[redacted]\n");
    assert_eq!(
        fixture.call("search", json!({"pattern": "KEY"})).await.unwrap(),
        ".env:1:KEY=[redacted]\n"
    );
    let miss =
        fixture.call("edit_file", json!({"path": ".env", "old": "KEY = ", "new": "x"})).await;
    assert_has(&miss.unwrap_err(), "KEY=[redacted]");

    let rewrite = json!({"path": ".env", "content": "KEY=[redacted]\nMORE=1\n"});
    assert_has(&fixture.call("write_file", rewrite).await.unwrap_err(), "holds a secret");
    assert_eq!(fixture.bytes(".env"), b"KEY=correct-horse\n");
}
