//! Turns requests into tasks, and tasks into runs. It never waits for Telegram.
//!
//! Invariant: a run is made only under the id of a stored task, and a task that is stored as
//! running either has a [`Seat`] or gets one at the next start.

mod commands;
mod presses;
mod sittings;

use std::collections::HashMap;
use std::sync::Arc;

use agent_interp::Handle;
use agent_journal::{Message, NewRun, Question, RunId, Store};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::{Instant, sleep_until};

use crate::ending::Ending;
use crate::error::Result;
use crate::ledger::{Books, Ledger, Stage, Task};
use crate::progress::Progress;
use crate::request::{Kind, Request};
use crate::{Config, Runner, RunnerError, wording};

pub(crate) struct Dispatcher<'a> {
    config: &'a Config,
    ledger: Ledger,
    store: Store,
    runner: Arc<dyn Runner>,
    /// The tasks that are being planned or driven, by the id of their entry in `work`.
    seats: HashMap<Id, Seat>,
    work: JoinSet<Result<Step, RunnerError>>,
    /// Rung when a run asks a question, which shouldn't wait for the next look.
    bell: Arc<Notify>,
    next_look: Instant,
    closing: bool,
}

/// A task's place among those that run.
struct Seat {
    run: RunId,
    handle: Handle,
    progress: Arc<Mutex<Progress>>,
    /// What the status message was last set to.
    shown: Option<Progress>,
    /// When the run stops waiting for an answer.
    leaves: Option<Instant>,
}

pub(crate) enum Step {
    Planned(NewRun),
    Sat(Box<Ending>),
}

/// What the runs have to say.
pub(crate) enum News {
    Done(Result<(Id, Result<Step, RunnerError>), JoinError>),
    /// It is time to look at their progress.
    Look,
}

impl<'a> Dispatcher<'a> {
    /// Takes up where the bot last left off.
    pub(crate) fn new(
        config: &'a Config,
        ledger: Ledger,
        store: Store,
        runner: Arc<dyn Runner>,
    ) -> Result<Self> {
        ledger.change(|books| {
            for mut task in books.tasks_between(Stage::Ready, Stage::Running)? {
                task.created |= store.info(&task.run).is_ok();
                let allowed = config.allowed.contains(&task.sender);
                task.stage = if allowed { Stage::Ready } else { Stage::Paused };
                books.save(&task)?;
            }
            Ok(())
        })?;
        let (seats, work, bell) = Default::default();
        let next_look = Instant::now();
        let mut dispatcher =
            Self { config, ledger, store, runner, seats, work, bell, next_look, closing: false };
        dispatcher.advance()?;
        Ok(dispatcher)
    }

    /// Stores all that a batch asks for, and gives the answer to each press in it.
    pub(crate) fn take(&mut self, requests: Vec<Request>) -> Result<Vec<(String, &'static str)>> {
        let mut answers = Vec::new();
        self.ledger.change_durably(|books| {
            let taken = books.swap_taken(requests.iter().map(|request| request.update))?;
            for request in requests.into_iter().filter(|request| !taken.contains(&request.update)) {
                match request.kind {
                    Kind::Said { chat, sender, command } => {
                        self.obey(books, chat, sender, command)?
                    }
                    Kind::Pressed { press, chat, message, action } => {
                        answers.push((press, self.press(books, chat, message, action)?));
                    }
                    Kind::Dismissed { press } => answers.push((press, "")),
                    Kind::Migrated { from, to } => books.migrate(from, to)?,
                }
            }
            Ok(())
        })?;
        self.advance()?;
        Ok(answers)
    }

    /// Waits for something to [`hear`](Self::hear). Nothing is lost if the future is dropped.
    pub(crate) async fn news(&mut self) -> News {
        tokio::select! {
            Some(done) = self.work.join_next_with_id() => News::Done(done),
            () = self.bell.notified() => News::Look,
            () = sleep_until(self.next_look), if !self.seats.is_empty() => News::Look,
        }
    }

    pub(crate) fn hear(&mut self, news: News) -> Result<()> {
        let (id, step) = match news {
            News::Look => return self.look(),
            // Only a runtime that is going down cancels work. The task stays stored as running.
            News::Done(Err(error)) if error.is_cancelled() => return Ok(()),
            News::Done(done) => done.unwrap_or_else(|panic| (panic.id(), Err(panic.into()))),
        };
        if let Some(seat) = self.seats.remove(&id) {
            self.conclude(&seat.run, step)?;
        }
        self.advance()
    }

    /// Interrupts every run, and waits for them. They stay stored as running.
    pub(crate) async fn close(&mut self) -> Result<()> {
        self.closing = true;
        self.seats.values().for_each(|seat| seat.handle.interrupt());
        while let Some(done) = self.work.join_next_with_id().await {
            self.hear(News::Done(done))?;
        }
        Ok(())
    }

    /// Passes on what chats have said, and starts the tasks for which there is room.
    fn advance(&mut self) -> Result<()> {
        let mut room = self.config.max_runs.get().saturating_sub(self.seats.len());
        let mut starting = Vec::new();
        self.ledger.change(|books| {
            for mut task in books.tasks_with_mail()? {
                self.forward(books, &mut task)?;
            }
            let queue = books.tasks_between(Stage::Ready, Stage::Queued)?;
            let mut ahead = 0;
            for mut task in queue.into_iter().filter(|_| !self.closing) {
                if room > 0 || task.stopping {
                    room = room.saturating_sub(1);
                    task.stage = Stage::Running;
                    books.save(&task)?;
                    starting.push(task);
                    continue;
                }
                ahead += 1;
                if task.stage == Stage::Ready {
                    task.stage = Stage::Queued;
                    books.save(&task)?;
                    let heading = format!("🕓 Queued as number {ahead}");
                    books.show(&task, wording::status(&task, &heading, Default::default()))?;
                }
            }
            Ok(())
        })?;
        starting.into_iter().for_each(|task| self.start(task));
        Ok(())
    }

    /// Moves mail to the run's mailbox. A crash in here repeats a message, and loses none.
    fn forward(&self, books: Books<'_>, task: &mut Task) -> Result<()> {
        for message in std::mem::take(&mut task.mail) {
            task.nudged |= task.stage == Stage::Running && !matches!(message, Message::Steer(_));
            let Err(error) = self.store.send(&task.run, &message) else { continue };
            if let Message::Steer(words) = &message {
                books.tell(task.chat, wording::undelivered(&error.to_string(), words))?;
            }
            if task.stage == Stage::Waiting {
                // It was settled from elsewhere. A sitting finds out how.
                task.stage = Stage::Ready;
            }
        }
        books.save(task)
    }

    /// The run's open questions. A run that can't be read has none, and says why when it is driven.
    fn questions(&self, task: &Task) -> Vec<Question> {
        self.store.questions(&task.run).unwrap_or_default()
    }
}
