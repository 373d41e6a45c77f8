//! `read_file`.

use serde_json::json;

use crate::fixture::{Fixture, assert_has};

#[tokio::test]
async fn following_each_pages_advice_reads_the_whole_file() {
    let mut fixture = Fixture::new();
    fixture.place.output_limit = 1000;
    fixture.put("f", (1..=500).map(|n| format!("line {n}\r\n")).collect::<String>());
    let (mut offset, mut seen) = (1, String::new());
    loop {
        let page = fixture.call("read_file", json!({"path": "f", "offset": offset})).await.unwrap();
        assert!(page.len() < 1100);
        let (lines, advice) = page.split_once('[').unwrap_or((&page, ""));
        seen += lines;
        let Some((_, next)) = advice.split_once("use offset ") else { break };
        offset = next.trim_end_matches("]\n").parse().unwrap();
    }
    assert_eq!(seen, (1..=500).map(|n| format!("{n}|line {n}\n")).collect::<String>());

    let page = fixture.call("read_file", json!({"path": "f", "offset": 7, "limit": 1})).await;
    assert_eq!(page.unwrap(), "7|line 7\n[lines 7-7 of 500; for more, use offset 8]\n");
    let past = fixture.call("read_file", json!({"path": "f", "offset": u64::MAX})).await;
    assert_has(&past.unwrap_err(), "has 500 lines");
}

#[tokio::test]
async fn what_is_not_ordinary_text_gets_a_clear_answer() {
    let fixture = Fixture::new();
    fixture.put("folder/empty", "");
    fixture.put("image", b"\x89PNG\0\0");
    fixture.put("latin", b"caf\xe9");
    fixture.put("minified", format!("a\n{}", "é".repeat(100_000)));
    std::fs::File::create(fixture.path("huge")).unwrap().set_len(1 << 32).unwrap();
    fixture.fifo("pipe");
    fixture.link("loop", "loop");
    for (path, expected) in [
        ("folder/empty", "the file is empty"),
        ("image", "a binary file of 6 bytes"),
        ("latin", "1|café\n[not UTF-8"),
        ("minified", "é[... 198000 more bytes]"),
        ("huge", "too large to open (4096 MiB"),
        ("pipe", "not a regular file"),
        ("loop", "symbolic links"),
        ("folder", "folder is a folder"),
        ("", ". is a folder"),
        ("missing", "missing does not exist"),
    ] {
        let (Ok(answer) | Err(answer)) = fixture.call("read_file", json!({"path": path})).await;
        assert_has(&answer, expected);
    }
}
