//! What a person does in the chat.

use rustix::process::Signal;

use super::{CHECK, OWNER, Scene};
use crate::support::{Gate, Model, says, shell, write};

#[test]
fn a_message_becomes_a_commit() {
    let (scene, gate) = (Scene::new(), Gate::new());
    let model = Model::script([write("knot.txt", "reef\n"), says("Retied it.").held(&gate)]);
    let bot = scene.bot(&model).args(&["--price", "1,10"]).spawn();
    scene.say("Retie the knot.");
    let status = scene.hears("write_file knot.txt");
    assert!(
        status.text.starts_with("⏳ Running: work") && status.text.contains("$0.002"),
        "{status:?}"
    );
    gate.release();

    let report = scene.commit_in(&scene.repo);
    for part in
        ["✅ Committed", "$0.004", "Retied it.", &format!("✓ {CHECK}"), "knot.txt | 2", "+reef"]
    {
        assert!(report.text.contains(part), "no {part:?} in {}", report.text);
    }
    assert_eq!(scene.repo.read("knot.txt"), "reef\n");
    let chat = scene.telegram.chat(OWNER);
    assert!(
        chat.len() == 2 && chat[0].id == status.id && chat[0].text.starts_with("✅"),
        "{chat:?}"
    );
    assert_eq!(scene.telegram.refusals(), [""; 0]);
    bot.signal(Signal::TERM);
    bot.finish().exits(0);
}

#[test]
fn words_during_a_run_steer_it() {
    let scene = Scene::new();
    // The model keeps busy until it has heard the steering.
    let model = Model::from_fn(|request| match request.mentions("and a bowline") {
        false => shell(&format!("sleep 0.05; echo {}", request.turn())),
        true if request.mentions("tied") => says("Both."),
        true => shell("echo reef bowline > knot.txt; echo tied"),
    });
    let _bot = scene.bot(&model).spawn();
    scene.say("Retie the knot.");
    scene.hears("shell sleep");
    scene.say("A reef, and a bowline");
    scene.commit_in(&scene.repo);
    assert_eq!(scene.repo.read("knot.txt"), "reef bowline\n");
    assert_eq!(scene.world.runs().len(), 1);
}

#[test]
fn stop_cancels_the_run_and_changes_nothing() {
    let scene = Scene::new();
    let before = scene.repo.state();
    let model = Model::script([write("knot.txt", "reef\n"), shell("sleep 300")]);
    let _bot = scene.bot(&model).spawn();
    scene.say("Retie the knot.");
    scene.hears("shell sleep 300");
    scene.say("/stop");
    assert!(scene.hears("the run was cancelled").text.starts_with("🛑 Cancelled"));
    assert_eq!(scene.repo.state(), before);
}

#[test]
fn a_button_raises_the_budget() {
    let scene = Scene::new();
    // Each call costs a dollar, and the first alone fits.
    let model = Model::script([write("knot.txt", "reef\n"), says("Retied it.")]);
    scene.world.configure("[models.chat]\nmax_output_tokens = 100\n");
    let _bot = scene.bot(&model).args(&["--price", "0,10000", "--budget", "1"]).spawn();
    scene.say("Retie the knot.");
    scene.telegram.press(OWNER, &scene.hears("budget is used up"), "Raise the budget to $2.00");
    assert!(scene.commit_in(&scene.repo).text.contains("$2.00"));
    assert_eq!(model.count(), 2);
}

#[test]
fn repo_picks_where_tasks_go() {
    let scene = Scene::new();
    let other = scene.world.repo_at("elsewhere/repo", &[("knot.txt", "thief\n")]);
    let model = Model::script([write("knot.txt", "reef\n"), says("Retied it.")]);
    let bot = |second| scene.bot(&model).args(&["--repo", ".", "--repo", second]);
    bot("../elsewhere/repo").run().exits(2).says("two repositories are called repo");
    bot("../elsewhere").run().exits(2).says("can't take tasks for elsewhere");

    let _bot = bot("sail=../elsewhere/repo").spawn();
    scene.say("/repo sail");
    scene.say("Retie the knot.");
    scene.commit_in(&other);
    assert_eq!(scene.repo.read("knot.txt"), "granny\n");
}

#[test]
fn a_long_reply_arrives_whole_and_in_order() {
    let scene = Scene::new();
    let prose = |n| format!("{n}. 🪢 *Tied* <b>&amp; _dressed_ [it](x)! 👩‍👩‍👧\n");
    let code = |n| format!("fn knot_{n}() {{\n    tie(\"😀\\n\", a < b);\n}}\n");
    let [prose, code]: [String; 2] = [(0..110).map(prose).collect(), (0..130).map(code).collect()];
    let reply = format!("{prose}```rust\n{code}```\nThe end.");
    assert!(reply.chars().count() >= 10_000);
    let model = Model::script([write("knot.txt", &"reef\n".repeat(1000)), says(&reply)]);
    let _bot = scene.bot(&model).spawn();
    scene.say("Retie the knot.");

    let diff = scene.telegram.wait_for_message(OWNER, "a file", |sent| sent.file.is_some());
    assert_eq!(diff.text.matches("+reef\n").count(), 1000);
    // The end of a message stands for a line break.
    let parts: Vec<_> = scene.telegram.chat(OWNER).into_iter().map(|sent| sent.text).collect();
    assert!(parts.join("\n").contains(&reply), "{parts:#?}");
    assert_eq!(scene.telegram.refusals(), [""; 0]);
}

#[test]
fn a_run_that_is_killed_goes_on_and_reports_once() {
    let (scene, gate) = (Scene::new(), Gate::new());
    let model = Model::script([shell("echo reef >> knot.txt"), says("Retied it.").held(&gate)]);
    let bot = scene.bot(&model).spawn();
    scene.say("Retie the knot.");
    gate.wait();
    scene.hears("shell echo reef");
    bot.crash();

    gate.release();
    let _bot = scene.bot(&model).spawn();
    scene.commit_in(&scene.repo);
    assert_eq!(scene.repo.read("knot.txt"), "granny\nreef\n");
    assert_eq!(scene.repo.git(&["rev-list", "--count", "HEAD"]), "2");
    let reports = scene.telegram.chat(OWNER).into_iter().filter(|it| it.text.contains("\nCommit "));
    assert_eq!((scene.world.runs().len(), reports.count()), (1, 1));
}
