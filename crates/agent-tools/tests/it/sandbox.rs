//! Which files and processes a sandboxed command can reach.

use std::fs;

use agent_tools::{Command, Place, RunError, probe};

use crate::fixture::{Fixture, PRIVATE, assert_has, is_rerun, put, this_test};

#[tokio::test]
async fn files_outside_can_be_neither_read_nor_changed() {
    let Some(fixture) = Fixture::sandboxed() else { return };
    let private = fixture.top.join("outside/private.txt");
    fixture.link("link", &private);
    for path in [private.to_str().unwrap(), "../outside/private.txt", "link"] {
        for action in ["cat", "echo lost >", "chmod 0", "rm -r ../outside; cat"] {
            let output = fixture.sh(&format!("{action} {path}")).await;
            assert!(!output.success() && !output.text.contains(PRIVATE), "{output:?}");
        }
    }
    let denial = fixture.sh(&format!("cat {}", private.display())).await.text;
    assert_has(&denial, "private.txt is outside the workspace");
    fixture.assert_outside_untouched();

    assert!(!fixture.sh("cat missing $PWD/missing /tmp/missing").await.text.contains("sandbox:"));
    let moves = "mkdir a b; echo ok >a/f; ln a/f b/g; mv a b; cat b/a/f";
    assert_eq!(fixture.sh(moves).await.text, "ok\n");
    assert_eq!(fixture.run(Command::new("cat link").trusted()).await.text, PRIVATE);
}

#[tokio::test]
async fn a_read_only_place_stays_as_it_is() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    fixture.put("f", "kept");
    fixture.place.writable = false;
    for line in ["echo lost >f", "rm f", "touch new", "chmod +x f", "mv f g", "touch f"] {
        let output = fixture.sh(line).await;
        assert!(!output.success());
        assert_has(&output.text, "allow changes with --write");
    }
    assert_eq!(fixture.sh("cp f /tmp/f; cat /tmp/f; ls").await.text, "keptf\n");
}

#[tokio::test]
async fn protected_and_hidden_paths_cannot_be_changed_or_moved_away() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    for name in [".git/config", "deep/er/rules", "real/f", "data/runs/journal"] {
        fixture.put(name, PRIVATE);
    }
    fixture.link("linked", "real");
    fixture.place.protected = [".git", "deep/er/rules", "linked", "absent"].map(Into::into).into();
    fixture.place.hidden = vec![fixture.path("runs")];
    fixture.link("runs", "data/runs");
    for line in [
        "echo x >.git/config",
        "touch .git/hook",
        "mv .git other",
        "rm deep/er/rules",
        "mv deep other",
        "mv deep/er deep/other",
        "ln deep/er/rules other",
        "rm linked",
        "echo x >real/f",
        "cat data/runs/journal",
        "touch data/runs/new",
        "mv data other",
        "rm runs",
    ] {
        assert!(!fixture.sh(line).await.success(), "{line}");
    }
    assert_eq!(fixture.sh("touch new deep/er/new && cat .git/config").await.text, PRIVATE);
}

#[tokio::test]
async fn grants_open_what_they_name_even_inside_a_hidden_folder() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    put(&fixture.top.join("objects/f"), "object");
    put(&fixture.top.join("out/f"), "");
    fixture.place.hidden = vec![fixture.top.clone()];
    fixture.place.also_read = vec![fixture.top.join("objects"), fixture.top.join("absent")];
    fixture.place.also_write = vec![fixture.top.join("out")];
    assert_eq!(fixture.sh("cp ../objects/f ../out/f; ls ..").await.text, "objects\nout\nwork\n");
    assert_eq!(fs::read(fixture.top.join("out/f")).unwrap(), b"object");
    assert!(!fixture.sh("echo x >../objects/f").await.success());
}

#[tokio::test]
async fn a_command_cannot_redirect_a_grant_for_the_next_one() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    fixture.place.also_write = vec![fixture.path("build")];
    assert!(fixture.sh("ln -s ../outside build").await.success());
    assert!(!fixture.sh("cat build/private.txt").await.success());
}

#[tokio::test]
async fn a_workspace_is_found_under_the_linked_name_that_it_was_given() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    fixture.put("f", "here");
    fixture.link("../my café", "work");
    fixture.place.root = fixture.top.join("my café");
    assert_eq!(fixture.sh("cat '../my café/f'").await.text, "here");
}

#[tokio::test]
async fn tmp_is_private_and_lasts_only_if_it_is_given_a_folder() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    assert!(fixture.sh("echo kept >/tmp/note").await.success());
    assert!(!fixture.sh("cat /tmp/note").await.success());
    fixture.place.temp = Some(fixture.top.join("temp"));
    assert!(fixture.sh("echo kept >/tmp/note").await.success());
    assert_eq!(fixture.sh("cat $TMPDIR/note").await.text, "kept\n");
    assert!(fixture.top.join("temp/note").exists());
}

#[tokio::test]
async fn a_command_has_no_privilege_and_sees_no_other_process() {
    let Some(fixture) = Fixture::sandboxed() else { return };
    let mut bystander =
        std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let reached = fixture.sh(&format!("kill -0 {0} || test -e /proc/{0}", bystander.id())).await;
    bystander.wait().unwrap();
    assert!(!reached.success());

    let status = fixture.sh("cat /proc/self/status").await.text;
    for expected in
        ["CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "SigBlk:\t0000000000000000"]
    {
        assert_has(&status, expected);
    }
    let writable = fixture.sh(r#"while read -r _ path _ flags _; do [[ $flags == rw* ]] && echo "$path"; done </proc/mounts"#).await;
    for path in writable.text.lines() {
        let own = ["/tmp", "/var/tmp", "/dev/shm", "/dev/pts"].contains(&path);
        assert!(
            own || fixture.place.root == *path || std::env::home_dir().unwrap() == *path,
            "{path}"
        );
    }
    assert_has(&writable.text, "/dev/shm");
}

/// The sandbox is itself a machine that gives no sandbox.
#[tokio::test]
async fn with_no_sandbox_a_command_runs_only_if_approved() {
    if is_rerun() {
        assert_has(&probe().unwrap_err().to_string(), "user namespaces");
        let place = Place::new(".");
        let (tools, args) = (place.tools(), serde_json::json!({"command": "echo ran"}));
        let (shell, sink) = (tools.get("shell").unwrap(), agent_op::Sink::default());
        let refusal = shell.call(&args, &sink).await.unwrap_err();
        assert_eq!(refusal.kind, agent_op::ToolErrorKind::NeedsApproval);
        assert_eq!(shell.once_approved().unwrap().call(&args, &sink).await.unwrap(), "ran\n");
        assert!(matches!(place.run(Command::new("true")).await, Err(RunError::NeedsApproval(_))));
        assert!(place.run(Command::new("true").approved()).await.unwrap().success());
        return;
    }
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    assert_has(&fixture.rerun_inside("1").await, "1 passed");
}

impl Fixture {
    /// Runs the current test again in the sandbox, with `RERUN` set to `role`.
    pub(crate) async fn rerun_inside(&mut self, role: &str) -> String {
        let tests = std::env::current_exe().unwrap();
        let command =
            Command::new(format!("\"$TESTS\" --exact {}", this_test())).env("RERUN", role);
        self.place.also_read.push(tests.clone());
        self.run(command.env("TESTS", tests.to_str().unwrap())).await.text
    }
}
