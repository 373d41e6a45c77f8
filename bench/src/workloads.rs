//! What is measured, and by which clients.

use std::path::Path;
use std::process::{Command, Stdio};

use self::Client::{Belay, BelayJournaled, BelayRun, Floor, Rig, RigStreaming};

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) turns: u32,
    pub(crate) deltas: u32,
    pub(crate) agents: u32,
    pub(crate) runs: usize,
    pub(crate) clients: &'static [Client],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Client {
    Floor,
    Rig,
    RigStreaming,
    /// The library, with this model name.
    Belay(&'static str),
    BelayJournaled,
    /// The `belay run` command, with these flags.
    BelayRun(&'static str),
}

const CHAT: Client = Belay("chat:scripted");
const USUAL: Workload = Workload {
    name: "",
    turns: 200,
    deltas: 1,
    agents: 1,
    runs: 15,
    clients: &[Floor, Rig, RigStreaming, CHAT],
};

pub(crate) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "cold-start",
        turns: 0,
        runs: 31,
        clients: &[
            Floor,
            Rig,
            RigStreaming,
            BelayRun("--model chat:scripted --price 5,25"),
            // The price of the first is built in. The second's comes from the whole table.
            BelayRun("--model anthropic:claude-sonnet-4-5"),
            BelayRun("--model anthropic:claude-sonnet-4-5-20250929"),
        ],
        ..USUAL
    },
    Workload {
        name: "200-turns",
        clients: &[Floor, Rig, RigStreaming, CHAT, BelayJournaled],
        ..USUAL
    },
    Workload { name: "256-deltas", deltas: 256, clients: &[RigStreaming, CHAT], ..USUAL },
    Workload {
        name: "2000-turns",
        turns: 2000,
        runs: 3,
        clients: &[
            Floor,
            Rig,
            RigStreaming,
            CHAT,
            Belay("anthropic:scripted"),
            Belay("openai:scripted"),
        ],
        ..USUAL
    },
    Workload { name: "1000-agents", turns: 5, agents: 1000, runs: 7, ..USUAL },
    Workload { name: "10000-agents", turns: 5, agents: 10_000, runs: 3, ..USUAL },
];

impl Client {
    pub(crate) fn label(self) -> String {
        match self {
            Floor => "floor".into(),
            Rig => "Rig".into(),
            RigStreaming => "Rig, streaming".into(),
            Belay(model) => format!("Belay, `{model}`"),
            BelayJournaled => "Belay, journal on".into(),
            BelayRun(flags) => format!("`belay run {flags}`"),
        }
    }

    pub(crate) fn is_rig(self) -> bool {
        matches!(self, Rig | RigStreaming)
    }

    pub(crate) fn command(self, programs: &Path, url: &str, agents: u32) -> Command {
        let agents = agents.to_string();
        let (program, args) = match self {
            Floor => ("floor", vec![url, "scripted", &agents]),
            Rig => ("rig-driver", vec![url, "scripted", &agents]),
            RigStreaming => ("rig-driver", vec![url, "scripted", &agents, "stream"]),
            Belay(model) => ("belay-driver", vec![url, model, &agents]),
            BelayJournaled => ("belay-driver", vec![url, "chat:scripted", &agents, "store"]),
            BelayRun(flags) => (
                "belay",
                ["run", "go", "--base-url", url].into_iter().chain(flags.split(' ')).collect(),
            ),
        };
        let mut command = Command::new(programs.join(program));
        command
            .args(args)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("ANTHROPIC_API_KEY", "unused");
        if let BelayRun(_) = self {
            command.stderr(Stdio::null());
        }
        command
    }
}
