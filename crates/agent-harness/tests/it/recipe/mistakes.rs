//! A mistake in a harness file gets its line, its column and what to do.

use agent_harness::recipe::Recipe;

use super::project::{Project, assert_has};

const GOOD: &str = r#"name = "notes"
system_prompt = """
Write notes.
{{context}}
"""
tools = ["read_file"]
retries = 2
init = "date"

[verify]
run = "true"

[commit]
run = "make"
"#;

fn mistake(text: impl AsRef<[u8]>) -> String {
    let project = Project::new("");
    project.write("harness.toml", text);
    let mistake = Recipe::load(project.path("harness.toml")).unwrap_err().to_string();
    let folder = project.path("");
    let real = folder.canonicalize().unwrap().join("");
    mistake.replace(real.to_str().unwrap(), "").replace(folder.to_str().unwrap(), "")
}

#[test]
fn each_mistake_is_pointed_at() {
    let slips = [
        ("retries", "retires"),
        ("system_prompt", "prompt"),
        ("[verify]", "[Verify]"),
        ("retries", "colour"),
        ("read_file", "read-files"),
        ("read_file", "bash"),
        ("= 2", "= \"2\""),
        ("= 2", "= -1"),
        ("[\"read_file\"]", "\"read_file\""),
        ("\"notes\"", "notes"),
        ("\"notes\"", "test"),
        ("\"notes\"", "“notes”"),
        ("{{context}}", "Über {{contxt}}"),
        ("{{context}}", "{context}"),
        ("{{context}}", "{{ task }}"),
        ("init = \"date\"", ""),
        ("\"date\"", "[\"date\", \"ls\"]"),
        ("\"date\"", "3"),
        ("\"date\"", "{ run = \"date\", network = false }"),
        ("\"date\"", "\"date\"\nenv.BELAY_WORK = \"x\""),
        ("\"date\"", "\"date\"\nenv.my-name = \"x\""),
        ("[verify]\nrun = \"true\"", ""),
        ("[verify]\nrun = \"true\"", "verify = []"),
        ("\"true\"", "\" \""),
        ("\"true\"", "\"true\"\napproval = true"),
        ("\"true\"", "\"true\"\ntimeout = 5"),
        ("\"true\"", "\"true\"\ntimeout_secs = 0"),
        ("\"true\"", "\"true\"\nretries = 1"),
        ("\"true\"", "\"true\"\nscript = \"a.sh\""),
        ("run = \"true\"", "script = \"check.sh\""),
        ("run = \"true\"", "command = \"true\""),
        ("\"make\"", "\"git commit -m '{{summary}}'\""),
        ("\"make\"", r#""grep '\d'""#),
        ("\"make\"", "\"make\"\napprove = true"),
        ("\"make\"", "\"make\"\napproval = \"yes\""),
        ("\"make\"", "\"make\"\nwrite = [\"out\"]"),
        ("\"make\"", "\"make\"\nrun = \"ls\""),
    ];
    let mistakes = slips.map(|(right, wrong)| mistake(GOOD.replacen(right, wrong, 1)));
    insta::assert_snapshot!(mistakes.join("\n"));
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let project = Project::new(GOOD);
    let clean = project.recipe();
    project.write("harness.toml", format!("\u{feff}{}", GOOD.replace('\n', "\r\n")));
    assert_eq!(project.recipe(), clean);
}

#[test]
fn a_file_that_is_not_small_plain_text_is_refused_with_the_cause() {
    assert_has(&mistake(b"\xff\xfen\0a\0"), "save it as UTF-8");
    assert_has(&mistake(GOOD.replace("= 2", "=\u{a0}2")), "'\\u{a0}' only looks like a space");
    assert_has(&mistake("#".repeat(2 << 20)), "larger than 1 MiB");
}

#[test]
fn a_check_that_would_run_the_models_script_in_place_of_the_users_is_refused() {
    let load = |check: &str| {
        let project = Project::new(&GOOD.replace("\"true\"", &format!("'{check}'")));
        project.write("check.sh", "true");
        Recipe::load(project.path("harness.toml")).map_err(|mistake| mistake.to_string())
    };
    for check in ["./check.sh", "ls && A=1 bash -e \"check.sh\" x", ". ./check.sh | cat"] {
        assert_has(&load(check).unwrap_err(), "would run the model's");
    }
    let fine = ["wc check.sh", "bash -n check.sh", "\"$BELAY_WORK/check.sh\"", "./other.sh"];
    assert!(fine.iter().all(|check| load(check).is_ok()));
}
