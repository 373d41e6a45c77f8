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
    url: String,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub(crate) fn start(programs: &Path, workload: &Workload) -> anyhow::Result<Self> {
        let mut process = Command::new(programs.join("model-server"))
            .args([workload.turns, workload.deltas].map(|n| n.to_string()))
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

        let started = Instant::now();
        let used = command.spawn().with_context(|| format!("can't run {command:?}"))?.wait4()?;
        let wall = started.elapsed();

        ensure!(used.status.success(), "{command:?} failed: {}", used.status);
        writeln!(self.input)?;
        let seen = self.output.next().context("the model server has gone")??;
        let expected = format!("{} {}", workload.agents * (workload.turns + 1), workload.agents);
        ensure!(seen == expected, "{client:?}: requests and answers were {seen}, not {expected}");

        let cpu = used.rusage.utime + used.rusage.stime;
        let disk = size_of_tree(home.path())? as f64 / 1e6;
        Ok([cpu.as_secs_f64(), wall.as_secs_f64(), used.rusage.maxrss as f64 / MIB, disk])
    }
}

fn size_of_tree(path: &Path) -> anyhow::Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size_of_tree(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
