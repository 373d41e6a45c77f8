//! Talking to a live run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_op::{CallId, Pause, Steering};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::machine::Input;

/// Sends steering and answers into a run. Clones speak to the same run.
///
/// Give it to [`Interpreter::with_handle`](crate::Interpreter::with_handle), and use it for one run
/// at a time. What is sent before the run starts or resumes is taken before its first call.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    mailbox: Arc<Mailbox>,
    /// Its address tells what this handle and its clones sent from what a relay did.
    sender: Arc<()>,
}

#[derive(Debug, Default)]
struct Mailbox {
    inputs: Mutex<VecDeque<(Arc<()>, Input)>>,
    arrived: Notify,
    left: AtomicBool,
}

impl Handle {
    /// A handle that no run listens to yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves a message for the program's next [`check`](agent_op::check).
    pub fn steer(&self, message: impl Into<String>) {
        self.send(Input::Steer(Steering::Message(message.into())));
    }

    /// Ends the run: its calls stop at once, and its clean-up runs.
    pub fn cancel(&self) {
        self.send(Input::Steer(Steering::Cancel));
    }

    /// Suspends the run, as Ctrl-C does: its calls stop, and nothing unwinds.
    pub fn interrupt(&self) {
        self.send(Input::Suspend(Pause::Interrupted));
    }

    /// Answers the question of an [`Event::Asked`](agent_op::Event::Asked). An answer to any
    /// other id, or a second answer, is ignored.
    pub fn answer(&self, call: CallId, approved: bool) {
        self.send(Input::Answer { call, approved });
    }

    /// Says that nobody is there to answer any more, so an
    /// [attended](crate::Interpreter::attended) run is suspended at a question like any other.
    pub fn leave(&self) {
        self.mailbox.left.store(true, Ordering::Relaxed);
        self.mailbox.arrived.notify_one();
    }

    /// Another handle to the same run, which can [withdraw](Self::withdraw) what it alone has sent.
    pub fn relay(&self) -> Self {
        Self { mailbox: Arc::clone(&self.mailbox), sender: Arc::new(()) }
    }

    /// Takes back all that this handle and its clones have sent, and that no run has taken.
    pub fn withdraw(&self) {
        self.mailbox.inputs.lock().retain(|(sender, _)| !Arc::ptr_eq(sender, &self.sender));
    }

    pub(crate) fn is_left(&self) -> bool {
        self.mailbox.left.load(Ordering::Relaxed)
    }

    fn send(&self, input: Input) {
        self.mailbox.inputs.lock().push_back((Arc::clone(&self.sender), input));
        self.mailbox.arrived.notify_one();
    }

    pub(crate) fn take(&self) -> Option<Input> {
        self.mailbox.inputs.lock().pop_front().map(|(_, input)| input)
    }

    /// Ready when there may be something to [`take`](Self::take).
    pub(crate) async fn arrival(&self) {
        self.mailbox.arrived.notified().await;
    }
}
