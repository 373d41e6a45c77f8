//! The monitoring state.

use agent_state::{Alert, Health, MonitorState, Severity};
use jiff::Timestamp;
use serde_json::json;

fn alert(id: &str, severity: Severity) -> Alert {
    let (service, message) = ("api".to_owned(), "down".to_owned());
    Alert { id: id.to_owned(), service, message, severity, timestamp: Timestamp::UNIX_EPOCH }
}

#[test]
fn alerts_are_replaced_and_cleared_by_id() {
    let mut state = MonitorState::default();
    ["a", "b", "c"].into_iter().for_each(|id| state.add_alert(alert(id, Severity::Info)));
    state.add_alert(alert("a", Severity::Critical));
    state.clear_alerts(&["b", "unknown"]);
    assert_eq!(state.alerts, [alert("a", Severity::Critical), alert("c", Severity::Info)]);
}

#[test]
fn the_state_goes_to_json_and_back() {
    let mut state = MonitorState::default();
    state.update_health("api", Health::Healthy);
    state.update_health("api", Health::Unhealthy);
    state.add_alert(alert("a", Severity::Warning));
    state.metrics.insert("api.latency_ms".to_owned(), 1.5);
    let text = json!({
        "services": { "api": "unhealthy" },
        "alerts": [{
            "id": "a", "service": "api", "message": "down", "severity": "warning",
            "timestamp": "1970-01-01T00:00:00Z",
        }],
        "last_check": null,
        "metrics": { "api.latency_ms": 1.5 },
    });
    assert_eq!(json!(state), text);
    assert_eq!(serde_json::from_value::<MonitorState>(text).unwrap(), state);
}
