//! Real HTTP services on loopback whose outages follow a timetable, and a scripted model.

use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_op::Response;
use agent_state::{Health, SharedState};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::time::sleep;

use crate::agents::Service;

/// Each service is healthy for so many seconds, then has its trouble for so many, and so on.
const TIMETABLE: [(&str, u64, Health, u64); 3] = [
    ("api", 3, Health::Unhealthy, 5),
    ("cache", 5, Health::Degraded, 4),
    ("database", 13, Health::Unhealthy, 6),
];

pub(crate) async fn start() -> anyhow::Result<Vec<Service>> {
    let mut services = Vec::new();
    for (name, healthy_for, trouble, troubled_for) in TIMETABLE {
        let (service, health) = serve(name).await?;
        services.push(service);
        let phases = [(Health::Healthy, healthy_for), (trouble, troubled_for)];
        tokio::spawn(async move {
            for (phase, seconds) in phases.into_iter().cycle() {
                health.modify(|health| *health = phase).await.expect("no run holds this state");
                sleep(Duration::from_secs(seconds)).await;
            }
        });
    }
    Ok(services)
}

/// Starts a service, and gives the switch that decides how it answers.
pub(crate) async fn serve(name: &str) -> anyhow::Result<(Service, SharedState<Health>)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/health", listener.local_addr()?).parse()?;
    let switch = SharedState::new(Health::Healthy);
    let health = switch.clone();
    let answer = async move || {
        match *health.read() {
            Health::Healthy => {}
            Health::Degraded => sleep(Duration::from_millis(700)).await,
            Health::Unhealthy => return StatusCode::SERVICE_UNAVAILABLE,
        }
        StatusCode::OK
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/health", get(answer))).into_future());
    Ok((Service::new(name.to_owned(), url), switch))
}

pub(crate) fn scripted_model() -> ScriptedModel {
    let reply = r#"{"summary": "Scripted triage: check its latest deploy.", "urgent": true}"#;
    ScriptedModel::from_fn(move |_| Ok(Response::says(reply)))
}
