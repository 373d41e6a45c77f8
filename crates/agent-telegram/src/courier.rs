//! Empties the outbox, within Telegram's rate limits.
//!
//! A letter leaves the outbox when Telegram has accepted it, or has refused it for good. Sends
//! have no idempotency key, so one whose answer is lost arrives twice.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::api::{Api, Fault};
use crate::error::{Error, Result};
use crate::ledger::{Books, Chat, Ledger, Letter, Posted};

#[derive(Clone)]
pub(crate) struct Courier {
    api: Api,
    ledger: Ledger,
    pace: Duration,
    /// When the next letter to any chat may go.
    next_turn: Arc<Mutex<Instant>>,
}

impl Courier {
    pub(crate) fn new(api: Api, ledger: Ledger, pace: Duration) -> Self {
        Self { api, ledger, pace, next_turn: Arc::new(Mutex::new(Instant::now())) }
    }

    /// Serves each chat in a task of its own, so that none holds up another, until the ledger fails.
    pub(crate) async fn deliver(&self) -> Error {
        let mut changes = self.ledger.changes();
        let (mut rounds, mut busy) = (JoinSet::new(), HashSet::new());
        loop {
            let chats = match self.ledger.read(|books| books.chats_with_letters()) {
                Ok(chats) => chats,
                Err(error) => return error,
            };
            for chat in chats.into_iter().filter(|&chat| busy.insert(chat)) {
                let courier = self.clone();
                rounds.spawn(async move { courier.serve(chat).await.map(|()| chat) });
            }
            tokio::select! {
                _ = changes.changed() => {}
                Some(round) = rounds.join_next() => match round {
                    Ok(Ok(chat)) => drop(busy.remove(&chat)),
                    Ok(Err(error)) => return error,
                    Err(panic) => return Error::Ledger(panic.to_string()),
                },
            }
        }
    }

    /// Ready when the outbox is empty.
    pub(crate) async fn idle(&self) -> Result<()> {
        let mut changes = self.ledger.changes();
        while !self.ledger.read(|books| books.chats_with_letters())?.is_empty() {
            let _ = changes.changed().await;
        }
        Ok(())
    }

    /// Sends a chat its letters, and waits out the pause after the last.
    async fn serve(&self, chat: i64) -> Result<()> {
        let mut failures = 0;
        while let Some(posted) = self.ledger.read(|books| books.next_letter(chat))? {
            if posted.redundant {
                self.ledger.change(|books| books.settle(&posted, None))?;
                continue;
            }
            let pace = self.pace.saturating_mul(if posted.chat.is_group() { 3 } else { 1 });
            sleep_until(self.take_turn()).await;
            match self.send(&posted).await {
                Ok(sent) => {
                    self.ledger
                        .change(|books| books.settle(&posted, sent["message_id"].as_i64()))?;
                }
                Err(fault @ Fault { code: Some(400 | 403 | 413), .. }) => {
                    self.ledger.change(|books| mend(books, &posted, &fault))?;
                }
                Err(fault) => {
                    let wait = fault.wait(self.pace, failures).max(pace);
                    tracing::warn!("can't write to chat {chat}: {fault}; trying again in {wait:?}");
                    failures += 1;
                    sleep(wait).await;
                    continue;
                }
            }
            failures = 0;
            sleep(pace).await;
        }
        Ok(())
    }

    fn take_turn(&self) -> Instant {
        let mut next_turn = self.next_turn.lock();
        let turn = Instant::now().max(*next_turn);
        *next_turn = turn + self.pace / 30;
        turn
    }

    async fn send(&self, Posted { chat, letter, edits, .. }: &Posted) -> Result<Value, Fault> {
        let Chat { id, topic } = *chat;
        match letter {
            Letter::Message { text, buttons } => {
                // For a preview, Telegram would fetch whatever address a model wrote.
                let mut message = json!({
                    "chat_id": id,
                    "text": text.as_str(),
                    "entities": text.entities(),
                    "link_preview_options": {"is_disabled": true},
                });
                if !buttons.is_empty() {
                    message["reply_markup"] = json!({"inline_keyboard": [buttons]});
                }
                if let Some(edited) = *edits {
                    message["message_id"] = edited.into();
                    return self.api.call("editMessageText", &message).await;
                }
                if topic != 0 {
                    message["message_thread_id"] = topic.into();
                }
                self.api.call("sendMessage", &message).await
            }
            Letter::File { name, content } => {
                let mut form = Form::new().text("chat_id", id.to_string());
                if topic != 0 {
                    form = form.text("message_thread_id", topic.to_string());
                }
                let file = Part::text(content.clone()).file_name(name.clone());
                self.api.upload("sendDocument", form.part("document", file)).await
            }
            Letter::Relabel { message, button } => {
                let markup = json!({"inline_keyboard": [[button]]});
                let edit = json!({"chat_id": id, "message_id": message, "reply_markup": markup});
                self.api.call("editMessageReplyMarkup", &edit).await
            }
        }
    }
}

/// Changes a refused letter so that it may pass, or gives it up. Each change can be made only once.
fn mend(books: Books<'_>, posted: &Posted, fault: &Fault) -> Result<()> {
    let says = |words| fault.description.to_lowercase().contains(words);
    let Chat { id, topic } = posted.chat;
    if let Some(to) = fault.migrated_to.filter(|&to| to != id) {
        return books.migrate(id, to);
    }
    match &posted.letter {
        _ if says("not modified") => books.settle(posted, posted.edits),
        Letter::Message { text, buttons } if says("entit") && !text.entities().is_empty() => {
            let plain = Letter::Message { text: text.as_str().into(), buttons: buttons.clone() };
            books.rewrite(posted, topic, &plain)
        }
        _ if posted.edits.is_some() => books.vacate(posted),
        letter if topic != 0 && (says("thread") || says("topic")) => {
            books.rewrite(posted, 0, letter)
        }
        Letter::File { name, .. } => {
            let text = format!("Telegram refused the file {name}: {fault}").into();
            books.rewrite(posted, topic, &Letter::Message { text, buttons: Vec::new() })
        }
        _ => {
            tracing::warn!("gave up a message to chat {id}: {fault}");
            books.settle(posted, None)
        }
    }
}
