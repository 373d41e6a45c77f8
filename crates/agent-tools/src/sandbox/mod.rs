//! The Linux sandbox.
//!
//! A command gets namespaces of its own, with an empty root into which only the [`Layout`]'s paths
//! are mounted. What isn't mounted can't be named, so one mechanism covers files, their metadata and
//! sockets. Landlock and a system-call filter close the few ways round that.

mod denial;
mod filter;
mod home;
mod jail;
mod mounts;
mod plan;
mod registries;
mod system;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::LazyLock;
use std::{fs, io};

pub(crate) use jail::Jail;
use plan::Plan;

use crate::environment::Variables;
use crate::layout::Layout;
use crate::process::{self, Lifeline};
use crate::runner::with_failed_step;
use crate::{Command, Place, Unavailable};

/// Says which sandbox this machine gives, or why it gives none. The first call finds out by running
/// a command in one.
pub fn probe() -> Result<String, Unavailable> {
    static FOUND: LazyLock<Result<String, Unavailable>> = LazyLock::new(|| match try_sandbox() {
        Ok(()) if jail::landlock_scopes_sockets() => {
            Ok("Linux namespaces, seccomp, Landlock".into())
        }
        Ok(()) => Ok("Linux namespaces, seccomp".into()),
        Err(error) => Err(Unavailable(format!("{error}; {}", remedy()))),
    });
    FOUND.clone()
}

/// All that is decided about one command's confinement before it starts.
pub(crate) struct Sandbox {
    layout: Layout,
    plan: Plan,
    network: bool,
    has_input: bool,
    /// Where the user granted writing, which includes connecting to sockets.
    socket_folders: Vec<PathBuf>,
}

impl Sandbox {
    /// Also points `variables` at the folders that the sandbox has.
    pub(crate) fn new(
        place: &Place,
        command: &Command,
        mut layout: Layout,
        variables: &mut Variables,
    ) -> io::Result<Self> {
        system::hide_private(&mut layout);
        Self::around(place, command, layout, variables)
    }

    /// Without the search for private files, which a trial command that reads none can skip.
    fn around(
        place: &Place,
        command: &Command,
        mut layout: Layout,
        variables: &mut Variables,
    ) -> io::Result<Self> {
        let network = command.network.unwrap_or(place.network);
        if !network {
            // A test's requests to its own server would go to a proxy that can't be reached.
            variables.retain(|name, _| !name.to_string_lossy().to_uppercase().ends_with("_PROXY"));
            // Cargo would sooner fail than update a lock file from what it has downloaded.
            variables.insert("CARGO_NET_OFFLINE".into(), "true".into());
        }
        let mut plan = Plan::new(place.temp.as_deref())?;
        system::show(&mut layout, variables);
        home::furnish(place, &mut layout, &mut plan, variables)?;
        plan.add(&layout);
        let granted = place.also_write.iter().filter_map(|path| path.canonicalize().ok());
        Ok(Self {
            socket_folders: granted.filter(|path| layout.is_writable(path)).collect(),
            layout,
            plan,
            network,
            has_input: command.stdin.is_some(),
        })
    }

    pub(crate) fn jail(&self) -> io::Result<Jail> {
        Jail::new(self)
    }

    /// What a command's output suggests that the sandbox blocked, and how to allow it.
    pub(crate) fn explain(&self, output: &str, succeeded: bool) -> Option<String> {
        denial::explain(&self.layout, self.network, output, succeeded)
    }
}

fn try_sandbox() -> io::Result<()> {
    let place = Place::new("/etc");
    let layout = Layout::of(&place)?;
    let sandbox = Sandbox::around(&place, &Command::default(), layout, &mut Variables::new())?;
    let (_lifeline, far_end) = Lifeline::new()?;
    let (mut stderr, stderr_end) = io::pipe()?;
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", ":"]).env_clear().stdin(Stdio::null()).stdout(Stdio::null());
    process::keep(shell.stderr(stderr_end), far_end, Some(sandbox.jail()?));
    let status = shell.status();
    drop(shell);
    match status.map_err(|error| with_failed_step(error, &mut stderr))? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!("a trial command ended with {status}"))),
    }
}

fn remedy() -> String {
    let switches = [
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "10000"),
    ];
    let blocking = switches.into_iter().find(|(name, off, _)| {
        let value = fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/")));
        value.is_ok_and(|value| value.trim() == *off)
    });
    match blocking {
        Some((name, _, on)) => format!("`sudo sysctl {name}={on}` allows user namespaces"),
        None => "it needs Linux 5.12 and user namespaces, which most containers forbid".into(),
    }
}
