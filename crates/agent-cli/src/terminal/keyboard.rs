//! Approvals typed at the terminal.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::thread;

use agent_interp::Handle;
use parking_lot::Mutex;
use rustix::process::getpgrp;
use rustix::termios::{self, QueueSelector};

use super::progress::Progress;

/// Stands for a person who is there to answer.
pub(super) struct Keyboard;

impl Keyboard {
    /// Gives nothing unless this process is in the foreground of a terminal that also shows its
    /// questions. Stdin is read only while a question is open, so what is typed ahead for the
    /// shell stays there.
    pub(super) fn attach(handle: &Handle, progress: &Arc<Mutex<Progress>>) -> Option<Self> {
        if !io::stderr().is_terminal() || termios::tcgetpgrp(io::stdin()) != Ok(getpgrp()) {
            return None;
        }
        let (wake, prompts) = std::sync::mpsc::sync_channel(1);
        progress.lock().on_prompt(move || {
            // Nothing that was typed before the question was shown may answer it.
            let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
            let _ = wake.try_send(());
        });
        let (handle, progress) = (handle.clone(), Arc::clone(progress));
        thread::spawn(move || {
            for () in prompts {
                let mut line = String::new();
                if io::stdin().read_line(&mut line).is_ok_and(|length| length == 0) {
                    return handle.interrupt();
                }
                let approved = matches!(line.trim().to_lowercase().as_str(), "y" | "yes");
                if let Some(call) = progress.lock().typed() {
                    handle.answer(call, approved);
                }
            }
        });
        Some(Self)
    }
}
