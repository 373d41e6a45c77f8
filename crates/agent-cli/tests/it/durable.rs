//! `belay resume`, `replay`, `fork` and `apply`, on runs of Coder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::code::{CHECK, granny, ties};
use crate::support::{Finished, Gate, Model, Reply, Running, World, says, text, write};

#[test]
fn a_run_goes_on_after_a_crash_and_commits_once() {
    let (world, gate) = (World::new(), Gate::new());
    let mut script = ties(&["reef", "bowline"]);
    script[2] = script[2].clone().held(&gate);
    let (repo, model) = (granny(&world), Model::script(script));
    let running: Running = world.code(&repo, &model, CHECK).spawn();
    gate.wait();
    running.crash();
    gate.release();
    let result = world.belay(&["resume", "last", "--json"]).run().ends("committed");
    assert_eq!(result["estimated"], true, "the lost call is charged");
    assert_eq!((repo.git(&["rev-list", "--count", "--all"]).as_str(), model.count()), ("2", 5));
    world.belay(&["replay", "last"]).run().exits(0);
}

#[test]
fn a_signal_during_a_check_suspends_the_run() {
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    let repo = granny(&world);
    let flags = world.write("flags/none", "").with_file_name("");
    let check = format!("test -e {}go || sleep 300; {CHECK}", flags.display());
    let belay = world.code(&repo, &model, &check).args(&["--allow-read", flags.to_str().unwrap()]);
    let mut running = belay.spawn();
    running.wait_for("check: test -e");
    running.signal(Signal::INT);
    running.finish().ends("interrupted");
    world.write("flags/go", "");
    world.belay(&["resume", "last", "--json"]).run().ends("committed");
}

/// A commit is never interrupted, and here it waits on a signing program.
#[test]
fn a_second_signal_leaves_at_once() {
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    let repo = granny(&world);
    let signer =
        world.write("signer", "#!/bin/sh\nwhile [ -e \"$0\" ]; do sleep 0.1; done; exit 1\n");
    fs::set_permissions(&signer, Permissions::from_mode(0o755)).unwrap();
    repo.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    repo.git(&["config", "commit.gpgsign", "true"]);
    let mut running = world.code(&repo, &model, CHECK).spawn();
    running.wait_for("● commit");
    running.signal(Signal::INT);
    running.wait_for("Suspending");
    running.signal(Signal::INT);
    running.finish().exits(130);

    repo.git(&["config", "commit.gpgsign", "false"]);
    fs::remove_file(signer).unwrap();
    world.belay(&["resume", "last", "--json"]).run().ends("committed");
    assert_eq!(repo.git(&["rev-list", "--count", "--all"]), "2");
}

#[test]
fn replay_needs_no_server_key_or_repository() {
    let (world, model) = (World::new(), Model::script(ties(&["reef", "bowline"])));
    let repo = granny(&world);
    let belay = world.code(&repo, &model, CHECK).env("BELAY_API_KEY", "key-0123");
    let result = belay.args(&["--price", "3,15"]).run().ends("committed");
    fs::remove_dir_all(&repo.path).unwrap();
    let replay =
        |flag| world.belay(&["replay", &text(&result["run"])[..6], flag]).env("PATH", "").run();
    assert_eq!(replay("--json").ends("committed"), result);
    replay("--trace").exits(0).says("checkpoint verify-2");
    assert_eq!(model.count(), 4);
    world.belay(&["fork", "last", "--at", "init"]).run().exits(2).says("which is gone");
}

#[test]
fn replay_reports_a_program_that_differs() {
    let (world, model) = (World::new(), Model::script([says("Yes.")]));
    world.belay(&["run", "Is it tied?"]).model(&model).run().exits(0);
    let store = agent_journal::Store::open(world.path("data/runs")).unwrap();
    let id = store.find("last").unwrap();
    let mut setup = store.setup(&id).unwrap();
    setup["models"][0]["name"] = json!("chat:another");
    store.claim(&id).unwrap().set_setup(&setup).unwrap();
    world.belay(&["replay", "last"]).run().exits(1).says("differs").says("chat:another");
}

