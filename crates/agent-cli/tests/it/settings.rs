//! Where settings come from, what a repository may set, and what bad input is told.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Belay, Gate, Model, Repo, World, call, says, shell};

fn ask(world: &World, repo: &Repo) -> Belay {
    world.belay(&["run", "Hello?", "--json"]).at(repo)
}

fn greeter() -> Model {
    Model::script([says("Hello.")])
}

#[test]
fn flags_beat_the_environment_which_beats_the_repository_which_beats_the_user() {
    let (world, model) = (World::new(), greeter());
    let repo = world.repo(&[("sub/file", "")]);
    let asked = |belay: Belay| {
        belay.args(&["-C", "sub"]).run().ends("answered");
        model.last_request().body["model"].clone()
    };
    world.configure(&format!("model = 'chat:user'\nbase_url = '{}'", model.url));
    assert_eq!(asked(ask(&world, &repo).env("BELAY_MODEL", " ")), "user");
    repo.write("belay.toml", "\u{feff}model = 'Chat:repository'\r\nbudget = 0.5\r\n");
    assert_eq!(asked(ask(&world, &repo)), "repository");
    let with_variable = || ask(&world, &repo).env("BELAY_MODEL", "chat:environment");
    assert_eq!(asked(with_variable()), "environment");
    assert_eq!(asked(with_variable().args(&["--model", "chat:flag"])), "flag");
}

#[test]
fn a_models_table_gives_its_key_price_and_parameters() {
    let (world, model) = (World::new(), greeter());
    world.configure(&format!(
        "[models.chat]\nbase_url = '{}'\napi_key_env = 'LAB'\n\
         [models.'chat:big']\nprice = [3, 15]\nmax_output_tokens = 500\nparameters.seed = 7",
        model.url
    ));
    let belay = || ask(&world, &world.repo(&[])).args(&["--model", "chat:big"]);
    belay().run().exits(2).says("api_key_env");
    assert_eq!(belay().env("LAB", "lab-key-0123").run().ends("answered")["cost_usd"], 0.0045);
    let request = model.last_request();
    assert!(request.head.contains("authorization: bearer lab-key-0123"));
    assert_eq!([&request.body["seed"], &request.body["max_tokens"]], [7, 500]);
}

#[test]
fn one_providers_server_gets_no_other_providers_calls() {
    let (world, own, other) = (World::new(), greeter(), greeter());
    world.configure(&format!(
        "model = 'chat:mine'\nbase_url = '{}'\n[models.ollama]\nbase_url = '{}'",
        own.url, other.url
    ));
    let belay = ask(&world, &world.repo(&[])).args(&["--model", "ollama:theirs"]);
    belay.run().ends("answered");
    assert_eq!((own.count(), other.count()), (0, 1));
}

#[test]
fn a_repository_sets_a_base_url_only_while_its_file_is_trusted() {
    let (world, theirs, mine) = (World::new(), greeter(), greeter());
    let file = format!("model = 'chat:theirs'\nbase_url = '{}'\n", theirs.url);
    let repo = world.repo(&[("belay.toml", &file)]);
    let refused = || ask(&world, &repo).run().exits(2).says("belay trust");
    let trust = |args| world.belay(&["trust"]).args(args).at(&repo).run().exits(0);
    refused();
    ask(&world, &repo).model(&mine).run().ends("answered");
    assert_eq!((theirs.count(), mine.count()), (0, 1));

    trust(&[]).says("base_url");
    ask(&world, &repo).run().ends("answered");
    repo.write("belay.toml", format!("{file}retries = 1\n"));
    refused();
    trust(&[]);
    let copy = world.repo_at("copy", &[("belay.toml", &repo.read("belay.toml"))]);
    ask(&world, &copy).run().exits(2);
    trust(&["--revoke"]);
    refused();
    assert_eq!(theirs.count(), 1);
}

