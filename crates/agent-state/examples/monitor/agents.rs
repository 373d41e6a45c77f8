//! The two agents of each service. They speak to each other only through the state.

use std::time::{Duration, Instant};

use agent_interp::Interpreter;
use agent_op::{
    Budget, Effect, Model, Op, Prompt, attempt, effect, get, infer_as, limit, modify, program,
    timeout,
};
use agent_state::{Alert, Health, MonitorState, Severity, SharedState, run_with_stm};
use anyhow::ensure;
use jiff::Timestamp;
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

const SLOW: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const TRIAGE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Service {
    name: String,
    url: Url,
}

impl Service {
    pub(crate) fn new(name: String, url: Url) -> Self {
        Self { name, url }
    }
}

#[derive(Clone)]
pub(crate) struct Monitor {
    pub(crate) state: SharedState<MonitorState>,
    pub(crate) interpreter: Interpreter,
    pub(crate) model: Model,
    /// For each service, over all its outages.
    pub(crate) budget: Budget,
    pub(crate) every: Duration,
}

impl Monitor {
    /// Runs all the agents until one fails, or the future is dropped.
    pub(crate) async fn watch(&self, services: Vec<Service>) -> anyhow::Result<()> {
        let mut agents = JoinSet::new();
        for (index, service) in services.iter().enumerate() {
            let name = &service.name;
            let is_new = services[..index].iter().all(|earlier| earlier.name != *name);
            ensure!(is_new, "{name} is given twice; URLs must differ in their host, port or path");
            let http = reqwest::Client::builder().timeout(PROBE_TIMEOUT);
            // A proxy's loopback is not this machine's.
            let local = matches!(service.url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
            let http = if local { http.no_proxy() } else { http }.build()?;
            agents.spawn(self.clone().prober(service.clone(), http.clone()));
            agents.spawn(self.clone().responder(service.clone(), http));
        }
        while let Some(ended) = agents.join_next().await {
            ended??;
        }
        Ok(())
    }

    async fn prober(self, service: Service, http: reqwest::Client) -> anyhow::Result<()> {
        loop {
            let name = service.name.clone();
            let record = probe(&http, &service).and_then(|found| {
                modify(move |state: &mut MonitorState| {
                    state.metrics.insert(latency_metric(&name), found.took.as_secs_f64() * 1e3);
                    state.last_check = Some(found.at);
                    state.update_health(name, found.health);
                })
            });
            run_with_stm(&self.interpreter, &self.state, record).await.outcome.into_result()?;
            tokio::time::sleep(self.every).await;
        }
    }

    async fn responder(self, service: Service, http: reqwest::Client) -> anyhow::Result<()> {
        let is_down =
            |state: &MonitorState| state.services.get(&service.name) == Some(&Health::Unhealthy);
        let mut budget = self.budget;
        loop {
            self.state.wait_for(is_down).await;
            let raise = raise_alert(self.model.clone(), budget, http.clone(), service.clone());
            let report = run_with_stm(&self.interpreter, &self.state, raise).await;
            budget = budget.less(&report.spend);
            report.outcome.into_result()?;

            self.state.wait_for(|state| !is_down(state)).await;
            self.state.modify(|state| state.clear_alerts(&[&service.name])).await?;
        }
    }
}

pub(crate) fn latency_metric(service: &str) -> String {
    format!("{service}.latency_ms")
}

#[derive(Serialize, Deserialize)]
struct Probe {
    health: Health,
    detail: String,
    took: Duration,
    at: Timestamp,
}

fn probe(http: &reqwest::Client, service: &Service) -> Op<MonitorState, Probe> {
    let (http, url) = (http.clone(), service.url.clone());
    effect("probe", Effect::ReadOnly, move |_| {
        let request = http.get(url.clone());
        async move {
            let start = Instant::now();
            let answer = request.send().await.and_then(|answer| answer.error_for_status());
            let took = start.elapsed();
            let (health, detail) = match answer {
                Ok(_) if took > SLOW => (Health::Degraded, "it answers slowly".to_owned()),
                Ok(_) => (Health::Healthy, "it answers".to_owned()),
                Err(error) => {
                    (Health::Unhealthy, format!("{:#}", anyhow::Error::new(error.without_url())))
                }
            };
            Ok(Probe { health, detail, took, at: Timestamp::now() })
        }
    })
}

#[derive(Deserialize, JsonSchema)]
struct Triage {
    /// The likely cause and the first thing to check, in one sentence.
    summary: String,
    /// Whether someone should be woken up.
    urgent: bool,
}

/// An outage is never kept quiet because the model couldn't be asked.
fn raise_alert(
    model: Model,
    budget: Budget,
    http: reqwest::Client,
    service: Service,
) -> Op<MonitorState, ()> {
    program(move |mut cx| async move {
        let Probe { detail, at, .. } = cx.run(probe(&http, &service)).await;
        let MonitorState { services, .. } = cx.run(get()).await;
        let question = format!(
            "The service {} failed its health check. A second check found: {detail}\n\
             All services: {services:?}\nTriage this in one short sentence.",
            service.name
        );
        let triage =
            infer_as::<Triage, _>(model, Prompt::from(question).with_max_output_tokens(1000));
        let untriaged = |why: &dyn std::fmt::Display| {
            (Severity::Critical, format!("{detail} (no triage: {why})"))
        };
        let (severity, message) =
            match cx.run(timeout(TRIAGE_TIMEOUT, limit(budget, attempt(triage)))).await {
                Ok(Ok(Ok(Triage { summary, urgent: true }))) => (Severity::Critical, summary),
                Ok(Ok(Ok(Triage { summary, urgent: false }))) => (Severity::Warning, summary),
                Ok(Ok(Err(failure))) => untriaged(&failure),
                Ok(Err(exhausted)) => untriaged(&exhausted),
                Err(timed_out) => untriaged(&timed_out),
            };
        let (id, service) = (service.name.clone(), service.name);
        let alert = Alert { id, service, message, severity, timestamp: at };
        cx.run(modify(|state: &mut MonitorState| state.add_alert(alert))).await;
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::demo;

    #[tokio::test]
    async fn each_outage_raises_an_alert_that_recovery_clears_even_when_the_budget_is_spent() {
        let (service, health) = demo::serve("api").await.unwrap();
        let model = demo::scripted_model();
        let monitor = Monitor {
            state: SharedState::default(),
            interpreter: Interpreter::parallel(model.clone()),
            model: "scripted".into(),
            budget: Budget::tokens(2200),
            every: Duration::from_millis(1),
        };
        let outages = async {
            for expected in ["Scripted", "no triage: the token budget is used up"] {
                health.modify(|health| *health = Health::Unhealthy).await.unwrap();
                let state = monitor.state.wait_for(|state| !state.alerts.is_empty()).await;
                assert!(state.alerts[0].message.contains(expected), "{:?}", state.alerts);
                health.modify(|health| *health = Health::Healthy).await.unwrap();
                monitor.state.wait_for(|state| state.alerts.is_empty()).await;
            }
        };
        tokio::select! {
            ended = monitor.watch(vec![service]) => panic!("{ended:?}"),
            () = outages => assert_eq!(model.requests().len(), 1),
        }
    }
}
