//! `belay code`, `demo` and `doctor`.

use serde_json::json;

use crate::support::{Gate, Model, Reply, Repo, Request, World, can_run, says, shell, text, write};

pub(crate) const CHECK: &str = "grep -qx bowline knot.txt || { echo wrong knot; exit 1; }";

pub(crate) fn granny(world: &World) -> Repo {
    world.repo(&[("knot.txt", "granny\n")])
}

/// Ties each of `knots` in turn, and says so.
pub(crate) fn ties(knots: &[&str]) -> Vec<Reply> {
    let tie =
        |knot: &&str| [write("knot.txt", &format!("{knot}\n")), says(&format!("Use a {knot}"))];
    knots.iter().flat_map(tie).collect()
}

#[test]
fn work_that_passes_at_once_is_committed() {
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    let (repo, check) = (granny(&world), CHECK);
    let before = repo.head();
    let result = world.code(&repo, &model, check).run().ends("committed");
    assert_eq!([&result["commit"], &result["branch"]], [&json!(repo.head()), &json!("main")]);
    assert_eq!(repo.git(&["log", "-1", "--format=%P %s"]), format!("{before} Use a bowline"));
    assert_eq!(repo.read("knot.txt"), "bowline\n");
    assert_eq!((repo.git(&["status", "--porcelain"]).as_str(), model.count()), ("", 2));
}

#[test]
fn a_failed_verify_goes_back_to_the_model() {
    let (world, model) = (World::new(), Model::script(ties(&["reef", "bowline"])));
    let repo = granny(&world);
    world.code(&repo, &model, CHECK).run().ends("committed");
    assert!(model.requests()[2].last().contains("wrong knot"));
    assert_eq!(repo.git(&["rev-list", "--count", "HEAD"]), "2");
    assert_eq!(repo.read("knot.txt"), "bowline\n");
}

#[test]
fn when_the_retries_are_used_up_the_repository_is_unchanged() {
    let (world, model) = (World::new(), Model::script(ties(&["reef", "thief", "bowline"])));
    let repo = granny(&world);
    let before = repo.state();
    let result = world.code(&repo, &model, CHECK).args(&["--retries", "1"]).run().ends("failed");
    assert!(text(&result["summary"]).contains("wrong knot"));
    assert_eq!([&result["commit"], &result["branch"]], [&json!(null); 2]);
    assert_eq!((repo.state(), model.count()), (before, 4));
}

#[test]
fn checks_in_belay_toml_run_in_its_folder() {
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    let file = format!("check = '{CHECK}'");
    let repo = world.repo(&[("belay.toml", &file), ("knot.txt", ""), ("docs/a.md", "")]);
    let finished =
        world.belay(&["code", "Tie it.", "-C", "repo/docs"]).model(&model).run().exits(0);
    let commit = format!("✓ committed {:.10} on main\n  knot.txt | 1 +\n", repo.head());
    assert!(finished.stdout.starts_with("Use a bowline\n"), "{finished:#?}");
    assert!(finished.stdout.contains(&commit), "{finished:#?}");
}

#[test]
fn the_first_attempt_to_pass_wins() {
    let (world, gate) = (World::new(), Gate::new());
    let (repo, held) = (granny(&world), gate.clone());
    let model = Model::from_fn(move |request: &Request| match request.body["model"] == "quick" {
        true => {
            held.wait();
            ties(&["bowline"]).remove(request.turn())
        }
        false => says("Never sent.").held(&held),
    });
    let race = ["--model", "chat:quick", "--attempts", "3"];
    world.code(&repo, &model, CHECK).args(&race).run().says("● [2] init").ends("committed");
    gate.release();
    assert_eq!(repo.git(&["rev-list", "--count", "--all"]), "2");
    assert_eq!(repo.read("knot.txt"), "bowline\n");
}

#[test]
fn what_would_stop_a_run_is_found_before_there_is_one() {
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    let repo = granny(&world);
    let (before, code) = (repo.state(), || world.belay(&["code", "Tie it."]));
    code().model(&model).args(&["--check", "true"]).run().exits(2).says("git init");
    code().at(&repo).model(&model).run().exits(2).says("--check CMD");
    code().at(&repo).args(&["--check", "true"]).run().exits(2).says("ANTHROPIC_API_KEY");
    world.code(&repo, &model, " ").run().exits(2).says("empty");
    let too_few = ["--model", "chat:other", "--attempts", "1"];
    world.code(&repo, &model, CHECK).args(&too_few).run().exits(2).says("--attempts");
    world.code(&repo, &model, CHECK).env("PATH", "/nowhere").run().exits(2).says("Install git");
    assert_eq!((repo.state(), model.count()), (before, 0));
    assert!(!world.path("data").exists());
}

