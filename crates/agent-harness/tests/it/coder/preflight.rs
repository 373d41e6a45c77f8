//! What is detected, and what is refused before a run begins.

use agent_harness::coder::{Error, preflight};

use super::*;

#[tokio::test]
async fn checks_and_setup_are_detected_from_the_nearest_project() {
    let package = "\u{feff}{\r\n\"scripts\": {\"test\": \"jest\"}, \"devDependencies\": {}}";
    let pyproject = "[build-system]\n[project]\noptional-dependencies.tests = []\n[dependency-groups]\ndev = ['a>=1']";
    let poetry = "[build-system]\n[tool.poetry.group.dev.dependencies]\nc = '^1'\nd.path = '..'";
    let cases: [(&str, &[(&str, &str)]); 12] = [
        ("", &[("Cargo.toml", "[workspace]"), ("Makefile", "test:")]),
        ("src", &[("Cargo.toml", ""), ("src/lib.rs", "")]),
        ("", &[("package.json", package), ("package-lock.json", "")]),
        (
            "",
            &[("package.json", package), ("package-lock.json", ""), (".gitignore", "*-lock.json")],
        ),
        ("a/b", &[("a/b/package.json", package), ("pnpm-lock.yaml", "")]),
        ("", &[("pyproject.toml", pyproject), ("tests/unit/test_a.py", "")]),
        ("", &[("requirements.txt", ""), ("test_a.py", "")]),
        ("", &[("setup.py", ""), ("requirements/tests.txt", ""), ("test_a.py", "")]),
        ("", &[("pyproject.toml", "[project]\ndependencies = ['b']"), ("test_a.py", "")]),
        ("", &[("pyproject.toml", poetry), ("test_a.py", "")]),
        ("", &[("go.mod", "")]),
        ("", &[("Makefile", "test := 1\r\nall check: a\r\n")]),
    ];
    let mut table = String::new();
    for (directory, files) in cases {
        let mut project = Project::new(files);
        project.config.directory.push(directory);
        let plan = preflight(&project.config).await.unwrap();
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let (checks, setup) = (plan.checks.join("; "), plan.setup.join("; "));
        table += &format!(
            "./{directory} with {}\n  check: {checks}\n  setup: {setup}\n",
            names.join(", ")
        );
        assert!(!project.config.home.exists());
    }
    insta::assert_snapshot!(table);
}

#[tokio::test]
async fn what_would_stop_a_run_is_found_first() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let project =
        Project::new(&[("package.json", placeholder), (".gitignore", "out"), ("out/a/b", "")]);
    let within = async |directory: &str, checks: &[&str]| {
        let checks = checks.iter().map(ToString::to_string).collect();
        let config =
            Config { directory: project.path(directory), checks, ..project.config.clone() };
        preflight(&config).await.unwrap_err()
    };
    assert!(matches!(within("", &[]).await, Error::NoChecks(_)));
    assert!(matches!(within("", &["true", " "]).await, Error::BlankCheck));
    assert!(matches!(within("out/a", &["true"]).await, Error::Ignored(_)));
    for directory in ["missing", ".git", "package.json"] {
        assert!(matches!(within(directory, &["true"]).await, Error::NoRepository { .. }));
    }
}
