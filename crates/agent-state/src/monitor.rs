//! A ready-made state for agents that watch services.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What is known about a set of services.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MonitorState {
    /// The health of each service, by name.
    pub services: BTreeMap<String, Health>,
    /// The open alerts, oldest first.
    pub alerts: Vec<Alert>,
    /// When a service was last checked, if one has been.
    pub last_check: Option<Timestamp>,
    /// The latest value of each metric, by name.
    pub metrics: BTreeMap<String, f64>,
}

/// How a service is doing. Worse is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It works.
    Healthy,
    /// It works, but slowly or in part.
    Degraded,
    /// It doesn't work.
    Unhealthy,
}

/// Something wrong with a service, which someone should know of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// Names the alert among the open ones.
    pub id: String,
    /// The service that it is about.
    pub service: String,
    /// What is wrong.
    pub message: String,
    /// How much it matters.
    pub severity: Severity,
    /// When it was raised.
    pub timestamp: Timestamp,
}

/// How much an alert matters. Worse is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Nothing needs doing.
    Info,
    /// Someone should look soon.
    Warning,
    /// Someone should look now.
    Critical,
}

impl MonitorState {
    /// Sets the health of a service, which may be a new one.
    pub fn update_health(&mut self, service: impl Into<String>, health: Health) {
        self.services.insert(service.into(), health);
    }

    /// Raises an alert. It takes the place of an open one with the same id, so two agents that
    /// notice one fault leave one alert.
    pub fn add_alert(&mut self, alert: Alert) {
        match self.alerts.iter_mut().find(|open| open.id == alert.id) {
            Some(open) => *open = alert,
            None => self.alerts.push(alert),
        }
    }

    /// Closes the alerts that have these ids. An id that isn't open is ignored.
    pub fn clear_alerts(&mut self, ids: &[impl AsRef<str>]) {
        let ids: HashSet<&str> = ids.iter().map(AsRef::as_ref).collect();
        self.alerts.retain(|alert| !ids.contains(alert.id.as_str()));
    }
}
