//! Measures each workload's clients in turns, and prints their medians as a Markdown table.
//!
//! It expects the clients' programs in its own folder, where `cargo xtask bench` puts them.

mod commands;
mod measure;
mod workloads;

use anyhow::Context;
use clap::Parser;

use self::measure::{Sample, Server, medians};
use self::workloads::{WORKLOADS, Workload};

/// Measures Belay beside Rig and a bare HTTP loop.
#[derive(Parser)]
struct Args {
    /// The workloads to measure. The default is all.
    #[arg(value_parser = Vec::from_iter(WORKLOADS.iter().map(|workload| workload.name)))]
    workloads: Vec<String>,
    /// How many times to run each client, in place of the workload's own number.
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    /// Time the commands of `belay` on a small input and a large one, with no peer.
    #[arg(long, conflicts_with_all = ["workloads", "runs"])]
    commands: bool,
}

fn main() -> anyhow::Result<()> {
    let Args { workloads, runs, commands } = Args::parse();
    let exe = std::env::current_exe()?;
    let programs = exe.parent().context("the program has no folder")?;
    if commands {
        return commands::measure(programs);
    }

    println!(
        "| Workload | Client | CPU s | Wall s | Peak MiB | Disk MB | Rig's CPU / this | Rig's memory / this |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let wanted = |name| workloads.is_empty() || workloads.iter().any(|wanted| wanted == name);
    for workload in WORKLOADS.iter().filter(|workload| wanted(workload.name)) {
        let (turns, deltas) = (workload.turns.to_string(), workload.deltas.to_string());
        let mut server = Server::start(programs, &[&turns, &deltas])?;
        let mut samples = vec![Vec::new(); workload.clients.len()];
        // Taking turns spreads any other load on the machine over all the clients.
        for _ in 0..runs.map_or(workload.runs, usize::from) {
            for (client, samples) in workload.clients.iter().zip(&mut samples) {
                samples.push(server.measure(programs, workload, *client)?);
            }
        }
        print_rows(workload, &Vec::from_iter(samples.iter().map(|samples| medians(samples))));
    }
    Ok(())
}

/// Each ratio is against whichever of Rig's modes is cheaper in that figure.
fn print_rows(workload: &Workload, medians: &[Sample]) {
    let rows = || workload.clients.iter().zip(medians);
    let rigs = |figure: usize| {
        rows()
            .filter(|(client, _)| client.is_rig())
            .map(|(_, m)| m[figure])
            .fold(f64::MAX, f64::min)
    };
    for (client, [cpu, wall, memory, disk]) in rows() {
        let disk = if *disk > 0.0 { format!("{disk:.2}") } else { String::new() };
        let ratios = match client.is_rig() {
            true => " | ".to_owned(),
            false => format!("{:.1} | {:.1}", rigs(0) / cpu, rigs(2) / memory),
        };
        let (name, label) = (workload.name, client.label());
        println!("| {name} | {label} | {cpu:.4} | {wall:.4} | {memory:.0} | {disk} | {ratios} |");
    }
}
