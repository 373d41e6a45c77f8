//! `belay harness`, and the other commands on its runs. The examples' own paths are tested in
//! `agent-harness`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Belay, Model, World, says, text, write};

const MANUAL: &str = include_str!("../../../../docs/harnesses.md");

/// The manual's listings in one language.
fn listings(language: &str) -> Vec<&'static str> {
    let blocks = MANUAL.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The manual's word list, in the folder `list`.
fn word_list() -> World {
    let world = World::new();
    let [file] = listings("toml")[..] else { panic!("test each of the manual's TOML listings") };
    world.write("list/words.toml", file);
    world.write("list/words.txt", "rope\n");
    world
}

fn adds_belay() -> Model {
    Model::script([write("words.txt", "belay\nrope\n"), says("Added it.")])
}

fn start(world: &World, model: &Model) -> Belay {
    world.belay(&["harness", "list/words.toml", "Add belay.", "--json"]).model(model)
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.path(path)).unwrap()
}

fn answer(world: &World, answer: &str) -> Belay {
    world.belay(&[answer, "last"]).run().exits(0);
    world.belay(&["resume", "last", "--json"])
}

#[test]
fn a_run_outlives_its_file_and_can_be_shown_replayed_and_pruned() {
    let world = word_list();
    let model = Model::script([
        write("words.txt", "belay\n"),
        says("Done."),
        write("words.txt", "belay\nrope\n"),
        says("Added it."),
    ]);
    let waiting = start(&world, &model).run().ends("waiting");
    assert!(text(&waiting["summary"]).contains("+belay"));
    assert!(model.last_request().mentions("no word is lost"));
    assert_eq!(read(&world, "list/words.txt"), "rope\n");

    fs::remove_file(world.path("list/words.toml")).unwrap();
    let result = answer(&world, "approve").run().ends("committed");
    assert_eq!([&result["summary"], &result["changes"]], ["Added it.", "changed words.txt"]);
    assert_eq!((read(&world, "list/words.txt").as_str(), model.count()), ("belay\nrope\n", 4));

    world.belay(&["replay", "last"]).run().exits(0);
    world.belay(&["show", "last"]).run().exits(0).says("+belay").says("in order");
    world.belay(&["show", "last", "--html", "run.html"]).run().exits(0);
    assert!(read(&world, "run.html").contains("<summary>words.txt<ins>+1</ins>"));
    world.belay(&["apply", "last"]).run().exits(2).says("not Coder's");
    world.belay(&["prune", "last"]).run().exits(0);
    assert_eq!(fs::read_dir(world.path("data/harness")).unwrap().count(), 0);
}

#[test]
fn a_run_pauses_at_its_budget_and_a_fork_has_its_own_work() {
    let (world, model) = (word_list(), adds_belay());
    start(&world, &model).args(&["--max-tokens", "10"]).run().ends("exhausted");
    world.belay(&["resume", "last", "--max-tokens", "1M", "--json"]).run().ends("waiting");
    world.belay(&["fork", "last", "--at", "verify-1", "--json"]).run().ends("waiting");
    answer(&world, "approve").run().ends("committed");
    assert_eq!((read(&world, "list/words.txt").as_str(), model.count()), ("belay\nrope\n", 2));
}

#[test]
fn flags_choose_another_folder_and_fewer_retries() {
    let world = word_list();
    world.write("other/words.txt", "anchor\n");
    let model = adds_belay();
    let flags = ["-C", "other", "--retries", "0"];
    let result = start(&world, &model).args(&flags).run().ends("failed");
    assert!(text(&result["summary"]).ends_with("exited with 1:\nanchor"), "{result}");
    assert_eq!(model.count(), 2);
}

fn killed_during_commit() -> World {
    let (world, model) = (World::new(), adds_belay());
    world.write(
        "list/words.toml",
        r#"name = "slow"
        system_prompt = "Work."
        init = 'touch "$BELAY_STATE/backup"'
        verify = "true"
        commit = "echo commit >>log; echo under way; sleep 600"
        rollback = 'echo "$BELAY_COMMIT" >>log'"#,
    );
    let mut running = start(&world, &model).spawn();
    running.wait_for("under way");
    running.crash();
    world
}

#[test]
fn a_kill_during_commit_is_an_unknown_outcome_that_a_person_settles() {
    for (reply, log) in [("approve", "commit\nunknown\n"), ("deny", "commit\n")] {
        let world = killed_during_commit();
        let waiting = world.belay(&["resume", "last", "--json"]).run().ends("waiting");
        assert!(text(&waiting["summary"]).contains("outcome is unknown"));
        assert_eq!(read(&world, "list/log"), "commit\n");
        answer(&world, reply).run().ends("failed");
        assert_eq!(read(&world, "list/log"), log);
        world.belay(&["prune", "last"]).run().exits(i32::from(reply == "deny"));
    }
}

