use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Outcome};
use agent_op::ModelErrorKind::{Auth, BrokenStream, Overloaded, RateLimit, Unreachable};
use agent_op::{Budget, Event, Exhausted, Failure, ModelError, infer, limit};

use crate::support::SECOND;

/// The waits that were chosen between the attempts of a call that always meets `error`.
async fn waits(error: ModelError) -> Vec<Duration> {
    let expected = Outcome::Failed(Failure::from(error.clone()));
    let model = ScriptedModel::from_fn(move |_| Err(error.clone()));
    let report = Interpreter::parallel(model.clone()).run(infer("m", "go"), ()).await;
    assert_eq!(report.outcome, expected);
    let waits = report.trace.events().filter_map(|event| match event {
        Event::ModelFailed { retry_in, .. } => *retry_in,
        _ => None,
    });
    let waits: Vec<_> = waits.collect();
    assert_eq!(model.requests().len(), waits.len() + 1);
    waits
}

#[tokio::test(start_paused = true)]
async fn only_what_can_succeed_is_retried() {
    assert_eq!(waits(ModelError::new(Auth, "bad key")).await.len(), 0);
    assert_eq!(waits(ModelError::new(Unreachable, "refused")).await.len(), 2);
    assert_eq!(waits(ModelError::new(Overloaded, "busy")).await.len(), 6);
}

#[tokio::test(start_paused = true)]
async fn waits_double_with_jitter() {
    let waits = waits(ModelError::new(Overloaded, "busy")).await;
    let full = |retry: u32| SECOND / 2 * (1 << retry);
    assert!((0..).zip(&waits).all(|(n, wait)| (full(n) / 4 * 3..=full(n)).contains(wait)));
    assert!((0..).zip(&waits).any(|(n, wait)| *wait != full(n)));
}

#[tokio::test(start_paused = true)]
async fn the_servers_wait_is_obeyed_within_reason() {
    let asking =
        |wait| ModelError { retry_after: Some(wait), ..ModelError::new(RateLimit, "slow") };
    let obeyed = waits(asking(SECOND * 40)).await;
    assert!(obeyed.len() == 6 && obeyed.iter().all(|wait| *wait >= SECOND * 40));
    assert_eq!(waits(asking(SECOND * 3600)).await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn each_retry_is_reserved() {
    let model = ScriptedModel::from_fn(|_| Err(ModelError::new(BrokenStream, "eof")));
    let program = limit(Budget::tokens(8500), infer("m", "go"));
    let report = Interpreter::parallel(model.clone()).run(program, ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(Exhausted::Tokens)));
    assert_eq!(model.requests().len(), 2);
}
