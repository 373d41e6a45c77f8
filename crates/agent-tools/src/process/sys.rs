//! The system calls of process set-up that have no safe wrapper: all of this project's `unsafe`.
//!
//! Apart from [`before_exec`], each function is for the single-threaded child between `fork` and
//! `exec`, and for nowhere else.

#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::{io, mem, ptr};

use rustix::process::Pid;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;

/// `hook` must take no lock and allocate nothing.
pub(super) fn before_exec(
    command: &mut std::process::Command,
    hook: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: the one hook, in the parent module, makes only system calls on data prepared earlier.
    unsafe { command.pre_exec(hook) };
}

/// Gives the child's id to the parent, and nothing to the child.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, so the child inherits no work half done.
    check(unsafe { libc::fork() }).map(Pid::from_raw)
}

pub(super) fn exit(code: i32) -> ! {
    // SAFETY: it has no preconditions, and runs none of the owner's exit handlers.
    unsafe { libc::_exit(code) }
}

/// Blocks every signal, so that none of the owner's handlers runs, and makes `SIGCHLD` able to end
/// a wait.
pub(super) fn hold_signals() {
    extern "C" fn wake(_: libc::c_int) {}
    // SAFETY: the set is a plain C value that outlives the calls, and the handler does nothing.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
    }
}

pub(super) fn release_signals() {
    // SAFETY: the set is a plain C value that outlives the calls.
    unsafe {
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}

/// Sleeps until one of the two happens. A child that exited since signals were held counts.
pub(super) fn stdin_closes_before_a_child_exits() -> bool {
    // SAFETY: the sets are plain C values that outlive the calls, and descriptor 0 fits an `fd_set`.
    unsafe {
        let (mut readable, mut held) = (mem::zeroed(), mem::zeroed());
        libc::FD_SET(0, &mut readable);
        libc::sigfillset(&mut held);
        libc::sigdelset(&mut held, libc::SIGCHLD);
        libc::pselect(1, &mut readable, ptr::null_mut(), ptr::null_mut(), ptr::null(), &held) > 0
    }
}

/// Closes every other descriptor, so that a keeper holds none of its owner's locks, pipes and
/// sockets open. The caller must end in [`exit`].
pub(super) fn keep_only_as_stdin(kept: BorrowedFd<'_>) {
    // SAFETY: the values that own these descriptors are never used or dropped again.
    unsafe {
        libc::dup2(kept.as_raw_fd(), 0);
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) == 0 {
            return;
        }
        for descriptor in 1..libc::getdtablesize() {
            libc::close(descriptor);
        }
    }
}

fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
    use std::{io, mem};

    use rustix::mount::MountAttrFlags;
    use rustix::thread::UnshareFlags;

    use super::check;

    pub(crate) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
        // SAFETY: the hazard is to other threads that share descriptors, and there are none.
        Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
    }

    /// Adds `flags` to a mount, and to those below it if `recursive`.
    pub(crate) fn restrict_mount(
        mount: BorrowedFd<'_>,
        flags: MountAttrFlags,
        recursive: bool,
    ) -> io::Result<()> {
        // The fields of `struct mount_attr`: set, clear, propagation, user namespace.
        let attr = [u64::from(flags.bits()), 0, 0, 0];
        let at = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
        let (fd, path, size) = (mount.as_raw_fd(), c"".as_ptr(), size_of_val(&attr));
        // SAFETY: the kernel only reads the path and `size` bytes of `attr`.
        check(unsafe { libc::syscall(libc::SYS_mount_setattr, fd, path, at, &attr, size) })
            .map(drop)
    }

    pub(crate) fn raise_loopback() -> io::Result<()> {
        // SAFETY: the socket is new, so nothing else owns it. All zeros is a valid `ifreq`, which is
        // what this request reads.
        unsafe {
            let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?;
            let socket = OwnedFd::from_raw_fd(socket);
            let mut request: libc::ifreq = mem::zeroed();
            request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
            request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
        }
    }

    pub(crate) fn replace_stdin(file: BorrowedFd<'_>) -> io::Result<()> {
        // SAFETY: no value owns descriptor 0.
        check(unsafe { libc::dup2(file.as_raw_fd(), 0) }).map(drop)
    }

    /// Keeps descriptors that the owner itself inherited from reaching the command.
    pub(crate) fn close_extra_descriptors_on_exec() -> io::Result<()> {
        let on_exec = libc::CLOSE_RANGE_CLOEXEC;
        // SAFETY: this only sets a flag. Nothing closes before `exec`.
        check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, on_exec) }).map(drop)
    }

    pub(crate) fn filter_system_calls(filter: &[libc::sock_filter]) -> io::Result<()> {
        let program =
            libc::sock_fprog { len: filter.len() as _, filter: filter.as_ptr().cast_mut() };
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel only reads the program, and copies it.
        check(unsafe { libc::syscall(libc::SYS_seccomp, mode, 0, &program) }).map(drop)
    }
}
