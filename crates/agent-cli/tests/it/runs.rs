//! Looking at runs, talking to them, and removing them.

use std::fs;

use serde_json::Value;

use crate::support::{Gate, Model, Repo, World, says, text, write};

const CHECK: &str = "grep -q 42 answer";

fn fixing() -> Model {
    Model::script([write("answer", "42\n"), says("Fixed.")])
}

fn repo(world: &World) -> Repo {
    world.repo(&[("answer", "0\n")])
}

fn statuses(world: &World) -> Vec<String> {
    let runs = world.belay(&["runs", "--json"]).run().exits(0).json();
    runs.as_array().unwrap().iter().map(|run| text(&run["status"]).to_owned()).collect()
}

#[test]
fn runs_are_listed_newest_first_with_what_a_live_one_has_spent() {
    let (world, gate) = (World::new(), Gate::new());
    assert_eq!(statuses(&world), [""; 0]);
    let repo = repo(&world);
    let done = world.code(&repo, &fixing(), CHECK).run().ends("committed");
    let model = Model::script([write("other", ""), says("Done.").held(&gate)]);
    let _running = world.code(&repo, &model, CHECK).args(&["--price", "1,10"]).spawn();
    gate.wait();

    let runs = world.belay(&["runs", "--json"]).run().json();
    assert_eq!((&runs[0]["status"], &runs[0]["cost_usd"]), (&"running".into(), &0.002.into()));
    assert_eq!(runs[1], done);
    let table = world.belay(&["runs", "-n", "1"]).run().says("running").says("Do the task.");
    assert_eq!(table.stdout.lines().count(), 2);
}

#[test]
fn a_run_is_shown_with_its_diff_and_checks_and_no_escape_gets_through() {
    let world = World::new();
    let hostile = "\x1b]0;title\x07<script>alert(1)</script>";
    let model = Model::script([write("answer", &format!("42 {hostile}\n")), says(hostile)]);
    let code = world.belay(&["code", hostile, "--json", "--check", CHECK]);
    let result = code.at(&repo(&world)).model(&model).run().ends("committed");

    let shown = world.belay(&["show", &text(&result["run"])[..5]]).run().exits(0);
    let shown =
        shown.says("+42 ␛]0;title").says(&format!("{CHECK}  passed")).says("init, verify-1");
    world.belay(&["show", "last", "--html", "page.html"]).run().exits(0);
    let page = fs::read_to_string(world.path("page.html")).unwrap();
    assert!(page.contains("+42 ␛]0;title␇&lt;script&gt;") && !page.contains("<script"));
    let json = world.belay(&["show", "last", "--json"]).run();
    assert!(text(&json.json()["diff"]).contains(hostile));
    for output in [shown.stdout, page, json.stdout, world.belay(&["runs"]).run().stdout] {
        assert!(!output.contains(['\x1b', '\x07']), "{output}");
    }
    world.belay(&["show", "zz"]).run().exits(2).says("no run has an id that starts with \"zz\"");
}

#[test]
fn steering_that_is_left_for_a_crashed_run_reaches_its_model_once() {
    let (world, gate) = (World::new(), Gate::new());
    let model = Model::script([write("answer", "42\n").held(&gate), says("Fixed.")]);
    let running = world.code(&repo(&world), &model, CHECK).spawn();
    gate.wait();
    world.belay(&["steer", "last", "Be", "brief."]).run().exits(0);
    running.crash();
    world.belay(&["steer", "last", "Be kind."]).run().exits(0).says("belay resume");
    gate.release();

    world.belay(&["resume", "last", "--json"]).run().ends("committed");
    let heard = model.last_request().body.to_string();
    assert_eq!(["Be brief.", "Be kind."].map(|words| heard.matches(words).count()), [1, 1]);
    world.belay(&["steer", "last", "More."]).run().exits(2).says("has ended");
    world.belay(&["approve", "last"]).run().exits(2).says("isn't waiting");
}

#[test]
fn stop_rolls_back_a_run_that_is_live_or_crashed_and_keeps_its_attempt() {
    for crashes in [false, true] {
        let (world, gate) = (World::new(), Gate::new());
        let repo = repo(&world);
        let before = repo.state();
        let model = Model::script([write("answer", "42\n"), says("Fixed.").held(&gate)]);
        let running = world.code(&repo, &model, CHECK).spawn();
        gate.wait();
        let running = (!crashes).then_some(running);

        let stopped = world.belay(&["stop", "last", "--json"]).run().exits(0).json();
        assert_eq!(stopped["status"], "cancelled");
        if let Some(running) = running {
            running.finish().ends("cancelled");
        }
        assert_eq!((repo.state(), model.count()), (before, 2));
        world.belay(&["show", "last"]).run().says("phase  rollback").says("+42");
        world.belay(&["stop", "last"]).run().exits(0).says("already ended");
    }
}

#[test]
fn prune_spares_what_is_recent_live_paused_or_the_parent_of_a_fork() {
    let (world, gate, model) = (World::new(), Gate::new(), fixing());
    let repo = repo(&world);
    let id = |result: Value| text(&result["run"]).to_owned();
    let parent = id(world.code(&repo, &model, CHECK).run().ends("committed"));
    let fork = world.belay(&["fork", &parent, "--at", "init", "--json", "--max-tokens", "1"]);
    let fork = id(fork.run().ends("exhausted"));
    world.code(&repo, &model, CHECK).run().ends("no_change");
    let held = Model::script([write("more", "\n"), says("Done.").held(&gate)]);
    let running = world.code(&repo, &held, CHECK).spawn();
    gate.wait();

    let all = ["prune", "--older-than", "0"];
    world.belay(&["prune"]).run().exits(0).says("Removed 0 runs");
    world.belay(&["prune", "--older-than", "30"]).run().exits(2).says("give a unit");
    world.belay(&all).args(&["--dry-run"]).run().exits(0).says("Would remove 1 run,");
    world.belay(&all).run().exits(0).says("Removed 1 run ").says("needed by a fork");
    world.belay(&["prune", &fork]).run().exits(1).says("paused");
    assert_eq!(statuses(&world), ["running", "exhausted", "committed"]);

    gate.release();
    running.finish().ends("committed");
    world.belay(&["stop", &fork]).run().exits(0);
    world.belay(&all).run().exits(0).says("Removed 3 runs");
    assert_eq!(repo.git(&["rev-list", "--count", "main"]), "3");
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn prune_spares_a_result_until_it_is_applied() {
    let world = World::new();
    let repo = repo(&world);
    // The agent's change doesn't apply to HEAD, so there is no branch to hold it.
    repo.write("answer", "1\n");
    let result = world.code(&repo, &fixing(), CHECK).run().json();
    assert_eq!(result["branch"], Value::Null);

    let all = ["prune", "--older-than", "0d"];
    world.belay(&all).run().exits(0).says("Kept 1 run: not delivered");
    world.belay(&["apply", "last"]).run().exits(0);
    world.belay(&all).run().exits(0).says("Removed 1 run ");
    assert_eq!(repo.read("answer"), "42\n");
}
