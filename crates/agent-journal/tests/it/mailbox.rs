//! Messages to a run.

use agent_interp::{Handle, Interpreter, Live, Outcome};
use agent_journal::{Message, Question, Run, Store, StoreError};
use agent_op::{CallId, Event, Op, Steering, ask, check, program};

use crate::support::{Dying, new_run, saying, store};

fn listening(run: &mut Run) -> Interpreter {
    let handle = Handle::new();
    run.listen(&handle).expect("a readable mailbox");
    saying([]).with_handle(handle)
}

/// Asks a question, and then gives the answer with all the steering so far.
fn ask_and_hear() -> Op<(), (bool, Vec<String>)> {
    program(|mut cx| async move {
        let approved = cx.run(ask("Go on?")).await;
        let mut heard = Vec::new();
        while let Some(Steering::Message(text)) = cx.run(check()).await {
            heard.push(text);
        }
        (approved, heard)
    })
}

fn steer(text: &str) -> Message {
    Message::Steer(text.to_owned())
}

const APPROVE: Message = Message::Answer { call: CallId(1), approved: true };

#[tokio::test]
async fn a_crash_at_any_record_neither_drops_nor_repeats_a_message() {
    let (_folder, store) = store();
    for appends in 0..6 {
        let mut run = new_run(&store);
        let id = run.id().clone();
        let _ = listening(&mut run).run_journaled(ask_and_hear(), (), &mut run).await;
        run.pause("waiting", &()).unwrap();
        for message in [steer("left"), steer("left"), steer("right"), APPROVE] {
            store.send(&id, &message).unwrap();
        }

        let mut dying = Dying { run: store.claim(&id).unwrap(), appends };
        let _ = listening(&mut dying.run).run_journaled(ask_and_hear(), (), &mut dying).await;
        drop(dying);

        let mut run = store.claim(&id).unwrap();
        let report = listening(&mut run).run_journaled(ask_and_hear(), (), &mut run).await;
        let heard = ["left", "left", "right"].map(String::from).to_vec();
        assert_eq!(report.outcome, Outcome::Done((true, heard)), "after {appends} records");
        assert_eq!(run.end("answered", &()).unwrap(), [""; 0]);
    }
}

#[tokio::test]
async fn a_live_run_is_stopped_through_another_connection() {
    let (folder, store) = store();
    let mut run = new_run(&store);
    let (other, id) = (Store::open(&folder).unwrap(), run.id().clone());
    let interpreter = listening(&mut run).attended().with_observer(move |live| {
        if matches!(live, Live::Entry(entry) if matches!(entry.event, Event::Asked { .. })) {
            other.send(&id, &Message::Stop).unwrap();
        }
    });
    let report = interpreter.run_journaled(ask_and_hear(), (), &mut run).await;
    assert_eq!(report.outcome, Outcome::Cancelled);
    assert_eq!(store.questions(run.id()).unwrap(), []);
}

#[tokio::test]
async fn only_an_open_question_can_be_answered_and_only_once() {
    let (_folder, store) = store();
    let mut run = new_run(&store);
    let id = run.id().clone();
    let refused = || matches!(store.send(&id, &APPROVE), Err(StoreError::NoSuchQuestion { .. }));
    assert!(refused(), "it hasn't been asked yet");

    let _ = saying([]).run_journaled(ask_and_hear(), (), &mut run).await;
    assert_eq!(
        store.questions(&id).unwrap(),
        [Question { call: CallId(1), text: "Go on?".into() }]
    );
    store.send(&id, &Message::Answer { call: CallId(1), approved: false }).unwrap();
    assert!(refused(), "an answer is on its way");

    let report = listening(&mut run).run_journaled(ask_and_hear(), (), &mut run).await;
    assert_eq!(report.outcome, Outcome::Done((false, Vec::new())));
    assert!(refused(), "the answer is recorded");
}

#[test]
fn words_that_come_too_late_are_handed_back_or_refused() {
    let (_folder, store) = store();
    let (run, other) = (new_run(&store), new_run(&store));
    let id = run.id().clone();
    store.send(&id, &steer("late")).unwrap();
    store.send(other.id(), &steer("for another")).unwrap();
    assert_eq!(run.end("answered", &()).unwrap(), ["late"]);
    assert!(matches!(store.send(&id, &steer("later")), Err(StoreError::Ended(_))));
    assert_eq!(other.end("answered", &()).unwrap(), ["for another"]);
}

#[tokio::test]
async fn what_one_listener_never_recorded_goes_to_the_next_once() {
    let (_folder, store) = store();
    let (mut run, first, second) = (new_run(&store), Handle::new(), Handle::new());
    let id = run.id().clone();
    let _ = saying([]).run_journaled(ask_and_hear(), (), &mut run).await;
    store.send(&id, &steer("once")).unwrap();
    store.send(&id, &APPROVE).unwrap();
    second.steer("direct");
    run.listen(&second).unwrap();
    run.pause("waiting", &()).unwrap();

    let mut run = store.claim(&id).unwrap();
    run.listen(&first).unwrap();
    run.listen(&second).unwrap();
    let report = saying([]).with_handle(second).run_journaled(ask_and_hear(), (), &mut run).await;
    assert_eq!(report.outcome, Outcome::Done((true, vec!["direct".into(), "once".into()])));
}

#[tokio::test]
async fn a_run_that_has_ended_does_no_more() {
    let (_folder, store) = store();
    let run = new_run(&store);
    let id = run.id().clone();
    run.end("abandoned", &()).unwrap();
    let mut run = store.claim(&id).unwrap();
    let report = saying([]).run_journaled(ask_and_hear(), (), &mut run).await;
    assert!(report.outcome.into_result().unwrap_err().to_string().contains("has ended"));
    assert_eq!(store.records(&id).unwrap(), []);
}
