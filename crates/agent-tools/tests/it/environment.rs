//! What a command gets of the user's variables and home folder. Each test reruns itself with made-up
//! ones.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use agent_tools::Command;

use crate::fixture::{Fixture, assert_has, is_rerun, passes, put, rerun};

const KEY: &str = "sk-made-up-for-this-test";

#[tokio::test]
async fn only_listed_variables_reach_a_command_and_never_a_key() {
    if !is_rerun() {
        return passes(rerun().envs([
            ("OPENAI_API_KEY", KEY),
            ("CFLAGS", &format!("-DKEY={KEY}")),
            ("UNLISTED", "unlisted"),
            ("NAMED", "named"),
            ("PIP_INDEX_URL", "https://me:p@ss@mirror.example/simple"),
        ]));
    }
    for mut fixture in Fixture::both() {
        fixture.place.pass_env = vec!["NAMED".into()];
        fixture.place.env = vec![("SET".into(), "set".into())];
        // Through a file, so that redaction hides nothing.
        let variables = async |command| {
            fixture.run(command).await;
            String::from_utf8(fixture.bytes("env")).unwrap()
        };
        let env = variables(Command::new("env >env")).await;
        assert!(!env.contains(KEY) && !env.contains("UNLISTED"));
        for expected in ["NAMED=named", "SET=set", "PIP_INDEX_URL=https://mirror.example/simple"] {
            assert_has(&env, expected);
        }
        let env = variables(Command::new("env >env").trusted()).await;
        assert!(!env.contains(KEY) && env.contains("UNLISTED=unlisted"));
        assert_eq!(fixture.sh(&format!("echo {KEY}")).await.text, "[redacted]\n");
    }
}

#[tokio::test]
async fn the_owners_variables_cannot_be_read_from_the_sandbox() {
    let Some(fixture) = Fixture::sandboxed() else { return };
    if !is_rerun() {
        return passes(rerun().env("OPENAI_API_KEY", KEY));
    }
    fixture.sh("cat /proc/[0-9]*/environ /proc/1/environ >seen").await;
    let seen = String::from_utf8(fixture.bytes("seen")).unwrap();
    assert!(seen.contains("PATH=") && !seen.contains(KEY));
}

#[tokio::test]
async fn a_proxy_is_named_only_when_it_can_be_reached() {
    let Some(fixture) = Fixture::sandboxed() else { return };
    if !is_rerun() {
        return passes(rerun().env("http_proxy", "http://me:hush@proxy.example"));
    }
    let show = Command::new("printf %s $http_proxy");
    assert_eq!(fixture.run(show.clone()).await.text, "");
    assert_eq!(fixture.run(show.network(true)).await.text, "http://proxy.example");
}

/// Reruns the test with a home folder that holds these files.
fn rerun_with_home(fixture: &Fixture, files: &[(&str, &str)]) {
    let home = fixture.top.join("home");
    for (name, content) in files {
        put(&home.join(name), content);
        fs::set_permissions(home.join(name), Permissions::from_mode(0o700)).unwrap();
    }
    let path = format!("{0}/tool/bin:{0}:/usr/bin:/bin", home.display());
    passes(
        rerun()
            .env("HOME", &home)
            .env("PATH", path)
            .env_remove("CARGO_HOME")
            .env_remove("XDG_CONFIG_HOME"),
    );
}

#[tokio::test]
async fn the_home_folder_shows_toolchains_and_registries_but_no_credentials() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    if !is_rerun() {
        let files = [
            (".ssh/id", "hush"),
            ("notes.txt", "hush"),
            ("tool/bin/tool", "#!/bin/sh\ncat ~/tool/lib/data ~/.rustup/settings.toml"),
            ("tool/lib/data", "tool data,"),
            ("tool/token", "hush"),
            (".rustup/settings.toml", "rustup data"),
            (".cargo/credentials.toml", "hush"),
            (
                ".cargo/config.toml",
                "[registries.own]\nindex = 'sparse+https://me:hush@a.example/'\ntoken = 'hush'\n[env]\nX = 'hush'",
            ),
            (
                ".npmrc",
                "\u{feff}@own:registry=https://b.example/\r\n//b.example/:_authToken=hush\r\n; hush",
            ),
            (
                ".config/pip/pip.conf",
                "[global]\nextra-index-url =\n  https://me:hush@c.example/\npassword =\n  hush",
            ),
            (".config/uv/uv.toml", "[[index]]\nurl = 'https://hush@d.example/'"),
            (".config/go/env", "GOPROXY=https://me:hush@e.example,direct\nGOAUTH=hush"),
        ];
        return rerun_with_home(&fixture, &files);
    }
    assert_eq!(fixture.sh("tool").await.text, "tool data,rustup data");
    let all = fixture.sh("find ~ -type f -exec cat {} +").await.text;
    assert!(!all.contains("hush"), "{all}");
    for host in ["a", "b", "c", "d", "e"] {
        assert_has(&all, &format!("https://{host}.example"));
    }
    assert_has(&fixture.sh("cat ~/.ssh/id").await.text, "--allow-read");
    assert_has(&fixture.sh("touch ~/.rustup/new").await.text, "--allow-write");

    fixture.place.cache = Some(fixture.top.join("cache"));
    let leave =
        "echo kept | tee ~/.cargo/registry/f $PIP_CACHE_DIR; echo left >~/.cargo/config.toml";
    assert!(fixture.sh(leave).await.success());
    let find = "cat ~/.cargo/registry/f $PIP_CACHE_DIR; grep -c left ~/.cargo/config.toml";
    assert_eq!(fixture.sh(find).await.text, "kept\nkept\n0\n");
}

#[tokio::test]
async fn keys_stay_hidden_when_the_workspace_is_the_home_folder() {
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    if !is_rerun() {
        return rerun_with_home(
            &fixture,
            &[(".ssh/id", "hush"), (".npmrc", "hush"), ("notes", "notes")],
        );
    }
    fixture.place.root = std::env::home_dir().unwrap();
    fixture.place.cache = Some(fixture.top.join("cache"));
    assert_eq!(fixture.sh("cat notes .ssh/id .npmrc 2>/dev/null").await.text, "notes");
    assert_eq!(fs::read_dir(&fixture.place.root).unwrap().count(), 3);
}
