//! Fetches updates, and outlasts whatever may pass.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use crate::api::{Api, LONG_POLL, Update};
use crate::error::{Error, Result};

/// A poller that has just been replaced causes a 409 or two. This many mean a lasting rival.
const CONFLICTS: u32 = 5;

#[derive(Clone, Copy)]
pub(crate) struct Poller<'a> {
    pub(crate) api: &'a Api,
    pub(crate) pace: Duration,
}

impl Poller<'_> {
    pub(crate) async fn username(self) -> Result<String> {
        let me = self.insist("getMe", json!({})).await?;
        Ok(me["username"].as_str().unwrap_or_default().to_owned())
    }

    /// Acknowledges the updates before `offset`, and waits a while for others.
    pub(crate) async fn updates(self, offset: Option<i64>) -> Result<Vec<Update>> {
        let mut parameters = json!({
            "timeout": LONG_POLL.as_secs(),
            "allowed_updates": ["message", "callback_query"],
        });
        if let Some(offset) = offset {
            parameters["offset"] = offset.into();
        }
        let began = Instant::now();
        let batch = self.insist("getUpdates", parameters).await?;
        let updates: Vec<_> = batch.as_array().into_iter().flatten().filter_map(read).collect();
        if updates.is_empty() {
            // A server that doesn't hold polls must not be asked in a tight loop.
            sleep_until(began + self.pace / 4).await;
        }
        Ok(updates)
    }

    async fn insist(self, method: &str, parameters: Value) -> Result<Value> {
        let (mut failures, mut conflicts) = (0, 0);
        loop {
            let fault = match self.api.call(method, &parameters).await {
                Ok(result) => return Ok(result),
                Err(fault) => fault,
            };
            conflicts = if fault.code == Some(409) { conflicts + 1 } else { 0 };
            match fault.code {
                Some(401 | 404) => return Err(Error::Unauthorized(fault.description)),
                _ if conflicts == CONFLICTS => return Err(Error::Conflict(fault.description)),
                _ => {}
            }
            let wait = fault.wait(self.pace, failures);
            tracing::warn!("{method} failed: {fault}; trying again in {wait:?}");
            failures += 1;
            sleep(wait).await;
        }
    }
}

/// An update that can't be read still has to be acknowledged, or it would block all the others.
fn read(update: &Value) -> Option<Update> {
    let update_id = update["update_id"].as_i64()?;
    Some(Update::deserialize(update).unwrap_or_else(|error| {
        tracing::warn!("skipped update {update_id}, which can't be read ({:?})", error.classify());
        Update { update_id, ..Update::default() }
    }))
}
