//! Messages, cancels, interruptions and answers, sent through a handle.

use agent_interp::{Handle, Interpreter, Live, MemoryJournal, Outcome};
use agent_op::*;
use serde_json::json;

use crate::support::{SECOND, Worker, work};

/// An interpreter whose handle is given to `act` two virtual seconds from now.
fn with_later(worker: &Worker, act: impl FnOnce(Handle) + Send + 'static) -> Interpreter {
    let handle = Handle::new();
    let sender = handle.clone();
    tokio::spawn(async move {
        tokio::time::sleep(SECOND * 2).await;
        act(sender);
    });
    worker.interpreter().with_handle(handle)
}

#[tokio::test(start_paused = true)]
async fn each_branch_reads_each_message_once_and_unread_ones_are_returned() {
    let interpreter =
        with_later(&Worker::new(), |handle| ["1", "2", "3"].iter().for_each(|m| handle.steer(*m)));
    let program = program(|mut cx| async move {
        let mut heard = vec![cx.run(check()).await];
        cx.run(sleep(SECOND * 5)).await;
        heard.extend(cx.run(par([check(), check()])).await);
        heard.push(cx.run(check()).await);
        heard
    });
    let report = interpreter.run(program, ()).await;
    let message = |text: &str| Some(Steering::Message(text.into()));
    assert_eq!(report.outcome, Outcome::Done(vec![None, message("1"), message("1"), message("2")]));
    assert_eq!(report.unread, ["3"]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_takes_effect_in_the_middle_of_a_call() {
    let worker = Worker::new();
    let program = on_abort(attempt(work("a", 60)), check().and_then(put));
    let report = with_later(&worker, |handle| handle.cancel()).run(program, None).await;
    assert_eq!((report.outcome, report.state), (Outcome::Cancelled, Some(Steering::Cancel)));
    assert_eq!(worker.log(), ["start a", "drop a"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_unsafe_call_is_not_repeated_and_nothing_unwinds_until_the_run_goes_on() {
    let (worker, mut journal) = (Worker::new(), MemoryJournal::new());
    let program = || on_abort(work("a", 60), put(true));
    let interpreter = with_later(&worker, |handle| handle.interrupt());

    let report = interpreter.run_journaled(program(), false, &mut journal).await;
    assert_eq!((report.outcome, report.state), (Outcome::Suspended(Pause::Interrupted), false));

    let report = interpreter.run_journaled(program(), false, &mut journal).await;
    let Outcome::Failed(Failure::Tool { error, .. }) = report.outcome else { panic!() };
    assert_eq!(error.kind, ToolErrorKind::OutcomeUnknown);
    assert!(error.message.ends_with("so far, so good") && report.state);
    assert_eq!(worker.log(), ["start a", "drop a"]);
}

#[tokio::test(start_paused = true)]
async fn a_suspended_run_can_be_cancelled_without_starting_its_call_again() {
    let (worker, handle) = (Worker::with_policy(Effect::Repeatable.into()), Handle::new());
    let program = || on_abort(work("a", 60), work("cleanup", 1).map(drop));
    let interpreter = worker.interpreter().with_handle(handle.clone()).with_deadline(SECOND);
    let mut journal = MemoryJournal::new();
    let _ = interpreter.run_journaled(program(), (), &mut journal).await;

    handle.cancel();
    assert_eq!(
        interpreter.run_journaled(program(), (), &mut journal).await.outcome,
        Outcome::Cancelled
    );
    assert_eq!(worker.log(), ["start a", "drop a", "start cleanup", "finish cleanup"]);
}

#[tokio::test(start_paused = true)]
async fn an_attended_run_waits_for_its_answer() {
    let handle = Handle::new();
    let interpreter = Worker::new().interpreter().with_handle(handle.clone()).attended();
    let interpreter = interpreter.with_observer(move |live| {
        if let Live::Entry(Entry { event: Event::Asked { call, question }, .. }) = live {
            handle.answer(*call, question == "Safe?");
        }
    });
    let report = interpreter.run(par([ask("Safe?"), ask("Risky?")]), ()).await;
    assert_eq!(report.outcome, Outcome::Done(vec![true, false]));
}

#[tokio::test(start_paused = true)]
async fn an_attended_run_is_suspended_when_the_person_leaves() {
    let interpreter = with_later(&Worker::new(), |handle| handle.leave()).attended();
    let report = interpreter.run(ask("Sure?"), ()).await;
    assert!(matches!(report.outcome, Outcome::Suspended(Pause::Waiting { .. })));
    assert_eq!(report.trace.entries().last().unwrap().at, SECOND * 2);
}

#[tokio::test(start_paused = true)]
async fn each_approval_has_its_own_id_and_the_effect_before_them_happens_once() {
    let (worker, handle, mut journal) = (Worker::new(), Handle::new(), MemoryJournal::new());
    let interpreter = worker.interpreter().with_handle(handle.clone());
    let mut resume = async || {
        let program = work("a", 1).and_then(|_| ask("Sure?")).and_then(|_| ask("Sure?"));
        interpreter.run_journaled(program.map(|yes| json!(yes)), (), &mut journal).await.outcome
    };

    let Outcome::Suspended(Pause::Waiting { call: first, .. }) = resume().await else { panic!() };
    handle.answer(first, true);
    handle.answer(first, true);
    let Outcome::Suspended(Pause::Waiting { call: second, .. }) = resume().await else { panic!() };
    assert_ne!(first, second);
    handle.answer(second, false);
    assert_eq!(resume().await, Outcome::Done(json!(false)));
    assert_eq!(worker.log(), ["start a", "finish a"]);
}
