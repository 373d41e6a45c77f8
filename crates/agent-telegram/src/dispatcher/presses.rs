//! What each button does. A button can be pressed twice, or a week late.

use agent_journal::Message;
use agent_op::CallId;

use super::Dispatcher;
use super::commands::{BUSY, next_round};
use crate::button::Action;
use crate::error::Result;
use crate::ledger::{Books, Chat, Stage, Task};

const SETTLED: &str = "That has been settled already.";

impl Dispatcher<'_> {
    /// Acts on a press under `message`, and gives a few words for whoever pressed.
    pub(super) fn press(
        &self,
        books: Books<'_>,
        chat: Chat,
        message: i64,
        action: Action,
    ) -> Result<&'static str> {
        let find = |run: &str| -> Result<_> {
            Ok(books.task(run)?.filter(|task| task.chat.id == chat.id))
        };
        let decision = match action {
            Action::Answer { run, call, approved } => {
                let Some(mut task) = find(&run)? else { return Ok(SETTLED) };
                let open = self.is_open(&task, call);
                task.mail.extend(open.then_some(Message::Answer { call, approved }));
                // Even if the question was settled from elsewhere: a sitting finds out how.
                if task.stage == Stage::Waiting {
                    task.stage = Stage::Ready;
                }
                books.save(&task)?;
                if !open {
                    return Ok(SETTLED);
                }
                if approved { "✓ Approved" } else { "✗ Denied" }
            }
            Action::Raise { run, round } => {
                let offered = |task: &Task| {
                    task.stage == Stage::Paused && task.round == round && task.offer.is_some()
                };
                let Some(task) = find(&run)?.filter(offered) else { return Ok(SETTLED) };
                if books.open_task(task.chat)?.is_some() {
                    return Ok(BUSY);
                }
                next_round(books, Task { raised: task.offer, ..task })?;
                "✓ Raised"
            }
            Action::Nothing => return Ok(SETTLED),
        };
        books.relabel(chat, message, Action::Nothing.button(decision))?;
        Ok(decision)
    }

    fn is_open(&self, task: &Task, call: CallId) -> bool {
        let answers =
            |mail: &Message| matches!(mail, Message::Answer { call: to, .. } if *to == call);
        !task.stopping
            && task.stage != Stage::Ended
            && !task.mail.iter().any(answers)
            && self.questions(task).iter().any(|question| question.call == call)
    }
}
