//! Crashes, interruptions, ceilings and approvals, each followed by a resume.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::settings::MCP_SERVER;
use crate::support::{Belay, Gate, Model, Repo, World, call, says, shell};

fn run_writing(world: &World, repo: &Repo, model: &Model) -> Belay {
    world.belay(&["run", "Do the task.", "--write", "--json"]).at(repo).model(model)
}

fn resume(world: &World) -> Belay {
    world.belay(&["resume", "last", "--json"])
}

/// Three calls in one reply, each of which appends a line. The one at `hangs` then never returns.
fn three_appends(hangs: usize) -> Model {
    let append = |index| {
        let rest = if index == hangs { "; sleep 600" } else { "" };
        shell(&format!("echo {index} >> lines{rest}"))
    };
    Model::script([append(0).and(append(1)).and(append(2)), says("Done.")])
}

/// What the model was told of each call.
fn results(model: &Model) -> Vec<String> {
    let request = model.last_request();
    let messages = request.body["messages"].as_array().unwrap();
    let results = messages.iter().filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

fn wait_for_line(repo: &Repo, line: usize) {
    let began = Instant::now();
    while !(repo.has("lines") && repo.read("lines").contains(&format!("{line}\n"))) {
        assert!(began.elapsed() < Duration::from_secs(120), "line {line} was never appended");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn after_a_kill_during_any_call_no_line_is_appended_twice_and_that_call_is_unknown() {
    for hangs in 0..3 {
        let (world, model) = (World::new(), three_appends(hangs));
        let repo = world.repo(&[]);
        let running = run_writing(&world, &repo, &model).spawn();
        wait_for_line(&repo, hangs);
        running.crash();
        assert_eq!(world.belay(&["runs", "--json"]).run().json()[0]["status"], "interrupted");

        resume(&world).run().ends("answered");
        assert_eq!((&*repo.read("lines"), model.count()), ("0\n1\n2\n", 2));
        let unknown: Vec<_> = results(&model).iter().map(|it| it.contains("unknown")).collect();
        assert_eq!(unknown, [0, 1, 2].map(|index| index == hangs), "{:?}", results(&model));
    }
}

#[test]
fn after_an_interrupt_in_the_second_of_three_calls_each_has_a_result() {
    let (world, model) = (World::new(), three_appends(1));
    let repo = world.repo(&[]);
    let running = run_writing(&world, &repo, &model).spawn();
    wait_for_line(&repo, 1);
    running.signal(Signal::INT);
    running.finish().ends("interrupted");
    assert_eq!(repo.read("lines"), "0\n1\n", "the third call hasn't started");

    resume(&world).run().ends("answered");
    assert_eq!(repo.read("lines"), "0\n1\n2\n");
    let interrupted: Vec<_> = results(&model).iter().map(|it| it.contains("interrupted")).collect();
    assert_eq!(interrupted, [false, true, false], "{:?}", results(&model));
}

#[test]
fn a_raised_budget_goes_on_from_step_292_and_pays_for_no_step_twice() {
    let world = World::new();
    let repo = world.repo(&[]);
    let model = Model::from_fn(|request| match request.turn() {
        300 => says("Done."),
        turn => call("list_files", json!({ "glob": turn.to_string() })),
    });
    // Input is free, and a reply of 100 tokens costs a cent.
    let run = run_writing(&world, &repo, &model).args(&["--price", "0,100", "--budget", "2.94"]);
    let paused = run.run().ends("exhausted");
    assert_eq!((model.count(), &paused["cost_usd"]), (292, &json!(2.92)));
    resume(&world).run().ends("exhausted");

    let done = resume(&world).args(&["--budget", "10"]).run().ends("answered");
    assert!(model.requests().iter().map(|request| request.turn()).eq(0..=300));
    assert_eq!(done["cost_usd"], 3.01);
}

#[test]
fn a_second_resume_is_refused_while_the_first_lives() {
    let (world, first, second) = (World::new(), Gate::new(), Gate::new());
    let repo = world.repo(&[]);
    let gates = parking_lot::Mutex::new(vec![second.clone(), first.clone()]);
    let model = Model::from_fn(move |_| says("Done.").held(&gates.lock().pop().unwrap()));
    let running = run_writing(&world, &repo, &model).spawn();
    first.wait();
    resume(&world).run().exits(2).says("still running");
    running.crash();

    let resumed = resume(&world).spawn();
    second.wait();
    resume(&world).run().exits(2).says("still running");
    second.release();
    resumed.finish().ends("answered");
    assert_eq!(model.count(), 2);
}

#[test]
fn an_effect_happens_once_across_two_approvals_and_each_has_its_own_id() {
    let world = World::new();
    world.configure("[mcp.tide]\ncommand = 'sh'\nargs = ['tide.sh']");
    let server = MCP_SERVER.replace("Hint\":true", "Hint\":false");
    world.write("home/.config/belay/tide.sh", server);
    let repo = world.repo(&[]);
    let asks = |port| call("tide__now", json!({ "port": port }));
    let effect = shell("echo once >> lines");
    let model = Model::script([effect.and(asks("Oban")).and(asks("Wick")), says("Done.")]);

    run_writing(&world, &repo, &model).run().ends("waiting");
    let approved = world.belay(&["approve", "last"]).run().exits(0).says("Oban").stdout;
    let first = approved.split([' ', ':']).nth(1).unwrap();
    world.belay(&["approve", "last"]).run().exits(2);
    resume(&world).run().ends("waiting");

    world.belay(&["approve", "last", first]).run().exits(2).says("Wick");
    world.belay(&["deny", "last"]).run().exits(0).says("Wick");
    resume(&world).run().ends("answered");
    assert_eq!((&*repo.read("lines"), model.count()), ("once\n", 2));
    let ran: Vec<_> = results(&model).iter().map(|result| result == "high water").collect();
    assert_eq!(ran, [false, true, false]);
}
