//! The methods that the fake has.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::{Parameters, Refusal};
use super::world::{Shared, World, user_json};
use super::{FakeTelegram, Sent, rules};

type Answer = Result<Value, Refusal>;

pub(super) async fn get_updates(shared: &Shared, parameters: &Parameters) -> Answer {
    let wanted = parameters.json("allowed_updates")?;
    let offset = parameters.number("offset").unwrap_or(0);
    let limit = parameters.number("limit").unwrap_or(100).clamp(1, 100) as usize;
    let timeout = parameters.number("timeout").unwrap_or(0).clamp(0, 50) as u64;
    let deadline = tokio::time::Instant::now() + Duration::from_secs(timeout);
    let (poll, week) = shared.change(|world| {
        if let Value::Array(wanted) = wanted {
            world.wanted = wanted;
        }
        world.updates.retain(|update| update["update_id"].as_i64() >= Some(offset));
        world.polls += 1;
        (world.polls, world.weeks)
    });
    loop {
        let stirred = shared.stirred.notified();
        match &*shared.world.lock() {
            world if world.polls != poll => return Err(Refusal::conflict()),
            world if world.weeks != week => return Ok(json!([])),
            world if world.updates.is_empty() => {}
            world => return Ok(world.updates.iter().take(limit).cloned().collect()),
        }
        if tokio::time::timeout_at(deadline, stirred).await.is_err() {
            return Ok(json!([]));
        }
    }
}

impl World {
    pub(super) fn call(&mut self, method: &str, parameters: &Parameters) -> Answer {
        match method {
            "getMe" => Ok(user_json(FakeTelegram::BOT)),
            "deleteWebhook" => Ok(true.into()),
            "setMyCommands" => rules::commands(&parameters.json("commands")?).map(|()| true.into()),
            "answerCallbackQuery" => self.answer_press(parameters),
            "sendMessage" => self.send(parameters, rules::message(parameters)?),
            "sendDocument" => self.send(parameters, rules::document(parameters)?),
            "editMessageText" => {
                let Sent { text, styles, buttons, .. } = rules::message(parameters)?;
                self.edit(parameters, |old| Sent { text, styles, buttons, ..old })
            }
            "editMessageReplyMarkup" => {
                let buttons = rules::buttons(parameters)?;
                self.edit(parameters, |old| Sent { buttons, ..old })
            }
            _ => Err(Refusal::new(404, "Not Found")),
        }
    }

    fn send(&mut self, parameters: &Parameters, content: Sent) -> Answer {
        let (chat, topic) = (self.admit(parameters)?, parameters.number("message_thread_id"));
        let sent = Sent { id: self.next_id(), chat, topic, ..content };
        let answer = sent.to_json();
        self.sent.push(sent);
        Ok(answer)
    }

    fn edit(&mut self, parameters: &Parameters, change: impl FnOnce(Sent) -> Sent) -> Answer {
        let (chat, id) = (self.admit(parameters)?, parameters.number("message_id"));
        let old = self.sent.iter_mut().find(|sent| sent.chat == chat && Some(sent.id) == id);
        let old = old.ok_or_else(|| Refusal::bad("message to edit not found"))?;
        let new = change(old.clone());
        if new == *old {
            return Err(Refusal::bad("message is not modified"));
        }
        *old = Sent { edits: old.edits + 1, ..new };
        Ok(old.to_json())
    }

    /// The call's chat, if the bot may write to it now.
    fn admit(&mut self, parameters: &Parameters) -> Result<i64, Refusal> {
        let id = parameters.number("chat_id").ok_or_else(|| Refusal::bad("chat_id is empty"))?;
        let chat = self.chats.get_mut(&id).ok_or_else(|| Refusal::bad("chat not found"))?;
        if let Some(to) = chat.migrated_to {
            let refusal = Refusal::bad("group chat was upgraded to a supergroup chat");
            return Err(Refusal { parameters: json!({"migrate_to_chat_id": to}), ..refusal });
        }
        let now = Instant::now();
        if let Some(until) = chat.quiet_until.filter(|until| now < *until) {
            return Err(too_many((until - now).as_secs() + 1));
        }
        chat.quiet_until = Some(now + self.pace * if id < 0 { 3 } else { 1 });
        Ok(id)
    }

    pub(super) fn flood(&mut self, parameters: &Parameters, seconds: u64) -> Refusal {
        if let Some(chat) = parameters.number("chat_id").and_then(|id| self.chats.get_mut(&id)) {
            chat.quiet_until = Some(Instant::now() + Duration::from_secs(seconds));
        }
        too_many(seconds)
    }

    fn answer_press(&mut self, parameters: &Parameters) -> Answer {
        let text = parameters.text("text");
        match self.presses.get_mut(parameters.text("callback_query_id")) {
            _ if text.chars().count() > 200 => Err(Refusal::bad("MESSAGE_TOO_LONG")),
            Some(answer @ None) => {
                *answer = Some(text.to_owned());
                Ok(true.into())
            }
            _ => Err(Refusal::bad(
                "query is too old and response timeout expired or query ID is invalid",
            )),
        }
    }
}

fn too_many(seconds: u64) -> Refusal {
    let refusal = Refusal::new(429, format!("Too Many Requests: retry after {seconds}"));
    Refusal { parameters: json!({"retry_after": seconds}), ..refusal }
}