#[test]
fn a_server_that_is_dead_or_refuses_fails_the_run_and_changes_nothing() {
    let world = World::new();
    let repo = granny(&world);
    let before = repo.state();
    // Bound and never listening, so the port stays this test's own and refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let dead = format!("http://{}/v1", socket.local_addr().unwrap());
    let no_model = Model::script([Reply::rejects(404, "The model `x` does not exist")]);
    let no_key = Model::script([Reply::rejects(401, "Invalid API key")]);
    let cases = [
        (&dead, "server is running"),
        (&no_model.url, "does not exist"),
        (&no_key.url, "BELAY_API_KEY"),
    ];
    for (url, remedy) in cases {
        let args = ["code", "Tie it.", "--json", "--check", CHECK, "--model", "chat:x"];
        let result = world.belay(&args).args(&["--base-url", url]).at(&repo).run().ends("failed");
        assert!(text(&result["summary"]).contains(remedy), "{result}");
        assert_eq!(repo.state(), before);
    }
}

#[test]
fn the_demo_fails_a_verify_and_then_commits_whatever_the_users_settings() {
    let world = World::new();
    world.configure("not a config");
    world.write("home/.gitconfig", "[commit]\ngpgsign = true\n");
    let mut running = world.belay(&["demo", "--json"]).spawn();
    for line in ["scripted", "✗ failed sh test.sh", "FAIL  2000", "✓ passed", "leap.sh | 2 +-"]
    {
        running.wait_for(line);
    }
    assert_eq!(running.finish().ends("committed")["branch"], "main");
    world.belay(&["replay", "last"]).run().exits(0);
}

/// What to run a command under so that it finds no sandbox, if `test` needn't be skipped. The limit
/// is lowered only inside a user namespace of the test's own.
fn no_sandbox(test: &str) -> Option<[&'static str; 6]> {
    let forbid = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"";
    let wrapper = ["unshare", "--map-root-user", "sh", "-c", forbid, "sh"];
    can_run(test, &[&wrapper[..], &["true"]].concat()).then_some(wrapper)
}

#[test]
fn with_no_sandbox_a_fork_runs_the_models_setup_only_once_it_is_approved() {
    let Some(wrapper) = no_sandbox("a fork with no sandbox") else { return };
    let world = World::new();
    let (repo, mark) = (world.repo(&[("setup.sh", "true\n")]), world.path("mark"));
    let setup = write("setup.sh", &format!("touch {}\n", mark.display()));
    let model = Model::script([setup, says("Leave a mark")]);
    let belay = |args: &[&str]| world.belay(args).under(&wrapper).run();
    let answer = |answer, status| {
        belay(&[answer, "last"]).exits(0);
        belay(&["resume", "last", "--json"]).ends(status);
    };
    let code = world.code(&repo, &model, "true").args(&["--setup", "sh setup.sh"]);
    code.under(&wrapper).run().ends("waiting");
    answer("approve", "waiting");
    answer("deny", "failed");
    belay(&["fork", "last", "--at", "verify-1", "--json"]).ends("waiting");
    assert!(!mark.exists());
    answer("approve", "committed");
    assert!(mark.exists());
}

#[test]
fn with_no_sandbox_the_demo_runs_and_other_work_waits_for_approval() {
    let Some(wrapper) = no_sandbox("the demo with no sandbox") else { return };
    let (world, model) = (World::new(), Model::script(ties(&["bowline"])));
    world.belay(&["demo", "--json"]).under(&wrapper).run().ends("committed");
    let repo = granny(&world);
    let code = || world.code(&repo, &model, CHECK).under(&wrapper);
    code().run().says("! waiting for an approval").ends("waiting");

    world.code(&repo, &model, CHECK).args(&["--max-tokens", "100"]).run().ends("exhausted");
    let resume =
        || world.belay(&["resume", "last", "--json", "--max-tokens", "1M"]).under(&wrapper);
    resume().run().exits(2).says("began in a sandbox");
    resume().args(&["--no-sandbox"]).run().ends("committed");

    let model = Model::script([shell("echo ran >>log"), says("Done.")]);
    let run = world.belay(&["run", "Go.", "--write", "--json"]).at(&repo).model(&model);
    run.under(&wrapper).run().says("there is no sandbox here").ends("waiting");
    assert!(!repo.has("log"));
    world.belay(&["approve", "last"]).run().exits(0);
    resume().run().ends("answered");
    assert_eq!(repo.read("log"), "ran\n");
    world.belay(&["replay", "last"]).run().exits(0);
}

#[test]
fn the_demo_can_be_resumed() {
    let world = World::new();
    world.belay(&["demo", "--json", "--max-tokens", "100"]).run().ends("exhausted");
    world.belay(&["resume", "last", "--json", "--max-tokens", "1M"]).run().ends("committed");
}

#[test]
fn doctor_says_what_a_run_would_use_and_what_is_missing() {
    let (world, model) = (World::new(), Model::script([says("Never asked.")]));
    world.belay(&["doctor"]).run().exits(1).says("✗ model").says("✗ repository").says("sandbox");
    let repo =
        world.repo(&[("Makefile", "test:\n\ttrue\n"), ("belay.toml", "setup = 'make deps'")]);
    let doctor = || world.belay(&["doctor", "--budget", "2"]).at(&repo).model(&model);
    doctor().run().exits(0).says("make test").says("make deps").says(&model.url).says("$2.00");
    assert_eq!(doctor().args(&["--json"]).run().json()["ready"], true);
    repo.write("belay.toml", "stup = 'make deps'");
    doctor().run().exits(1).says("did you mean `setup`?");
    assert_eq!((model.count(), world.runs().len()), (0, 0));
}
