//! The agent's tools, from the model's call to the commit.

use serde_json::json;

use super::*;
use crate::support::{Reply, call};

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({ "path": path, "old": old, "new": new }))
}

/// Has the model make one reply's calls, and gives the last result.
#[track_caller]
fn result_of(project: &Project, reply: Reply, status: &str) -> String {
    let model = Model::script([reply, says(SUMMARY)]);
    project.code(&model, "true").run().ends(status);
    model.last_request().last().to_owned()
}

#[test]
fn two_edits_to_one_file_in_one_reply_both_land() {
    let lines: String = (1..=100).map(|number| format!("line {number}\n")).collect();
    let project = Project::of(&[("file", &lines)]);
    let both = edit("file", "line 50\n", "fifty\nmore\n").and(edit("file", "line 75\n", "x\n"));
    result_of(&project, both, "committed");
    assert_eq!(
        project.repo.read("file"),
        lines.replace("line 50", "fifty\nmore").replace("line 75", "x")
    );
}

#[test]
fn an_edit_with_lf_matches_a_crlf_file_and_changes_no_other_byte() {
    let project = Project::of(&[("file", "\u{feff}a\r\nb\r\nc \r\nd")]);
    result_of(&project, edit("file", "a\nb\n", "a\nnew\nb\n"), "committed");
    assert_eq!(project.repo.read("file"), "\u{feff}a\r\nnew\r\nb\r\nc \r\nd");
}

#[test]
fn an_edit_with_spaces_for_tabs_is_shown_the_real_text() {
    let project = Project::of(&[("Makefile", "all:\n\techo one\n")]);
    let result = result_of(
        &project,
        edit("Makefile", "all:\n    echo one", "all:\n    echo two"),
        "no_change",
    );
    assert_has(&result, "\techo one");
}

#[test]
fn an_edit_that_matches_twice_is_refused_with_the_lines_unless_it_is_for_all() {
    let project = Project::of(&[("file", "x\ny\nx\n")]);
    assert_has(&result_of(&project, edit("file", "x", "z"), "no_change"), "1, 3");
    let all = call("edit_file", json!({ "path": "file", "old": "x", "new": "z", "all": true }));
    result_of(&project, all, "committed");
    assert_eq!(project.repo.read("file"), "z\ny\nz\n");
}

#[test]
fn commands_that_want_a_person_return_at_once() {
    let command = "cat; git commit --allow-empty; read line </dev/tty; echo returned";
    let result = result_of(&Project::new(), shell(command), "no_change");
    assert_has(&result, "editor");
    assert!(result.ends_with("returned\n"), "{result}");
}

#[test]
fn a_background_child_neither_holds_the_shell_nor_outlives_it() {
    let project = Project::new();
    let marker = format!("300.{}", std::process::id());
    assert_eq!(
        result_of(&project, shell(&format!("sleep {marker} & echo ok")), "no_change"),
        "ok\n"
    );
    let commands = children("/proc".as_ref())
        .into_iter()
        .filter_map(|process| fs::read(process.join("cmdline")).ok());
    assert!(!commands.collect::<Vec<_>>().contains(&format!("sleep\0{marker}\0").into_bytes()));
}

#[test]
fn floods_of_output_fit_a_small_window_even_if_the_summary_call_fails() {
    let project = Project::new();
    let turns = std::sync::atomic::AtomicUsize::new(0);
    let model = Model::from_fn(move |request| {
        if request.last().contains("about to be shortened") {
            return Reply::rejects(400, "no summaries today");
        }
        if request.body.to_string().len() > 8000 * 4 {
            return Reply::rejects(400, "This model's maximum context length is 8000 tokens");
        }
        match turns.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            turn @ ..10 => shell(&format!(
                "echo head-{turn}; yes 'some output' | head -c 10000000; echo tail-{turn}"
            )),
            10 => shell(FIX),
            _ => says(SUMMARY),
        }
    });
    project.code(&model, CHECK).args(&["--context-window", "8000"]).run().ends("committed");

    let requests = model.requests();
    assert!(requests[1].last().starts_with("head-0") && requests[1].last().ends_with("tail-0\n"));
    assert!(model.last_request().mentions("Earlier turns were removed"));
    for request in requests {
        assert!(request.mentions("Do the task."));
        let messages = request.body["messages"].as_array().unwrap();
        let asked =
            messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let answered = messages.iter().filter_map(|message| message.get("tool_call_id"));
        assert!(asked.map(|call| &call["id"]).eq(answered));
    }
}

#[test]
fn no_key_or_token_reaches_a_tool_setup_or_a_check() {
    let project = Project::new();
    let model = runs("env");
    let names = ["ANTHROPIC_API_KEY", "BELAY_API_KEY", "TELEGRAM_BOT_TOKEN", "GITHUB_TOKEN"];
    let run = project.code(&model, "env; cat .venv; false").args(&["--setup", "env >.venv"]);
    names
        .iter()
        .fold(run, |run, name| run.env(name, format!("value-of-{name}")))
        .run()
        .ends("failed");

    let sent = model.last_request().body.to_string();
    assert_eq!(sent.matches("\\nTERM=dumb").count(), 3, "{sent}");
    assert!(names.iter().all(|name| !sent.contains(name)), "{sent}");
}
