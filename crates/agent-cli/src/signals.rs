//! Ctrl-C and SIGTERM.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

use crate::exit;

/// A future that is ready at the first signal. A second one ends the process at once: to a journal
/// that is a crash, from which its run can be resumed too.
pub(crate) fn first() -> io::Result<impl Future<Output = ()> + use<>> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupts.recv() => {}, _ = terminations.recv() => {} }
        tokio::spawn(async move {
            tokio::select! { _ = interrupts.recv() => {}, _ = terminations.recv() => {} }
            std::process::exit(exit::INTERRUPTED.into());
        });
    })
}
