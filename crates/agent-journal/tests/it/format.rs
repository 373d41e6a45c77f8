//! What was stored must stay readable, and what can't be read must say why.
//!
//! `fixtures/format-N.db` was written by the version that introduced format N, and never changes.
//! For a new format, add one with `cargo test -p agent-journal -- --ignored write_fixture`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Handle, History, Interpreter, Outcome};
use agent_journal::{Message, NewRun, Recording, State, Store, StoreError};
use agent_op::{
    Budget, Effect, Event, ModelError, ModelErrorKind, Op, Response, ToolError, ToolRequest,
    Toolbox, ask, attempt, call_tool, check, checkpoint, effect, emit, infer, limit, program, race,
    sleep, timeout, tool, typed_tool,
};
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{new_run, saying, store, two_questions};

/// The program of the fixtures. It meets most kinds of input, and ends by waiting for an approval.
fn tour() -> Op<(), String> {
    program(|mut cx| async move {
        cx.run(emit(Event::Phase("work".to_owned()))).await;
        let call = cx.run(infer("scripted", "Use the tool.")).await.tool_calls[0].clone();
        let request = ToolRequest::new("echo", json!({ "text": "héllo\n" }));
        cx.run(call_tool(ToolRequest { asked_as: Some(call), ..request })).await;
        cx.run(checkpoint("echoed")).await;
        let _ = cx.run(attempt(tool("missing", json!([1.5, null])))).await;
        let _ = cx.run(attempt(infer("scripted", "Fail."))).await;
        let _ = cx.run(limit(Budget::tokens(1), infer("scripted", "Too dear."))).await;
        let stuck =
            effect("stuck", Effect::ReadOnly, |_| std::future::pending::<Result<(), ToolError>>());
        let _ = cx.run(timeout(Duration::from_millis(5), stuck)).await;
        let slow = sleep(Duration::from_secs(3600)).map(|()| String::new());
        let winner = cx.run(race([slow, infer("scripted", "Hurry.").map(|r| r.text())])).await;
        let approved = cx.run(ask("Finish?")).await;
        format!("{winner} {approved} {:?}", cx.run(check()).await)
    })
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/fixtures")
}

fn copy_of_fixture(format: u32) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let fixture = fixtures().join(format!("format-{format}.db"));
    fs::copy(fixture, folder.path().join("runs.db")).expect("a fixture of this format");
    folder
}

fn database(folder: &TempDir) -> Connection {
    Connection::open(folder.path().join("runs.db")).expect("the store's database")
}

fn current_format() -> u32 {
    let (folder, _store) = store();
    database(&folder).pragma_query_value(None, "user_version", |row| row.get(0)).expect("a version")
}

#[tokio::test]
#[ignore = "writes the fixture of a new format"]
async fn write_fixture() {
    let path = fixtures().join(format!("format-{}.db", current_format()));
    if path.exists() {
        return;
    }
    let model = ScriptedModel::from_fn(|request| match format!("{:?}", request.prompt.last()) {
        ask if ask.contains("the tool") => Ok(calls([("echo", json!({ "text": "héllo\n" }))])),
        ask if ask.contains("Fail") => Err(ModelError::new(ModelErrorKind::InvalidRequest, "no")),
        _ => Ok(Response::says("Here.")),
    });
    let echo = typed_tool("echo", "", async |args: Value| Ok(args));
    let interpreter = Interpreter::parallel(model).with_tools(Toolbox::new().with(echo));
    let (folder, store) = store();
    let mut run = store.create(NewRun { setup: json!([1]), ..NewRun::new("tour", "Go.") }).unwrap();
    let _ = interpreter.run_journaled(tour(), (), &mut run).await;
    let id = run.id().clone();
    let call = store.questions(&id).unwrap()[0].call;
    store.send(&id, &Message::Steer("Be brief.".to_owned())).unwrap();
    store.send(&id, &Message::Answer { call, approved: true }).unwrap();
    run.pause("waiting", &json!({ "so": "far" })).unwrap();
    fs::copy(folder.path().join("runs.db"), path).unwrap();
}

#[tokio::test]
async fn a_store_of_every_format_so_far_opens_replays_and_resumes() {
    for format in 1..=current_format() {
        let folder = copy_of_fixture(format);
        let store = Store::open(&folder).unwrap();
        let info = store.list().unwrap().remove(0);
        assert_eq!((&*info.kind, &*info.task, info.state), ("tour", "Go.", State::Paused));
        assert_eq!(
            [store.setup(&info.id).unwrap(), info.result],
            [json!([1]), json!({ "so": "far" })]
        );

        let records = store.records(&info.id).unwrap();
        let replayed = Recording(records.clone()).replay(tour(), ()).unwrap();
        assert_eq!((&replayed.trace, replayed.spend), (&History(&records).trace(), info.spend));
        insta::assert_snapshot!("tour", replayed.trace);

        let (mut run, handle) = (store.claim(&info.id).unwrap(), Handle::new());
        run.listen(&handle).unwrap();
        let report = saying([]).with_handle(handle).run_journaled(tour(), (), &mut run).await;
        assert_eq!(report.outcome, Outcome::Done("Here. true Some(Message(\"Be brief.\"))".into()));
    }
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let folder = copy_of_fixture(1);
    database(&folder).pragma_update(None, "user_version", 99).unwrap();
    let before = fs::read(folder.path().join("runs.db")).unwrap();
    let message = Store::open(&folder).unwrap_err().to_string();
    assert!(message.contains("has format 99") && message.contains("upgrade"), "{message}");
    assert!(fs::read(folder.path().join("runs.db")).unwrap() == before);
}

#[test]
fn damage_is_reported_and_never_read_as_a_shorter_run() {
    let third = "WHERE key = (SELECT min(key) + 2 FROM records)";
    for harm in
        ["DELETE FROM records", "UPDATE records SET body = substr(body, 1, length(body) - 1)"]
    {
        let folder = copy_of_fixture(1);
        database(&folder).execute_batch(&format!("{harm} {third}")).unwrap();
        let store = Store::open(&folder).unwrap();
        let message = store.records(&store.find("last").unwrap()).unwrap_err().to_string();
        assert!(message.starts_with("record 2 of run") && message.contains("damaged"), "{message}");
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("runs.db"), "not a database, ".repeat(100)).unwrap();
    assert!(matches!(Store::open(&folder), Err(StoreError::Damaged { .. })));
}

#[tokio::test]
async fn a_recording_replays_however_git_saved_it_and_notices_a_changed_program() {
    let (folder, store) = store();
    let mut run = new_run(&store);
    let live = saying(["Bowline.", "Prusik."]).run_journaled(two_questions(), (), &mut run).await;
    let path = folder.path().join("knots.jsonl");
    Recording(store.records(run.id()).unwrap()).save(&path).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();

    let recording = Recording::load(&path).unwrap();
    assert_eq!(recording.clone().replay(two_questions(), ()).unwrap().trace, live.trace);
    let changed = recording.replay(infer("scripted", "Name a bend."), ()).unwrap_err();
    assert!(changed.expected.starts_with("#1 infer scripted"), "{changed}");

    fs::write(&path, text.replace(":1}", ":99}")).unwrap();
    assert!(matches!(Recording::load(&path), Err(StoreError::NewerFormat { found: 99, .. })));
}
