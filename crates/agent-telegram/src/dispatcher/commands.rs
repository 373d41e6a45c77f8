//! What each message does.

use agent_harness::Status;
use agent_journal::Message;
use agent_op::Spend;

use super::Dispatcher;
use crate::error::Result;
use crate::ledger::{Books, Chat, Stage, Task};
use crate::request::Command;
use crate::text::{Style, Text};
use crate::wording;

pub(super) const BUSY: &str = "Another run is going on here. Wait for it, or /stop it.";
const RUNS_LISTED: u8 = 10;

impl Dispatcher<'_> {
    pub(super) fn obey(
        &self,
        books: Books<'_>,
        chat: Chat,
        sender: i64,
        command: Command,
    ) -> Result<()> {
        match command {
            Command::Words(words) if !words.is_empty() => match books.open_task(chat)? {
                Some(task) => self.steer(books, task, words),
                None => self.accept(books, chat, sender, words),
            },
            Command::Words(_) | Command::Help => books.tell(chat, wording::help()),
            Command::Stop(run) => stop(books, chat, &run),
            Command::Resume(run) => resume(books, chat, sender, &run),
            Command::Repo(name) => self.pick_repository(books, chat, &name),
            Command::Status => self.list(books, chat, current(books, chat)?),
            Command::Runs => self.list(books, chat, books.recent_tasks(chat, RUNS_LISTED)?),
            Command::Unknown => books.tell(chat, "I don't know that command; see /help."),
            Command::NotText => books.tell(chat, "I read only text messages."),
        }
    }

    fn accept(&self, books: Books<'_>, chat: Chat, sender: i64, text: String) -> Result<()> {
        let names = self.runner.repositories();
        let repository = match books.repository(chat)? {
            // Doing the task in some other repository would be worse than not doing it.
            Some(name) if !names.contains(&name) => {
                let reason = format!("{name} is no longer served; pick a repository with /repo");
                return books.tell(chat, wording::undelivered(&reason, &text));
            }
            picked => picked.or_else(|| names.into_iter().next()).unwrap_or_default(),
        };
        books.enqueue(&mut Task::new(chat, sender, repository, text))
    }

    fn steer(&self, books: Books<'_>, mut task: Task, words: String) -> Result<()> {
        if task.stopping {
            return books.tell(task.chat, wording::undelivered("the run is being stopped", &words));
        }
        task.mail.push(Message::Steer(words));
        books.save(&task)?;
        let seat = self.seats.values().find(|seat| seat.run == task.run);
        let asks = seat.is_some_and(|seat| !seat.progress.lock().questions.is_empty());
        let reply = match task.stage {
            stage if asks || stage == Stage::Waiting => {
                "Noted. The run reads it once you approve or deny; /stop cancels the run."
            }
            Stage::Ready | Stage::Queued => "Noted. The run reads it when it starts.",
            _ => "Noted. The run reads it before its next step.",
        };
        books.tell(task.chat, reply)
    }

    fn pick_repository(&self, books: Books<'_>, chat: Chat, wanted: &str) -> Result<()> {
        let names = self.runner.repositories();
        let exact = names.iter().find(|name| *name == wanted);
        let alike = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        if let Some(name) = exact.or(alike) {
            books.set_repository(chat, name)?;
            return books.tell(chat, format!("New tasks here go to {name}."));
        }
        let Some(current) = books.repository(chat)?.or_else(|| names.first().cloned()) else {
            return books.tell(chat, "This bot has no repositories to pick among.");
        };
        let mut text = Text::from(match wanted {
            "" => "To pick a repository, send one of these:",
            _ => "No repository has that name. Send one of these:",
        });
        for name in &names {
            text.plain("\n").styled(Style::Code, format!("/repo {name}"));
            text.plain(if *name == current { " (current)" } else { "" });
        }
        books.tell(chat, text)
    }

    fn list(
        &self,
        books: Books<'_>,
        chat: Chat,
        tasks: impl IntoIterator<Item = Task>,
    ) -> Result<()> {
        let texts = tasks.into_iter().map(|task| self.describe(&task));
        let list = texts.reduce(|mut list, text| {
            list.paragraph().append(text);
            list
        });
        books.tell(chat, list.unwrap_or_else(|| "No runs here yet. Send a task.".into()))
    }

    fn describe(&self, task: &Task) -> Text {
        if let Some(seat) = self.seats.values().find(|seat| seat.run == task.run)
            && task.stage == Stage::Running
        {
            return wording::progress(task, &seat.progress.lock());
        }
        let info = self.store.info(&task.run).ok();
        let spend = info.as_ref().map_or(Spend::default(), |info| info.spend);
        let status =
            info.and_then(|info| serde_json::from_value::<Status>(info.status.into()).ok());
        let heading = match (task.stage, status) {
            (Stage::Ready | Stage::Queued, _) => "🕓 Queued",
            (_, Some(status)) => wording::heading(status),
            _ if task.created => "No longer stored",
            _ => "Not started",
        };
        wording::status(task, heading, spend)
    }
}

fn stop(books: Books<'_>, chat: Chat, run: &str) -> Result<()> {
    let task = match run {
        // A stray /stop must not throw away the work of some run that paused long ago.
        "" => current(books, chat)?.filter(|task| task.stage != Stage::Ended),
        _ => books.latest_task(chat, Stage::Paused, run)?,
    };
    let Some(mut task) = task else {
        return books.tell(chat, "There is no such run to stop; see /runs.");
    };
    if task.stage == Stage::Paused && books.open_task(chat)?.is_some() {
        return books.tell(chat, BUSY);
    }
    if !task.created {
        task.stage = Stage::Ended;
        books.save(&task)?;
        let text = wording::status(&task, "🛑 Cancelled before it started", Spend::default());
        books.show(&task, text.clone())?;
        return books.tell(chat, text);
    }
    task.stopping = true;
    task.mail.push(Message::Stop);
    if task.stage == Stage::Running { books.save(&task) } else { books.enqueue(&mut task) }
}

fn resume(books: Books<'_>, chat: Chat, sender: i64, run: &str) -> Result<()> {
    let open = books.open_task(chat)?;
    let busy = open.is_some();
    let asks = |task: &Task| task.stage == Stage::Waiting && task.run.as_str().starts_with(run);
    let task =
        if busy { open.filter(asks) } else { books.latest_task(chat, Stage::Paused, run)? };
    match task {
        Some(task) => next_round(books, Task { sender, ..task }),
        None if busy => books.tell(chat, BUSY),
        None => books.tell(chat, "There is no such run to resume; see /runs."),
    }
}

/// Queues a paused task, with a new status message and its open questions asked again.
pub(super) fn next_round(books: Books<'_>, task: Task) -> Result<()> {
    books.enqueue(&mut Task { round: task.round + 1, asked: None, offer: None, ..task })
}

/// The chat's open task, or else its latest.
fn current(books: Books<'_>, chat: Chat) -> Result<Option<Task>> {
    Ok(books.open_task(chat)?.or(books.recent_tasks(chat, 1)?.pop()))
}
