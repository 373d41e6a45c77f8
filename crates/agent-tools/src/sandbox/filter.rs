//! A seccomp filter for what namespaces don't separate: the user's keyrings, and kinds of socket
//! such as the one from a virtual machine to its host.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// Offsets in `struct seccomp_data`, on a little-endian machine.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
/// From here up, x86-64 numbers its calls a second time.
const X32_CALLS: u32 = 0x4000_0000;

/// `io_uring` can open sockets without a call that the filter sees.
const REFUSED: [libc::c_long; 4] =
    [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];

pub(super) fn program(unix_sockets: bool) -> io::Result<Vec<sock_filter>> {
    // The kernel's `AUDIT_ARCH_*` values.
    let native = match std::env::consts::ARCH {
        "x86_64" => 0xC000_003E,
        "aarch64" => 0xC000_00B7,
        "riscv64" => 0xC000_00F3,
        other => return Err(io::Error::other(format!("{other} processors aren't supported"))),
    };
    let allow = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let fail = |error: i32| instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | error as u32, 0, 0);
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    // Each of these guards the one instruction after it.
    let when = |test, value| instruction(BPF_JMP | test, value, 0, 1);
    let unless = |test, value| instruction(BPF_JMP | test, value, 1, 0);

    let mut program = vec![load(ARCHITECTURE), unless(BPF_JEQ, native), fail(libc::ENOSYS)];
    program.extend([load(NUMBER), when(BPF_JGE, X32_CALLS), fail(libc::ENOSYS)]);
    for call in REFUSED {
        program.extend([when(BPF_JEQ, call as u32), fail(libc::ENOSYS)]);
    }
    program.extend([unless(BPF_JEQ, libc::SYS_socket as u32), allow, load(FIRST_ARGUMENT)]);
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    for family in families.into_iter().chain(unix_sockets.then_some(libc::AF_UNIX)) {
        program.extend([when(BPF_JEQ, family as u32), allow]);
    }
    program.push(fail(libc::EAFNOSUPPORT));
    Ok(program)
}

fn instruction(code: u32, k: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: skip_if_true, jf: skip_if_false, k }
}