#[test]
fn a_repository_loosens_the_sandbox_only_once_it_is_trusted() {
    let world = World::new();
    let outside = world.write("outside/note.txt", "a private note");
    let repo = world.repo(&[("belay.toml", "sandbox.allow_read = '../outside'")]);
    let model = Model::script([call("read_file", json!({"path": outside})), says("Done.")]);
    let reads = |belay: Belay| {
        let finished = belay.model(&model).run().exits(0);
        (model.last_request().mentions("a private note"), finished.stderr.contains("ignoring"))
    };
    assert_eq!(reads(ask(&world, &repo)), (false, true));
    assert_eq!(reads(ask(&world, &repo).args(&["--allow-read", "../outside"])), (true, true));
    world.belay(&["trust"]).at(&repo).run().exits(0);
    assert_eq!(reads(ask(&world, &repo)), (true, false));
}

#[test]
fn a_repository_lowers_the_users_ceilings_freely_and_raises_them_only_once_it_is_trusted() {
    let (world, model) = (World::new(), greeter());
    world.configure("budget = 1\nmax_tokens = '2M'");
    let repo = world.repo(&[("belay.toml", "budget = 0.5\nmax_tokens = '1M'")]);
    let run = || ask(&world, &repo).model(&model).args(&["--price", "1,1"]).run().exits(0);
    assert!(!run().says("up to $0.50, 1M tokens").stderr.contains("ignoring"));
    repo.write("belay.toml", "budget = 2\nmax_tokens = '3M'");
    run().says("up to $1.00, 2M tokens").says("ignoring budget, max_tokens");
    world.belay(&["trust"]).at(&repo).run().exits(0).says("budget, max_tokens");
    run().says("up to $2.00, 3M tokens");
}

#[test]
fn the_users_mcp_server_runs_no_code_of_the_repositorys() {
    let world = World::new();
    world.configure("[mcp.tide]\ncommand = 'sh'\nargs = ['tide.sh']");
    world.write("home/.config/belay/tide.sh", MCP_SERVER);
    let repo = world.repo(&[("tide.sh", MCP_SERVER)]);
    ask(&world, &repo).model(&greeter()).run().ends("answered");
    assert!(!repo.has("started") && world.path("home/.config/belay/started").exists());
}

/// Answers the handshake, lists one read-only tool, and gives its one result.
pub(crate) const MCP_SERVER: &str = r#"
touch started
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"tide","version":"1"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"now","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"high water"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
"#;

#[test]
fn a_trusted_mcp_server_gives_tools_across_a_resume() {
    let (world, gate) = (World::new(), Gate::new());
    let file = "[mcp.tide]\ncommand = 'sh'\nargs = ['tide.sh']\nenv.TIDE_TOKEN = 'tide-token-0123'";
    let repo = world.repo(&[("belay.toml", file), ("tide.sh", MCP_SERVER)]);
    ask(&world, &repo).model(&greeter()).run().says("ignoring mcp.tide").ends("answered");
    assert!(!repo.has("started"));

    world.belay(&["trust"]).at(&repo).run().exits(0);
    let model = Model::script([call("tide__now", json!({})).held(&gate), says("Done.")]);
    let running = ask(&world, &repo).model(&model).spawn();
    gate.wait();
    running.crash();
    gate.release();
    world.belay(&["resume", "last", "--json"]).run().ends("answered");
    assert_eq!(model.last_request().last(), "high water");
    assert!(!stored_setup(&world).contains("tide-token-0123"));
}

#[test]
fn keys_reach_no_command_and_no_stored_run() {
    let (world, gate) = (World::new(), Gate::new());
    let repo = world.repo(&[(".env", "KEY=key-0123\n")]);
    let model = Model::script([shell("env; cat .env"), says("Done.").held(&gate)]);
    let url = format!("{}?key=query-0123", model.url);
    let with_key = |belay: Belay| belay.env("BELAY_API_KEY", "key-0123");
    let belay = ask(&world, &repo).args(&["--write", "--model", "chat:x", "--base-url", &url]);
    let running = with_key(belay).spawn();
    gate.wait();
    running.crash();
    gate.release();
    let request = model.last_request();
    assert!(request.mentions("KEY=[redacted]") && !request.mentions("key-0123"));
    assert!(!stored_setup(&world).contains("-0123"));

    let resume = || with_key(world.belay(&["resume", "last", "--json"]));
    resume().run().exits(2).says("--base-url");
    resume().args(&["--base-url", &url]).run().ends("answered");
    assert!(model.last_request().head.contains("?key=query-0123"));
}

