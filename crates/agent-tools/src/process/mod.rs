//! Starts a command so that nothing of it outlives its owner.
//!
//! ```text
//! owner ── keeper ── shell            unsandboxed
//! owner ── keeper ── init ── shell    sandboxed: init is process 1 of a PID namespace
//! ```
//!
//! The owner holds one end of a socket, the lifeline. When the shell exits or that end closes, the
//! keeper kills all below it, then exits with the shell's code. The kernel closes the lifeline
//! however the owner dies.
//!
//! The keeper and init are forks of a threaded process that never call `exec`. So all that runs from
//! [`keep`]'s hook, here and in [`Jail`], makes system calls only: it takes no lock and allocates
//! nothing.

pub(crate) mod sys;

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, setsid, wait, waitpid,
};

use crate::sandbox::Jail;

/// A process stuck in the kernel can't be killed, and must not hang its owner too.
const LONGEST_KILL: Duration = Duration::from_secs(5);
const KILLED: i32 = 128 + libc::SIGKILL;

/// The owner's end of the lifeline. Dropping it kills the command, and waits until that is done.
pub(crate) struct Lifeline(UnixStream);

impl Lifeline {
    /// Also gives the end for [`keep`].
    pub(crate) fn new() -> io::Result<(Self, OwnedFd)> {
        let (near, far) = UnixStream::pair()?;
        near.set_read_timeout(Some(LONGEST_KILL))?;
        Ok((Self(near), far.into()))
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
        // The keeper writes nothing. Its end closes when it exits.
        let _ = self.0.read_to_end(&mut Vec::new());
    }
}

/// Makes `command` start under a keeper, and inside `jail` if there is one.
pub(crate) fn keep(command: &mut std::process::Command, lifeline: OwnedFd, mut jail: Option<Jail>) {
    sys::before_exec(command, move || {
        // Leaves the terminal, and the reach of signals that are sent to the owner's group.
        setsid()?;
        sys::hold_signals();
        if let Some(jail) = &mut jail {
            jail.unshare()?;
            fork_under_keeper(lifeline.as_fd())?;
            jail.furnish()?;
            fork_under_keeper(lifeline.as_fd())?;
            jail.lock()?;
        } else {
            fork_under_keeper(lifeline.as_fd())?;
        }
        setsid()?;
        sys::release_signals();
        Ok(())
    });
}

/// Returns in the child only. The parent stays behind as its keeper.
fn fork_under_keeper(lifeline: BorrowedFd<'_>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // Whoever kills the owner by name must not take its keepers too.
        rustix::thread::set_name(c"keeper")?;
    }
    let Some(child) = sys::fork()? else { return Ok(()) };
    sys::keep_only_as_stdin(lifeline);
    let code = watch(child);
    // When init exits, the kernel kills the rest of its namespace.
    if !getpid().is_init() {
        let _ = kill_process_group(child, Signal::KILL);
        if code.is_none() && kill_process(child, Signal::KILL).is_ok() {
            let _ = waitpid(Some(child), WaitOptions::empty());
        }
        while kill_orphans() {}
    }
    sys::exit(code.unwrap_or(KILLED))
}

/// The child's exit code, or nothing if the lifeline closed first.
fn watch(child: Pid) -> Option<i32> {
    loop {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid == child {
                return status.exit_status().or(status.terminating_signal().map(|n| 128 + n));
            }
        }
        if sys::stdin_closes_before_a_child_exits() {
            return None;
        }
    }
}

/// Kills the processes that were handed to this one when their parents died, and says whether there
/// were any. Only Linux hands them over and lists them.
fn kill_orphans() -> bool {
    use rustix::fs::{Mode, OFlags, open};

    let mut list = [0; 4096];
    let length = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty())
        .and_then(|file| rustix::io::read(file, &mut list))
        .unwrap_or(0);
    let list = std::str::from_utf8(&list[..length]).unwrap_or_default();
    // A number with no space after it was cut short.
    let orphans = list.split_inclusive(' ').filter_map(|pid| pid.strip_suffix(' ')?.parse().ok());
    let mut any = false;
    for orphan in orphans.filter_map(Pid::from_raw) {
        if kill_process(orphan, Signal::KILL).is_ok() {
            any |= waitpid(Some(orphan), WaitOptions::empty()).is_ok();
        }
    }
    any
}