#[test]
fn stopping_a_run_whose_commit_is_in_doubt_says_so_and_keeps_the_backup() {
    let world = killed_during_commit();
    let stopped = world.belay(&["stop", "last", "--json"]).run().exits(0).json();
    assert!(text(&stopped["note"]).contains("outcome is unknown"), "{stopped}");
    assert_eq!(read(&world, "list/log"), "commit\n");
    world.belay(&["prune", "--older-than", "0"]).run().exits(0).says("backup may be needed");
    world.belay(&["prune", "last", "--force"]).run().exits(0).says("Removed 1 run.");
}

#[test]
fn a_trial_that_is_interrupted_is_rolled_back() {
    let world = World::new();
    world.write("draft/words.txt", "");
    world.write(
        "slow.toml",
        "name = 'slow'\nsystem_prompt = 'Work.'\nverify = 'sleep 600'\ncommit = 'true'\n\
         rollback = 'touch undone'",
    );
    let mut running = world.belay(&["harness", "slow.toml", "--try", "draft"]).spawn();
    running.wait_for("check: sleep");
    running.signal(rustix::process::Signal::INT);
    running.finish().exits(1).says("interrupted");
    assert!(world.path("undone").exists());
    assert_eq!(fs::read_dir(world.path("data/harness")).unwrap().count(), 0);
}

#[test]
fn a_private_file_is_still_private_when_commit_gets_it() {
    let (world, model) = (World::new(), adds_belay());
    world.write(
        "list/words.toml",
        r#"name = "private"
        system_prompt = "Work."
        init = 'install -m 600 /dev/null "$BELAY_WORK/words.txt"'
        verify = "true"
        commit = 'cp -p "$BELAY_WORK/words.txt" .'"#,
    );
    start(&world, &model).run().ends("committed");
    let mode = fs::metadata(world.path("list/words.txt")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn a_rollback_that_fails_is_part_of_the_result() {
    let world = word_list();
    let file = read(&world, "list/words.toml");
    world.write("list/words.toml", format!("rollback = 'echo no room; false'\n{file}"));
    let model = adds_belay();
    start(&world, &model).run().ends("waiting");
    let result = answer(&world, "deny").run().ends("failed");
    assert!(text(&result["note"]).contains("no room"), "{result}");
}

#[test]
fn a_command_gets_a_secret_only_if_it_asks_and_the_model_never_does() {
    const SECRET: &str = "a-token-for-deploying";
    let world = World::new();
    world.write(
        "list/words.toml",
        r#"name = "secret"
        system_prompt = "{{context}}"
        init = { run = 'echo "given $DEPLOY_TOKEN"', pass_env = ["DEPLOY_TOKEN"] }
        verify = 'test -z "${DEPLOY_TOKEN-}"'
        commit = 'test -z "${DEPLOY_TOKEN-}"'"#,
    );
    let model = adds_belay();
    start(&world, &model).env("DEPLOY_TOKEN", SECRET).run().ends("committed");
    assert!(model.last_request().mentions("given [redacted]"));
}

#[test]
fn a_mistake_in_the_file_is_bad_usage_and_starts_no_run() {
    let (world, model) = (word_list(), adds_belay());
    world.write("list/words.toml", read(&world, "list/words.toml").replace("retries", "retires"));
    let expected = "list/words.toml:5:1: unknown key `retires`; did you mean `retries`?";
    start(&world, &model).run().exits(2).says(expected);
    assert!(world.runs().is_empty());
}

#[test]
fn the_manuals_commands_do_what_it_says() {
    let (world, model) = (word_list(), adds_belay());
    let [run, trial] = listings("sh")[..] else { panic!("test each of the manual's commands") };
    let shell = |lines: &str| {
        let belay = world.belay(&[]).0;
        let folder = Path::new(belay.get_program()).parent().unwrap().display();
        let mut shell = std::process::Command::new("sh");
        shell.env_clear().envs(belay.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.arg("-c").arg(format!("PATH='{folder}':$PATH\n{lines}"));
        shell.current_dir(world.path("list"));
        Belay(shell)
    };
    shell(trial).run().exits(1).says("It has 1 lines now").says("disorder: anchor");
    world.write("list/draft/words.txt", "anchor\nrope\n");
    shell(trial.lines().last().unwrap()).run().exits(0).says("passed: no word is lost");
    assert_eq!(read(&world, "list/words.txt"), "rope\n");

    shell(run).env("BELAY_MODEL", "chat:scripted").env("BELAY_BASE_URL", &model.url).run().exits(3);
    let mode = fs::metadata(world.path("data/harness")).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0, "backups are for their owner alone");
}