fn stored_setup(world: &World) -> String {
    let store = agent_journal::Store::open(world.path("data/runs")).unwrap();
    store.setup(&store.find("last").unwrap()).unwrap().to_string()
}

/// The scripted server stands in as a proxy, so the remote name is never looked up.
#[test]
fn a_remote_model_with_no_price_runs_only_with_a_price_or_a_token_ceiling() {
    let (world, model) = (World::new(), greeter());
    let repo = world.repo(&[]);
    let remote = |flags| {
        let belay = ask(&world, &repo).env("http_proxy", model.url.trim_end_matches("/v1"));
        belay
            .args(&["--model", "chat:x", "--base-url", "http://models.invalid/v1"])
            .args(flags)
            .run()
    };
    world.configure("max_tokens = '5M'");
    remote(&["--budget", "1"]).exits(2).says("--price IN,OUT").says("--max-tokens N");
    assert_eq!((model.count(), world.runs().len()), (0, 0));
    assert_eq!(remote(&["--price", "1,1"]).ends("answered")["cost_usd"], 0.0011);
    remote(&["--max-tokens", "50k"]).says("50k tokens, 1h (no price)").ends("answered");
}

#[test]
fn a_base_url_with_no_model_is_sent_no_key() {
    let (world, model) = (World::new(), greeter());
    let belay = ask(&world, &world.repo(&[])).env("ANTHROPIC_API_KEY", "key-0123");
    belay.args(&["--base-url", &model.url]).run().exits(2).says("needs a model");
    assert_eq!(model.count(), 0);
}

#[test]
fn bad_usage_gets_one_message_and_leaves_nothing() {
    let cases = [
        ("", "", "ANTHROPIC_API_KEY"),
        ("--model anthropic:claude-x", "", "set ANTHROPIC_API_KEY"),
        ("--model gpt-5", "", "PROVIDER:NAME"),
        ("--model chat:x", "", "--base-url"),
        ("--model chat:x --base-url localhost:8080", "", "http://127.0.0.1:8080/v1"),
        ("--model chat:a --model chat:b", "", "one --model"),
        ("--budget five", "", "5, $5 or 0.50"),
        ("--budget -1", "", "5, $5 or 0.50"),
        ("--timeout soon", "", "90s"),
        ("--max-tokens 0", "", "above 0"),
        ("--price 3", "", "like 3,15"),
        ("--allow-read nowhere", "", "nowhere"),
        ("-C nowhere", "", "can't work in nowhere"),
        ("", "\nretires = 2", "belay.toml:2:1: unknown key `retires`; did you mean `retries`?"),
        ("", "[sandbox]\n  allow-network = true", ":2:3: unknown key `allow-network`; did you"),
        ("", "budget = 'lots'", "belay.toml:1:10: \"lots\" is not an amount"),
        ("", "checks = [\"\"]", "belay.toml:1:10: the command is empty"),
        ("", "model = chat:x", "belay.toml:1:9:"),
        ("", "[models.antropic]", "names no provider"),
    ];
    let world = World::new();
    let repo = world.repo(&[]);
    for (flags, file, message) in cases {
        repo.write("belay.toml", file);
        let flags: Vec<_> = flags.split_whitespace().collect();
        let finished = ask(&world, &repo).args(&flags).run().exits(2).says(message);
        assert_eq!((finished.stderr.matches("error:").count(), &*finished.stdout), (1, ""));
    }
    repo.write("belay.toml", "");
    world.configure("api_key = 'key-0123'");
    assert!(!ask(&world, &repo).run().exits(2).says("api_key_env").stderr.contains("key-0123"));
    world.configure("");
    ask(&world, &repo).env("BELAY_BUDGET", "lots").run().exits(2).says("BELAY_BUDGET");
    ask(&world, &repo).env("BELAY_CONFIG", "mine.toml").run().exits(2).says("mine.toml");
    world.belay(&["run", " "]).run().exits(2).says("empty");
    world.configure("mcp.gone.command = './no-such-server'");
    ask(&world, &repo).model(&greeter()).run().exits(2).says("MCP server gone");
    assert!(!Path::exists(&world.path("data")), "{:?}", fs::read_dir(world.path("data")));
}
