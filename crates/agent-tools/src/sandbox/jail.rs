//! The three stages by which a new process enters the sandbox.
//!
//! [`Jail::new`] prepares all that they need, since they run between `fork` and `exec`.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsFd;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, write};
use rustix::process::{DumpableBehavior, chdir, getegid, geteuid, set_dumpable_behavior};
use rustix::thread::{
    CapabilitiesSecureBits, UnshareFlags, set_capabilities_secure_bits, set_no_new_privs,
};

use super::plan::{Plan, c_path};
use super::{Sandbox, filter, mounts};
use crate::process::sys;

pub(crate) struct Jail {
    plan: Plan,
    workdir: CString,
    network: bool,
    has_input: bool,
    uid_map: String,
    gid_map: String,
    landlock: Option<RulesetCreated>,
    filter: Vec<libc::sock_filter>,
}

impl Jail {
    pub(super) fn new(sandbox: &Sandbox) -> io::Result<Self> {
        // Abstract sockets belong to the network, and lead to the desktop among other things.
        let unix_sockets = !sandbox.network || landlock_scopes_sockets();
        Ok(Self {
            plan: sandbox.plan.clone(),
            workdir: c_path(&sandbox.layout.workdir)?,
            network: sandbox.network,
            has_input: sandbox.has_input,
            uid_map: format!("{0} {0} 1", geteuid().as_raw()),
            gid_map: format!("{0} {0} 1", getegid().as_raw()),
            landlock: Some(own_sockets_only(sandbox).map_err(io::Error::other)?),
            filter: filter::program(unix_sockets)?,
        })
    }

    /// In the keeper: makes the namespaces. Its next child is their init.
    pub(crate) fn unshare(&self) -> io::Result<()> {
        let mut namespaces = UnshareFlags::NEWUSER
            | UnshareFlags::NEWNS
            | UnshareFlags::NEWPID
            | UnshareFlags::NEWIPC;
        namespaces.set(UnshareFlags::NEWNET, !self.network);
        step(&[b"making namespaces"], sys::unshare(namespaces))?;
        set(c"/proc/self/setgroups", "deny")?;
        set(c"/proc/self/uid_map", &self.uid_map)?;
        set(c"/proc/self/gid_map", &self.gid_map)?;
        Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
    }

    /// In init: builds the tree and the loopback.
    pub(crate) fn furnish(&self) -> io::Result<()> {
        if !self.network {
            step(&[b"starting the loopback"], sys::raise_loopback())?;
        }
        step(&[b"building the root"], mounts::enter(&self.plan))?;
        step(&[b"entering the working folder"], chdir(&self.workdir))
    }

    /// In the shell's process: gives up the means to undo any of it.
    pub(crate) fn lock(&mut self) -> io::Result<()> {
        let read_only = |path| open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        if !self.has_input {
            // The one that was inherited is on a writable mount, where root could change its mode.
            sys::replace_stdin(read_only(c"/dev/null")?.as_fd())?;
        }
        sys::close_extra_descriptors_on_exec()?;
        // With these, `exec` drops every capability, even for root.
        let no_root = CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED;
        set_capabilities_secure_bits(no_root)?;
        set_no_new_privs(true)?;

        // Any ruleset forbids moving files between folders, unless a rule allows it.
        let moves = PathBeneath::new(read_only(c"/")?, AccessFs::Refer);
        let rules = self.landlock.take().ok_or(Errno::INVAL)?;
        let restricted = rules.add_rule(moves).and_then(RulesetCreated::restrict_self);
        step(&[b"applying Landlock"], restricted.map_err(|_| Errno::PERM))?;
        step(&[b"applying seccomp"], sys::filter_system_calls(&self.filter))
    }
}

pub(super) fn landlock_scopes_sockets() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.scope(Scope::AbstractUnixSocket).is_ok()
}

/// Forbids connecting to Unix sockets that the command didn't make, as far as the kernel can.
fn own_sockets_only(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
    let granted = sandbox.socket_folders.iter().filter_map(|path| PathFd::new(path).ok());
    Ruleset::default()
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(granted.map(|path| Ok(PathBeneath::new(path, AccessFs::ResolveUnix))))
}

fn set(file: &CStr, value: &str) -> io::Result<()> {
    let opened = open(file, OFlags::WRONLY, Mode::empty());
    let written = opened.and_then(|opened| write(opened, value.as_bytes()));
    step(&[b"writing ", file.to_bytes()], written.map(drop))
}

/// Prints what was being done if it failed, for the owner to put before the error.
pub(super) fn step<T>(doing: &[&[u8]], result: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    result.map_err(|error| {
        for words in doing.iter().chain(&[b": ".as_slice()]) {
            let _ = write(io::stderr(), words);
        }
        error.into()
    })
}
