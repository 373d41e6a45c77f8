//! `belay run`, and what all commands that run a model have in common.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Belay, Gate, Model, World, call, says, shell, text, write};

fn ask(world: &World, model: &Model) -> Belay {
    world.write("folder/notes.txt", "The rope is 60 m.\n");
    world.belay(&["run", "How long is the rope?", "-C", "folder"]).model(model)
}

fn reader() -> Model {
    Model::script([call("read_file", json!({"path": "notes.txt"})), says("60 m.")])
}

#[test]
fn stdout_is_the_answer_alone() {
    let (world, model) = (World::new(), reader());
    let finished = ask(&world, &model).run().exits(0).says("→ read_file notes.txt");
    assert_eq!(finished.stdout, "60 m.\n");
    assert!(model.last_request().last().contains("The rope is 60 m."));
    let mode = fs::metadata(world.path("data")).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0, "the data folder is its owner's alone");
}

#[test]
fn the_json_result_has_the_cost_and_the_counts() {
    let (world, model) = (World::new(), reader());
    let result = ask(&world, &model).args(&["--json", "--price", "$3,15"]).run().ends("answered");
    assert_eq!(world.runs(), [text(&result["run"])]);
    let fields = ["summary", "commit", "branch", "cost_usd", "input_tokens", "output_tokens"];
    let values = json!(fields.map(|name| result.get(name).unwrap()));
    assert_eq!(values, json!(["60 m.", null, null, 0.009, 2000, 200]));
}

#[test]
fn files_change_only_with_write() {
    let world = World::new();
    let model = Model::script([write("new.txt", "hello\n"), says("Done.")]);
    ask(&world, &model).run().exits(0);
    assert!(!world.path("folder/new.txt").exists());
    ask(&world, &model).args(&["--write"]).run().exits(0);
    assert_eq!(fs::read_to_string(world.path("folder/new.txt")).unwrap(), "hello\n");
}

#[test]
fn write_leaves_the_git_folder_alone() {
    let world = World::new();
    let repo = world.repo(&[]);
    let model = Model::script([write(".git/hooks/pre-commit", "exit 1\n"), says("Done.")]);
    world.belay(&["run", "Add a hook.", "--write"]).at(&repo).model(&model).run().exits(0);
    assert!(!repo.has(".git/hooks/pre-commit"));
}

#[test]
fn a_prompt_can_come_from_stdin() {
    let (world, model) = (World::new(), Model::script([says("Yes.")]));
    let prompt = fs::File::open(world.write("prompt.txt", "Is it\ntied?")).unwrap();
    let mut belay = world.belay(&["run", "-"]).model(&model).0;
    assert_eq!(belay.stdin(prompt).output().unwrap().stdout, b"Yes.\n");
    assert_eq!(model.last_request().last(), "Is it\ntied?");
}

#[test]
fn a_small_window_gets_small_results() {
    let (world, model) = (World::new(), reader());
    let belay = ask(&world, &model).args(&["--context-window", "8k"]);
    world.write("folder/notes.txt", "The rope is 60 m.\n".repeat(1000));
    belay.run().exits(0);
    assert!((2000..5000).contains(&model.last_request().last().len()));
}

#[test]
fn no_escape_sequence_gets_through() {
    let world = World::new();
    let tricks = "a\x1b[2Jb\x1b]0;title\x07c\u{9b}31md\u{202e}e";
    let model = Model::script([
        says(tricks).and(call(tricks, json!({}))).and(call("read_file", json!({"path": tricks}))),
        shell("cat tricks.txt"),
        says(tricks),
    ]);
    world.write("folder/tricks.txt", tricks);
    for format in [&["--write"][..], &["--write", "--json"]] {
        let finished = ask(&world, &model).args(format).run().exits(0);
        let both = finished.stdout.clone() + &finished.stderr;
        assert!(!both.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{both:?}");
        if format.contains(&"--json") {
            assert_eq!(finished.json()["summary"], tricks);
        }
    }
}

#[test]
fn closed_pipes_are_no_error() {
    let (world, model) = (World::new(), reader());
    for mut belay in [ask(&world, &model).0, world.belay(&["completions", "bash"]).0] {
        let (_, closed) = std::io::pipe().unwrap();
        belay.stdin(Stdio::null()).stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(belay.status().unwrap().code(), Some(0));
    }
}

#[test]
fn a_signal_suspends_and_resume_repeats_no_finished_call() {
    for signal in [Signal::INT, Signal::TERM] {
        let (world, gate) = (World::new(), Gate::new());
        let model = Model::script([shell("echo once >> log.txt"), says("Done.").held(&gate)]);
        let running = ask(&world, &model).args(&["--write", "--json"]).spawn();
        gate.wait();
        running.signal(signal);
        running.finish().says("belay resume").ends("interrupted");

        gate.release();
        let result = world.belay(&["resume", "last", "--json"]).run().ends("answered");
        assert_eq!((text(&result["summary"]), model.count()), ("Done.", 3));
        assert_eq!(fs::read_to_string(world.path("folder/log.txt")).unwrap(), "once\n");
    }
}

#[test]
fn each_ceiling_pauses_and_a_new_total_goes_on() {
    let cases = [("--budget", "0.0001", "$1"), ("--max-tokens", "100", "1M")];
    for (flag, low, high) in cases {
        let (world, model) = (World::new(), reader());
        let belay = ask(&world, &model).args(&["--json", "--price", "3,15", flag, low]);
        belay.run().says(flag).ends("exhausted");
        world.belay(&["resume", "last", "--json"]).run().ends("exhausted");
        assert_eq!(model.count(), 0);
        world.belay(&["resume", "last", "--json", flag, high]).run().ends("answered");
    }
    let (world, gate) = (World::new(), Gate::new());
    let model = Model::script([says("Done.").held(&gate)]);
    let belay = ask(&world, &model).args(&["--json", "--timeout", "50ms"]);
    belay.run().says("--timeout").ends("exhausted");
    gate.release();
    world.belay(&["resume", "last", "--json", "--timeout", "1h"]).run().ends("answered");
}

#[test]
fn a_new_total_outlasts_a_crash() {
    let (world, gate) = (World::new(), Gate::new());
    let model = Model::script([says("Done.").held(&gate)]);
    ask(&world, &model).args(&["--json", "--max-tokens", "100"]).run().ends("exhausted");
    let running = world.belay(&["resume", "last", "--max-tokens", "1M"]).spawn();
    gate.wait();
    world.belay(&["resume", "last"]).run().exits(2).says("still running");
    running.crash();
    gate.release();
    world.belay(&["resume", "last", "--json"]).run().ends("answered");
}

#[test]
fn resuming_an_ended_run_gives_its_result_again() {
    let (world, model) = (World::new(), reader());
    let first = ask(&world, &model).args(&["--json"]).run().ends("answered");
    let again = world.belay(&["resume", "last", "--json"]).run().says("already ended");
    assert_eq!((again.ends("answered"), model.count()), (first, 2));
}

#[test]
fn with_nobody_there_a_question_pauses_the_run() {
    let world = World::new();
    let model = Model::script([shell("touch made.txt"), says("Done.")]);
    let belay = ask(&world, &model).args(&["--json", "--no-sandbox"]);
    let result = belay.run().says("belay approve").ends("waiting");
    assert!(text(&result["summary"]).contains("touch made.txt"));
    assert!(!world.path("folder/made.txt").exists());
}
