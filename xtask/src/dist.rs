//! Builds the release archive for this machine, and tries it as a user would.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use xshell::{Shell, cmd};

const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "belay.bash"), ("fish", "belay.fish"), ("zsh", "_belay")];

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    manifest_path: PathBuf,
    /// `None` for the workspace's own crates.
    source: Option<String>,
}

pub(crate) fn run(sh: &Shell) -> anyhow::Result<()> {
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let metadata = cmd!(sh, "cargo metadata --locked --format-version 1 --filter-platform {host}");
    let metadata: Metadata = serde_json::from_str(&metadata.read()?)?;
    cmd!(sh, "cargo build --release --locked --package agent-cli").run()?;

    let name = format!("belay-{}-{host}", env!("CARGO_PKG_VERSION"));
    let staging = sh.create_temp_dir()?;
    let (staging, folder) = (staging.path(), staging.path().join(&name));
    let belay = sh.create_dir(&folder)?.join("belay");
    sh.copy_file(metadata.target_directory.join("release/belay"), &belay)?;
    for (shell, file) in COMPLETIONS {
        let script = cmd!(sh, "{belay} completions {shell}").output()?.stdout;
        sh.write_file(folder.join("completions").join(file), script)?;
    }
    sh.write_file(folder.join("THIRD-PARTY-LICENSES"), licences(sh, &metadata.packages)?)?;
    let manual = cmd!(sh, "git ls-files -z LICENSE README.md docs examples").read()?;
    for file in manual.split_terminator('\0') {
        sh.create_dir(folder.join(file).parent().context("a file has no folder")?)?;
        sh.copy_file(file, folder.join(file))?;
    }

    let archive = sh.create_dir(metadata.target_directory.join("dist"))?;
    let archive = archive.join(format!("{name}.tar.gz"));
    cmd!(sh, "tar -czf {archive} -C {staging} {name}").run()?;
    run_demo(&archive, &name)?;
    println!("{}", archive.display());
    Ok(())
}

/// The licences of the crates in the binary. A text that several share is given once.
fn licences(sh: &Shell, packages: &[Package]) -> anyhow::Result<String> {
    let tree = cmd!(sh, "cargo tree --locked --package agent-cli --edges normal,no-proc-macro");
    let tree = tree.args(["--prefix", "none"]).read()?;
    let linked: HashSet<Vec<_>> = tree.lines().map(|it| it.split(' ').take(2).collect()).collect();
    let mut users = BTreeMap::<String, Vec<String>>::new();
    for Package { name, version, license, manifest_path, source } in packages {
        if source.is_none() || !linked.contains(&vec![name.as_str(), &format!("v{version}")]) {
            continue;
        }
        let mut files = sh.read_dir(manifest_path.parent().context("a manifest has no folder")?)?;
        files.retain(|path| {
            let file = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            path.is_file() && ["LICEN", "COPYING", "NOTICE"].iter().any(|it| file.starts_with(it))
        });
        let mut texts = files.iter().map(|it| sh.read_file(it)).collect::<Result<Vec<_>, _>>()?;
        if texts.is_empty() {
            texts.push(license.clone().with_context(|| format!("{name} states no licence"))?);
        }
        for text in texts {
            users.entry(text.trim().to_owned()).or_default().push(format!("{name} {version}"));
        }
    }
    Ok(users
        .iter()
        .map(|(text, users)| format!("=== {}\n\n{text}\n\n", users.join(", ")))
        .collect())
}

/// Unpacks the archive in an empty home, and runs the demo from there.
fn run_demo(archive: &Path, name: &str) -> anyhow::Result<()> {
    let sh = Shell::new()?;
    let home = sh.create_temp_dir()?;
    let home = home.path();
    sh.change_dir(home);
    cmd!(sh, "tar -xzf {archive}").run()?;
    let belay = home.join(name).join("belay");
    let demo = cmd!(sh, "{belay} demo --json").env_clear().env("PATH", sh.var("PATH")?);
    let result = demo.env("HOME", home).env("TMPDIR", home).read()?;
    let status = serde_json::from_str::<serde_json::Value>(&result)?["status"].take();
    ensure!(status == "committed", "the archive's demo ended as {status}");
    Ok(())
}
