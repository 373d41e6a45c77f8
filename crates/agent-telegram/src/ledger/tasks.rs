//! Tasks: what a chat asked for, and how far it has got.

use agent_journal::{Message, RunId};
use agent_op::CallId;
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::{Books, Chat};
use crate::Limits;
use crate::error::Result;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    /// Picked when the message is stored, so the run can be made only once.
    pub(crate) run: RunId,
    #[serde(skip)]
    pub(crate) chat: Chat,
    pub(crate) sender: i64,
    pub(crate) repository: String,
    pub(crate) text: String,
    pub(crate) stage: Stage,
    /// Whether the run has been made. If it is missing after that, it was pruned.
    pub(crate) created: bool,
    /// Counts the times that a person resumed it. Each has a status message of its own.
    pub(crate) round: u32,
    /// What the chat said that isn't in the run's mailbox yet.
    pub(crate) mail: Vec<Message>,
    /// Whether the next sitting is only to clean up.
    pub(crate) stopping: bool,
    /// Whether an answer or a stop was sent during this sitting, which may pause without reading it.
    pub(crate) nudged: bool,
    /// The latest question that the chat has been shown.
    pub(crate) asked: Option<CallId>,
    /// The limits that a button offers in this round.
    pub(crate) offer: Option<Limits>,
    /// Limits that were accepted, until the run has paused or ended under them.
    pub(crate) raised: Option<Limits>,
}

/// The numbers are stored. A task is *open* up to `Waiting`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// It wants to run.
    Ready = 0,
    /// It wants to run, and the chat has been told that there is no room.
    Queued = 1,
    Running = 2,
    /// It goes on when its question is answered.
    Waiting = 3,
    /// It goes on if a person says so.
    Paused = 4,
    Ended = 5,
}

impl Task {
    pub(crate) fn new(chat: Chat, sender: i64, repository: String, text: String) -> Self {
        Self {
            run: RunId::random(),
            chat,
            sender,
            repository,
            text,
            stage: Stage::Ready,
            created: false,
            round: 0,
            mail: Vec::new(),
            stopping: false,
            nudged: false,
            asked: None,
            offer: None,
            raised: None,
        }
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        let chat = Chat { id: row.get(0)?, topic: row.get(1)? };
        Ok(Self { chat, ..serde_json::from_str(&row.get::<_, String>(2)?)? })
    }
}

impl Books<'_> {
    /// Stores a task, new or not, at the back of the queue.
    pub(crate) fn enqueue(self, task: &mut Task) -> Result<()> {
        task.stage = Stage::Ready;
        let Chat { id, topic } = task.chat;
        let sql = "REPLACE INTO tasks (run, chat, topic) VALUES (?, ?, ?)";
        self.execute(sql, (task.run.as_str(), id, topic))?;
        self.save(task)
    }

    pub(crate) fn save(self, task: &Task) -> Result<()> {
        let has_mail = task.created && !task.mail.is_empty();
        let row = (task.stage as u8, has_mail, serde_json::to_string(task)?, task.run.as_str());
        self.execute("UPDATE tasks SET stage = ?, has_mail = ?, body = ? WHERE run = ?", row)
    }

    pub(crate) fn task(self, run: &str) -> Result<Option<Task>> {
        Ok(self.tasks("run = ?", [run])?.pop())
    }

    /// The tasks from one stage to another, in the order of the queue.
    pub(crate) fn tasks_between(self, first: Stage, last: Stage) -> Result<Vec<Task>> {
        self.tasks("stage BETWEEN ? AND ? ORDER BY turn", [first as u8, last as u8])
    }

    /// The tasks that have mail, and a run to give it to.
    pub(crate) fn tasks_with_mail(self) -> Result<Vec<Task>> {
        self.tasks("has_mail = 1", ())
    }

    pub(crate) fn open_task(self, chat: Chat) -> Result<Option<Task>> {
        self.latest_task(chat, Stage::Waiting, "")
    }

    /// The chat's latest task that is no further than `stage`, and whose id starts with `prefix`.
    pub(crate) fn latest_task(
        self,
        chat: Chat,
        stage: Stage,
        prefix: &str,
    ) -> Result<Option<Task>> {
        let clauses = "chat = ? AND topic = ? AND stage <= ? AND instr(run, lower(?)) = 1
                       ORDER BY turn DESC LIMIT 1";
        Ok(self.tasks(clauses, (chat.id, chat.topic, stage as u8, prefix))?.pop())
    }

    /// The chat's latest tasks, newest first.
    pub(crate) fn recent_tasks(self, chat: Chat, count: u8) -> Result<Vec<Task>> {
        self.tasks(
            "chat = ? AND topic = ? ORDER BY turn DESC LIMIT ?",
            (chat.id, chat.topic, count),
        )
    }

    fn tasks(self, clauses: &str, parameters: impl Params) -> Result<Vec<Task>> {
        let sql = format!("SELECT chat, topic, body FROM tasks WHERE {clauses}");
        self.0.prepare_cached(&sql)?.query_and_then(parameters, Task::from_row)?.collect()
    }
}
