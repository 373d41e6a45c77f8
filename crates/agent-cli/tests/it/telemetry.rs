//! Export to a collector on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::support::{Finished, Model, World, call, says, text};

/// Answers each request with `status`, and passes on its head and its body.
fn collector(status: u16) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (mut reader, mut head) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut head).unwrap() > "\r\n".len() {}
            let length = head.lines().find_map(|it| it.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            reader.read_exact(&mut body).unwrap();
            let _ = sender.send(head + &String::from_utf8_lossy(&body));
            write!(&stream, "HTTP/1.1 {status} Noted\r\nconnection: close\r\n\r\n").unwrap();
        }
    });
    (url, requests)
}

fn run_exporting_to(url: &str) -> Finished {
    let world = World::new();
    let repo = world.repo(&[("private.txt", "private result")]);
    let model = Model::script([call("read_file", json!({"path": "private.txt"})), says("private")]);
    let run = world.belay(&["run", "private prompt", "--json"]).at(&repo).model(&model);
    run.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).run()
}

#[test]
fn spans_are_exported_without_what_was_said() {
    let (url, requests) = collector(200);
    let result: Value = run_exporting_to(&url).ends("answered");
    let sent: String = requests.try_iter().collect();
    let names = ["invoke_agent", "chat scripted", "execute_tool read_file", text(&result["run"])];
    for expected in names.into_iter().chain(["POST /v1/traces", "gen_ai.usage.input_tokens"]) {
        assert!(sent.contains(expected), "no {expected} in {sent}");
    }
    assert!(!sent.contains("private"), "{sent}");
}

#[test]
fn a_collector_that_refuses_costs_only_a_warning() {
    let (url, _requests) = collector(404);
    run_exporting_to(&url).says("spans were not exported").ends("answered");
}
