//! A run in the foreground: its progress on stderr, its result on stdout, approvals and Ctrl-C.

mod keyboard;
mod progress;
mod screen;
pub(crate) mod summary;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use agent_interp::Handle;
use parking_lot::Mutex;

use self::keyboard::Keyboard;
use self::progress::Progress;
use crate::flags::Format;
use crate::session::Session;
use crate::{exit, output, signals};

const FRAME: Duration = Duration::from_millis(80);

/// Drives `session` until it ends or pauses, prints the result, and gives its exit code.
pub(crate) async fn attend(session: Session, format: Format) -> anyhow::Result<ExitCode> {
    let handle = Handle::new();
    let progress = Arc::new(Mutex::new(Progress::new(&session)));
    suspend_on_signal(&handle, &progress)?;
    let keyboard = Keyboard::attach(&handle, &progress);
    if keyboard.is_some() {
        progress.lock().take_questions(session.questions()?);
    }
    let animation = progress.lock().is_live().then(|| tokio::spawn(animate(Arc::clone(&progress))));

    let observer = Arc::clone(&progress);
    let driven = session.drive(handle, keyboard.is_some(), move |live| observer.lock().show(live));
    let driven = driven.await;
    animation.inspect(|animation| animation.abort());
    let shown = progress.lock().finish();
    let (result, unread) = driven?;
    for message in unread {
        output::warn(format_args!("the run ended before it read this: {message}"));
    }

    summary::print(&result, format, &shown)?;
    Ok(exit::code(result.status))
}

fn suspend_on_signal(handle: &Handle, progress: &Arc<Mutex<Progress>>) -> anyhow::Result<()> {
    let (signal, handle, progress) = (signals::first()?, handle.clone(), Arc::clone(progress));
    tokio::spawn(async move {
        signal.await;
        handle.interrupt();
        // On a thread of its own, since stderr may be a pipe that nobody is reading.
        tokio::task::spawn_blocking(move || progress.lock().suspending());
    });
    Ok(())
}

async fn animate(progress: Arc<Mutex<Progress>>) {
    loop {
        tokio::time::sleep(FRAME).await;
        if let Some(mut progress) = progress.try_lock() {
            progress.tick();
        }
    }
}
