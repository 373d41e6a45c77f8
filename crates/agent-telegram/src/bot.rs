//! Puts the parts together, and takes them apart in order.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use agent_journal::Store;
use serde_json::json;
use tokio::time::timeout;

use crate::api::Api;
use crate::courier::Courier;
use crate::dispatcher::Dispatcher;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::poller::Poller;
use crate::request::Door;
use crate::{Config, Runner, wording};

/// How long a bot that is shutting down goes on sending. The rest is sent at its next start.
const LAST_POST: Duration = Duration::from_secs(5);

/// Runs the bot until `shutdown` is ready or it can't go on.
///
/// Either way its runs are interrupted first, and the next call resumes them. Dropping the future
/// is like a crash, which loses nothing either. An outage of Telegram is never an error.
pub async fn serve(
    config: Config,
    store: Store,
    runner: impl Runner,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    config.check()?;
    let api = Api::new(&config)?;
    let ledger = Ledger::open(&config.folder, config.token.bot)?;
    let poller = Poller { api: &api, pace: config.pace };
    let mut shutdown = pin!(shutdown);
    let username = tokio::select! {
        username = poller.username() => username?,
        () = &mut shutdown => return Ok(()),
    };
    tracing::info!("@{username} is listening");
    let commands = wording::COMMANDS
        .map(|(command, _, description)| json!({"command": command, "description": description}));
    api.notify("setMyCommands", json!({"commands": commands}));

    let door = Door { config: &config, username };
    let courier = Courier::new(api.clone(), ledger.clone(), config.pace);
    let mut dispatcher = Dispatcher::new(&config, ledger, store, Arc::new(runner))?;
    let mut delivering = pin!(courier.deliver());
    let served = tokio::select! {
        served = listen(poller, &door, &mut dispatcher, shutdown) => served,
        error = &mut delivering => return dispatcher.close().await.and(Err(error)),
    };
    let closing = async {
        dispatcher.close().await?;
        timeout(LAST_POST, courier.idle()).await.unwrap_or(Ok(()))
    };
    tokio::select! {
        closed = closing => served.and(closed),
        error = delivering => served.and(Err(error)),
    }
}

async fn listen(
    poller: Poller<'_>,
    door: &Door<'_>,
    dispatcher: &mut Dispatcher<'_>,
    mut shutdown: Pin<&mut impl Future<Output = ()>>,
) -> Result<()> {
    let mut polling = pin!(poller.updates(None));
    loop {
        tokio::select! {
            updates = &mut polling => {
                let updates = updates?;
                // Not a high-water mark: after a quiet week, Telegram picks a new first id.
                let offset = updates.last().map(|update| update.update_id.saturating_add(1));
                let requests = updates.into_iter().filter_map(|update| door.admit(update));
                for (press, text) in dispatcher.take(requests.collect())? {
                    let answer = json!({"callback_query_id": press, "text": text});
                    poller.api.notify("answerCallbackQuery", answer);
                }
                // This acknowledges the updates, so it comes after they are stored.
                polling.set(poller.updates(offset));
            }
            news = dispatcher.news() => dispatcher.hear(news)?,
            () = &mut shutdown => return Ok(()),
        }
    }
}
