//! A strategy of the user's own: the state as JSON text behind a lock.

use std::sync::Arc;

use agent_interp::Outcome;
use agent_op::{Failure, Op, get, par, put};
use agent_state::{Versioned, run_with_state_callbacks};
use tokio::sync::Mutex;

use crate::support::{add, interpreter};

async fn run<A: Send + 'static>(stored: &str, program: Op<u32, A>) -> (Outcome<A>, String) {
    let parse = |text: &str| -> Result<Versioned<u32>, Failure> {
        serde_json::from_str(text).map_err(|_| "unreadable".into())
    };
    let (text, interpreter) = (Arc::new(Mutex::new(stored.to_owned())), interpreter());
    let report = run_with_state_callbacks(
        &interpreter,
        Arc::clone(&text),
        move |text| async move { parse(&text.lock().await) },
        move |text, change| async move {
            let mut text = text.lock().await;
            let mut state = parse(&text)?;
            let applied = change.apply(&mut state)?;
            tokio::task::yield_now().await;
            *text = serde_json::json!(state).to_string();
            Ok(applied)
        },
        program,
    );
    (report.await.outcome, text.lock().await.clone())
}

const ZERO: &str = r#"{"value":0,"version":0}"#;

#[tokio::test]
async fn concurrent_modifies_lose_no_update() {
    let (outcome, stored) = run(ZERO, par((0..50).map(|_| add(2))).and_then(|_| get())).await;
    assert_eq!((outcome, &*stored), (Outcome::Done(100), r#"{"value":100,"version":50}"#));
}

#[tokio::test]
async fn a_stale_put_conflicts() {
    let (outcome, stored) = run(ZERO, get().and_then(|n| par([put(n + 1), put(n + 1)]))).await;
    assert_eq!(
        (outcome, &*stored),
        (Outcome::Failed(Failure::Conflict), r#"{"value":1,"version":1}"#)
    );
}

#[tokio::test]
async fn a_callbacks_error_is_the_programs_failure() {
    for program in [get().map(drop), add(1)] {
        assert_eq!(run("{", program).await.0, Outcome::Failed("unreadable".into()));
    }
}
