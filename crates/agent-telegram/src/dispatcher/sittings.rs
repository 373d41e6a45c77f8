//! A task while it has a seat: it is planned, made into a run, driven, watched and reported.

use std::sync::Arc;

use agent_harness::Status;
use agent_interp::{Handle, Live};
use agent_journal::{Message, NewRun, Question, RunId};
use agent_op::{Event, Spend};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Dispatcher, Seat, Step};
use crate::button::Action;
use crate::ending::{Ending, sit};
use crate::error::Result;
use crate::ledger::{Books, Stage, Task};
use crate::progress::Progress;
use crate::{RunnerError, Sitting, wording};

impl Dispatcher<'_> {
    /// Plans the task's run or, if it has one, drives that.
    pub(super) fn start(&mut self, task: Task) {
        let questions = self.questions(&task).iter().map(|question| question.call).collect();
        let progress =
            Progress::after(&self.store.records(&task.run).unwrap_or_default(), questions);
        let (handle, progress) = (Handle::new(), Arc::new(Mutex::new(progress)));
        let (runner, run) = (Arc::clone(&self.runner), task.run.clone());
        let work = if task.created {
            tracing::info!("run {run} is going, for user {}", task.sender);
            let observer = self.observer(Arc::clone(&progress));
            let (limits, stopping) = (task.raised, task.stopping);
            let sitting = Sitting { handle: handle.clone(), observer, limits, stopping };
            let store = self.store.clone();
            self.work.spawn(async move {
                Ok(Step::Sat(Box::new(sit(&*runner, &store, &task.run, sitting).await?)))
            })
        } else {
            let planning = async move { runner.plan(&task.repository, &task.text).await };
            self.work.spawn(async { planning.await.map(Step::Planned) })
        };
        self.seats.insert(work.id(), Seat { run, handle, progress, shown: None, leaves: None });
        self.bell.notify_one();
    }

    fn observer(&self, progress: Arc<Mutex<Progress>>) -> Arc<dyn Fn(Live<'_>) + Send + Sync> {
        let bell = Arc::clone(&self.bell);
        Arc::new(move |live| {
            progress.lock().observe(live);
            if matches!(live, Live::Entry(entry) if matches!(entry.event, Event::Asked { .. })) {
                bell.notify_one();
            }
        })
    }

    /// Brings status messages up to date, and passes on new questions.
    pub(super) fn look(&mut self) -> Result<()> {
        let now = Instant::now();
        let due = self.next_look <= now;
        if due {
            self.next_look = now + self.config.pace * 2;
        }
        self.ledger.change(|books| {
            for seat in self.seats.values_mut() {
                let progress = seat.progress.lock().clone();
                let questions = seat.shown.as_ref().map(|shown| &shown.questions);
                let urgent = questions != Some(&progress.questions);
                if urgent {
                    let waits = !progress.questions.is_empty();
                    seat.leaves = now.checked_add(self.config.patience).filter(|_| waits);
                }
                if seat.leaves.take_if(|leaves| *leaves <= now).is_some() {
                    seat.handle.leave();
                }
                if (urgent || due && seat.shown.as_ref() != Some(&progress))
                    && let Some(mut task) = running(books, &seat.run)?
                {
                    books.show(&task, wording::progress(&task, &progress))?;
                    if progress.questions.last() > task.asked.as_ref() {
                        ask(books, &mut task, self.store.questions(&seat.run).unwrap_or_default())?;
                    }
                    seat.shown = Some(progress);
                }
            }
            Ok(())
        })
    }

    pub(super) fn conclude(&mut self, run: &RunId, step: Result<Step, RunnerError>) -> Result<()> {
        let Some(task) = self.ledger.read(|books| running(books, run))? else { return Ok(()) };
        match step {
            Ok(Step::Planned(_)) if self.closing => Ok(()),
            Ok(Step::Planned(plan)) => self.create(task, plan),
            Ok(Step::Sat(ending)) => self.ledger.change(|books| self.report(books, task, &ending)),
            Err(error) => self.give_up(task, &error),
        }
    }

    fn create(&mut self, mut task: Task, plan: NewRun) -> Result<()> {
        if let Err(error) = self.store.create_as(&task.run, plan) {
            return self.give_up(task, &error.into());
        }
        task.created = true;
        self.ledger.change(|books| self.forward(books, &mut task))?;
        self.start(task);
        Ok(())
    }

    fn report(&self, books: Books<'_>, mut task: Task, ending: &Ending) -> Result<()> {
        let Ending { standing, spend, reached, unread, .. } = ending;
        let status = standing.status;
        tracing::info!("run {} is {status} ({spend})", task.run);
        if status == Status::Interrupted && self.closing {
            return books
                .show(&task, wording::status(&task, "⏸ Paused until the bot is back", *spend));
        }
        let questions = if status == Status::Waiting { self.questions(&task) } else { Vec::new() };
        let answered = status == Status::Waiting && questions.is_empty();
        let stopped = task.stopping && matches!(status, Status::Waiting | Status::Exhausted);
        if std::mem::take(&mut task.nudged) && (answered || stopped) {
            task.stage = Stage::Ready;
            return books.save(&task);
        }
        books.show(&task, wording::status(&task, wording::heading(status), *spend))?;
        (task.raised, task.stopping) = (None, false);
        if status == Status::Waiting {
            task.stage = Stage::Waiting;
            return ask(books, &mut task, questions);
        }
        task.stage = if status.is_resumable() { Stage::Paused } else { Stage::Ended };
        let mut buttons = Vec::new();
        if let Some(reached) = reached.filter(|_| status == Status::Exhausted) {
            let offer = standing.limits.doubled(reached);
            let action = Action::Raise { run: task.run.to_string(), round: task.round };
            buttons.extend(wording::raise(reached, offer).map(|label| action.button(label)));
            task.offer = Some(offer);
        }
        let (text, diff) = wording::report(&task, ending);
        books.offer(task.chat, &text, buttons)?;
        if let Some(diff) = diff {
            books.attach(task.chat, &format!("{}.diff", task.run), diff)?;
        }
        for words in unread {
            books.tell(task.chat, wording::undelivered("the run had ended", words))?;
        }
        books.save(&task)
    }

    /// Tells the chat why its task couldn't be planned or driven. One that has a run is kept.
    fn give_up(&self, mut task: Task, error: &RunnerError) -> Result<()> {
        let error = self.config.token.redact(&error.to_string());
        tracing::warn!("run {} can't go on: {error:?}", task.run);
        let kept = self.store.info(&task.run).is_ok();
        (task.stage, task.stopping) = (if kept { Stage::Paused } else { Stage::Ended }, false);
        let heading = if task.created { "❌ Couldn't go on" } else { "❌ Couldn't start" };
        let mut text = wording::status(&task, heading, Spend::default());
        self.ledger.change(|books| {
            books.show(&task, text.clone())?;
            text.paragraph().plain(&error);
            if kept {
                text.paragraph().plain(wording::resume_hint(&task));
            }
            books.tell(task.chat, text)?;
            for message in task.mail.extract_if(.., |_| !kept) {
                if let Message::Steer(words) = message {
                    books.tell(task.chat, wording::undelivered("the run didn't start", &words))?;
                }
            }
            books.save(&task)
        })
    }
}

/// The task, unless it was stopped while it was being planned.
fn running(books: Books<'_>, run: &RunId) -> Result<Option<Task>> {
    Ok(books.task(run.as_str())?.filter(|task| task.stage == Stage::Running))
}

/// Shows the chat those of `questions` that it hasn't seen, and saves the task.
fn ask(books: Books<'_>, task: &mut Task, questions: Vec<Question>) -> Result<()> {
    for Question { call, text } in questions {
        if Some(call) > task.asked {
            let buttons = [("Approve", true), ("Deny", false)].map(|(label, approved)| {
                Action::Answer { run: task.run.to_string(), call, approved }.button(label)
            });
            books.offer(task.chat, &wording::question(task, &text), buttons.into())?;
            task.asked = Some(call);
        }
    }
    books.save(task)
}
