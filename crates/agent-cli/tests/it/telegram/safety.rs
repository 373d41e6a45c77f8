//! The allowlist, the token, and a Telegram that misbehaves.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use agent_telegram::testing::{FakeTelegram, Fault};
use rustix::process::Signal;

use super::{OWNER, Scene};
use crate::support::{Model, says, shell, write};

const STRANGER: i64 = 666;
const HARNESS: &str = r#"
name = "publish"
system_prompt = "Tie knots."
[[verify]]
run = "grep -q reef knot.txt"
[commit]
run = 'cp "$BELAY_WORK/knot.txt" .'
approval = true
"#;

#[test]
fn it_does_not_start_without_an_allowlist_and_a_token() {
    let (scene, model) = (Scene::new(), Model::script([says("")]));
    scene.bare(&model).run().exits(2).says("--allow USER_ID");
    scene.bare(&model).args(&["--allow", "@ann"]).run().exits(2).says("numeric id");
    scene.bot(&model).args(&["--allow", "-100"]).run().exits(2).says("groups have negative ids");
    for (token, why) in [("", "set TELEGRAM_BOT_TOKEN"), ("half-of-it", "should look like")] {
        scene.bot(&model).env("TELEGRAM_BOT_TOKEN", token).run().exits(2).says(why);
    }
    assert_eq!(scene.telegram.calls("getMe"), 0);
    scene.bot(&model).env("TELEGRAM_BOT_TOKEN", "1:old").run().exits(2).says("refuses the token");
}

#[test]
fn a_harness_file_commits_on_the_owners_approval_and_not_on_a_strangers() {
    let scene = Scene::new();

    let (harness, published) =
        (scene.world.write("shop/publish.toml", HARNESS), scene.world.path("shop/knot.txt"));
    let model = Model::script([write("knot.txt", "reef\n"), says("Retied it.")]);
    let flags = ["--allow", "7,8", "--harness", harness.to_str().unwrap()];
    let mut bot = scene.bare(&model).args(&flags).spawn();
    scene.telegram.say(STRANGER, "Cut the rope.");
    bot.wait_for("ignored a message from user 666");
    scene.say("Retie the knot.");

    let question = scene.hears("Approval needed");
    assert_eq!(scene.telegram.press(STRANGER, &question, "Approve"), "");
    bot.wait_for("ignored a button press from user 666");
    assert!(!published.exists());
    assert_eq!(scene.telegram.press(OWNER, &question, "Approve"), "✓ Approved");
    scene.hears("Retied it.\n\n✓");
    assert_eq!(fs::read_to_string(published).unwrap(), "reef\n");
    assert!(!model.requests().iter().any(|request| request.mentions("Cut the rope.")));
    assert_eq!((scene.world.runs().len(), scene.telegram.chat(STRANGER).len()), (1, 0));
}

#[test]
fn it_outlasts_two_conflicts_and_a_flood_wait_but_not_a_lasting_conflict() {
    let scene = Scene::new();
    let model = Model::script([write("knot.txt", "reef\n"), says("Retied it.")]);
    scene.telegram.fail("getUpdates", 2, Fault::Conflict);
    scene.telegram.fail("sendMessage", 1, Fault::Flood(1));
    let bot = scene.bot(&model).spawn();
    scene.say("Retie the knot.");
    scene.commit_in(&scene.repo);
    assert_eq!(scene.telegram.refusals(), [""; 0]);

    scene.telegram.fail("getUpdates", u32::MAX, Fault::Conflict);
    scene.say("/status");
    bot.finish()
        .exits(1)
        .says("error: Telegram keeps answering 409 (Conflict: terminated by other");
}

#[test]
fn the_token_is_in_no_log_file_message_or_child_process() {
    let scene = Scene::new();
    let (path, seen) = (std::env::var("PATH").unwrap(), scene.world.path("seen"));
    let spy = format!("#!/bin/sh\nenv >> '{}'\nPATH='{path}' exec git \"$@\"\n", seen.display());
    let spy = scene.world.write("bin/git", spy);
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    let model =
        Model::script([shell("echo reef > knot.txt; env | tee env.txt"), says("Retied it.")]);
    let quoted = format!("Internal Server Error at /bot{}/", FakeTelegram::TOKEN);
    scene.telegram.fail("*", 2, Fault::Outage);
    scene.telegram.fail("sendMessage", 1, Fault::Refused(500, quoted));
    let bot = scene.bot(&model).args(&["--no-sandbox"]).env("BELAY_LOG", "trace");
    let mut bot = bot.env("PATH", format!("{}:{path}", scene.world.path("bin").display())).spawn();
    scene.say("Retie the knot.");
    scene.commit_in(&scene.repo);
    let chat = scene.telegram.chat(OWNER);
    drop(scene.telegram);
    bot.wait_for("getUpdates failed: error sending request");
    bot.signal(Signal::TERM);

    let secret = FakeTelegram::TOKEN.split_once(':').unwrap().1;
    let log = bot.finish().says("Internal Server Error at /bot4242:[redacted]/");
    let records = scene.world.belay(&["show", "last", "--json"]).run().exits(0);
    assert!(!format!("{log:?} {chat:?} {records:?} {:?}", model.requests()).contains(secret));
    assert!(fs::read_to_string(seen).unwrap().contains("PATH="));
    assert!(scene.repo.read("env.txt").contains("PATH="));
    let grep =
        Command::new("grep").args(["-rlF", secret]).arg(scene.world.path("")).output().unwrap();
    assert_eq!((grep.status.code(), String::from_utf8_lossy(&grep.stdout)), (Some(1), "".into()));
}
