//! Running one client once against the model server, and reading what it cost.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use wait4::Wait4;

use crate::workloads::{Client, Workload};

const MIB: f64 = (1 << 20) as f64;

/// CPU seconds (user and system), wall seconds, peak MiB, and MB left on disk.
pub(crate) type Sample = [f64; 4];

/// The model server. It exits when its input is closed.
pub(crate) struct Server {
    _process: Child,
    pub(crate) url: String,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub(crate) fn start(programs: &Path, args: &[&str]) -> anyhow::Result<Self> {
        let mut process = Command::new(programs.join("model-server"))
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        let mut output = BufReader::new(output).lines();
        let url = output.next().context("the model server didn't start")??;
        Ok(Self { _process: process, url, input, output })
    }

    /// Runs `client` in an empty home folder. It counts only if it made exactly the right requests.
    pub(crate) fn measure(
        &mut self,
        programs: &Path,
        workload: &Workload,
        client: Client,
    ) -> anyhow::Result<Sample> {
        let home = tempfile::tempdir()?;
        let mut command = client.command(programs, &self.url, workload.agents);
        command
            .current_dir(&home)
            .env("HOME", home.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null());

        let [cpu, wall, memory] = cost_of(&mut command, |_| Ok(()))?;
        writeln!(self.input)?;
        let seen = self.output.next().context("the model server has gone")??;
        let expected = format!("{} {}", workload.agents * (workload.turns + 1), workload.agents);
        ensure!(seen == expected, "{client:?}: requests and answers were {seen}, not {expected}");

        Ok([cpu, wall, memory, size_of_tree(home.path())? as f64 / 1e6])
    }
}

/// The CPU seconds, wall seconds and peak MiB of a command that succeeds, with its children's.
pub(crate) fn cost_of(
    command: &mut Command,
    meanwhile: impl FnOnce(&Child) -> anyhow::Result<()>,
) -> anyhow::Result<[f64; 3]> {
    let started = Instant::now();
    let child = command.spawn().with_context(|| format!("can't run {command:?}"))?;
    meanwhile(&child)?;
    let (used, wall) = (child.wait4()?, started.elapsed());
    ensure!(used.status.success(), "{command:?} failed: {}", used.status);
    let cpu = used.rusage.utime + used.rusage.stime;
    Ok([cpu.as_secs_f64(), wall.as_secs_f64(), used.rusage.maxrss as f64 / MIB])
}

/// The median of each figure.
pub(crate) fn medians<const N: usize>(samples: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|figure| {
        let mut values: Vec<_> = samples.iter().map(|sample| sample[figure]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

fn size_of_tree(path: &Path) -> anyhow::Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size_of_tree(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