#[test]
fn a_fork_has_its_checkpoints_files_and_takes_an_instruction_or_another_model() {
    let world = World::new();
    let repo = granny(&world);
    let first = Model::from_fn(|request| match (request.turn(), request.last()) {
        (0, _) => write("tail.txt", "long\n"),
        (_, "Try a bowline.") => write("knot.txt", "bowline\n"),
        _ => says("Leave a long tail"),
    });
    let parent = world.code(&repo, &first, CHECK).args(&["--retries", "0"]).run().ends("failed");
    let fork = |at| world.belay(&["fork", text(&parent["run"]), "--json", "--at", at]);
    fork("verify").run().exits(2).says("init, verify-1");
    assert_eq!(world.runs().len(), 1);

    let steered = fork("verify-1").args(&["Try a bowline."]).run().ends("committed");
    assert_eq!(steered["parent"], parent["run"]);
    assert_eq!([repo.read("tail.txt"), repo.read("knot.txt")], ["long\n", "bowline\n"]);

    fork("init").args(&["--model", "chat:sibling"]).run().ends("failed");
    assert_eq!(first.last_request().body["model"], "sibling");

    let (calls, second) = (first.count(), Model::script(ties(&["bowline"])));
    let other = ["--model", "chat:second", "--base-url", &second.url];
    let result = fork("init").args(&other).run().ends("committed");
    assert_eq!((first.count(), &second.last_request().body["model"]), (calls, &json!("second")));
    assert_eq!(repo.git(&["ls-tree", "--name-only", text(&result["commit"])]), "knot.txt");
    world.belay(&["replay", "last"]).run().exits(0);
}

#[test]
fn work_that_a_failing_server_cut_off_goes_on_in_a_fork() {
    let world = World::new();
    let repo = granny(&world);
    let before = repo.state();
    let failing = Model::script([write("knot.txt", "bowline\n"), Reply::rejects(401, "Expired")]);
    let parent = world.code(&repo, &failing, CHECK).run().ends("failed");
    assert_eq!(repo.state(), before);
    let advice = text(&parent["note"]).split_once(": belay ").unwrap().1;
    let fork = || world.belay(&Vec::from_iter(advice.split(' '))).args(&["--json"]);
    assert!(text(&fork().run().ends("failed")["note"]).ends_with("--at model-error"));

    let mended = Model::script([says("Never sent"), says("Tie a bowline")]);
    let result = fork().args(&["--base-url", &mended.url]).run().ends("committed");
    assert_eq!((mended.count(), text(&result["note"])), (1, ""));
    assert_eq!(repo.read("knot.txt"), "bowline\n");
    world.belay(&["replay", "last"]).run().exits(0);
}

#[test]
fn apply_brings_in_a_failed_attempt_whole_or_not_at_all() {
    let world = World::new();
    let repo = granny(&world);
    let both = write("knot.txt", "reef\n").and(write("tail.txt", "long\n"));
    let model = Model::script([both, says("Tie a reef")]);
    world.code(&repo, &model, CHECK).args(&["--retries", "0"]).run().ends("failed");
    let apply = || -> Finished { world.belay(&["apply", "last"]).run() };

    repo.write("knot.txt", "mine\n");
    let before = repo.state();
    apply().exits(1).says("no file was changed");
    assert_eq!(repo.state(), before);

    repo.write("knot.txt", "granny\n");
    apply().exits(0).says("tail.txt").says("status is failed");
    assert_eq!([repo.read("knot.txt"), repo.read("tail.txt")], ["reef\n", "long\n"]);
    apply().exits(0).says("already");
    world.belay(&["apply", "0123456789abc"]).run().exits(2).says("no run");
}
