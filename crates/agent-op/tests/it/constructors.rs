//! Each constructor gives its operation as plain data, and passes on what it is resumed with.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use agent_op::*;
use serde_json::json;

/// Steps a program, which must give an operation of this pattern.
macro_rules! expect {
    ($pattern:pat = $op:expr) => {
        let Step::Next($pattern) = Op::<u8, _>::step($op) else { panic!("another operation") };
    };
}

fn finish<A: Send + 'static>(op: Op<u8, A>) -> A {
    let Step::Done(value) = op.step() else { panic!("the program goes on") };
    value
}

#[test]
fn infer_holds_its_model_and_prompt() {
    expect!(OpF::Infer { model, prompt, next } = infer("a:b", "Hello"));
    assert_eq!((model.as_str(), prompt.last()), ("a:b", Some(&Message::user("Hello"))));
    assert_eq!(finish(next.resume(Response::says("Hi"))).text(), "Hi");
}

#[test]
fn describe_holds_its_model() {
    expect!(OpF::Describe { model, next } = describe("a:b"));
    let info = ModelInfo { price: None, context_window: Some(9), max_output_tokens: 1 };
    assert_eq!((model.as_str(), finish(next.resume(info.clone()))), ("a:b", info));
}

#[test]
fn tool_holds_its_name_and_arguments() {
    expect!(OpF::Tool { request, next } = tool("ls", json!({ "all": true })));
    assert_eq!((&*request.name, &*request.args), ("ls", &json!({ "all": true })));
    assert_eq!(finish(next.resume(Arc::new(json!(["a"])))), json!(["a"]));
}

#[test]
fn par_holds_its_branches_in_order() {
    expect!(OpF::Par { branches, next } = par([pure(1), pure(2)]));
    assert_eq!(finish(next.resume(branches.into_iter().map(finish).collect())), [1, 2]);
}

#[test]
fn race_gives_the_branch_that_the_interpreter_picks() {
    expect!(OpF::Race { mut branches, next } = race([pure("a"), pure("b")]));
    assert_eq!(finish(next.resume(finish(branches.remove(1)))), "b");
}

#[test]
fn state_operations_hold_their_values() {
    expect!(OpF::Get { next } = get());
    assert_eq!(finish(next.resume(4)), 4);
    expect!(OpF::Put { state, .. } = put(5));
    assert_eq!(*state, 5);
    expect!(OpF::Modify { update, next } = modify(|state| std::mem::replace(state, 7)));
    let mut state = 6;
    assert_eq!((finish(next.resume(update(&mut state))), state), (6, 7));
}

#[test]
fn limit_holds_its_budget_and_body() {
    expect!(OpF::Limit { budget, body, next } = limit(Budget::tokens(9), pure(1)));
    assert_eq!((budget, finish(next.resume(Ok(finish(*body))))), (Budget::tokens(9), Ok(1)));
    expect!(OpF::Limit { next, .. } = limit(Budget::tokens(9), pure(1)));
    assert_eq!(finish(next.resume(Err(Exhausted::Tokens))), Err(Exhausted::Tokens));
}

#[test]
fn timeout_holds_its_duration_and_body() {
    expect!(OpF::Timeout { after, body, next } = timeout(Duration::MAX, pure(1)));
    assert_eq!((after, finish(*body).downcast()), (Duration::MAX, Some(1)));
    assert_eq!(finish(next.resume(Err(TimedOut))), Err(TimedOut));
}

#[test]
fn trace_operations_hold_their_events() {
    expect!(OpF::Emit { event, .. } = emit(Event::Note("hi".into())));
    assert_eq!(*event, Event::Note("hi".into()));
    expect!(OpF::GetTrace { next } = get_trace());
    let entry = Entry { at: Duration::ZERO, branch: Branch::default().child(2), event: *event };
    assert_eq!(finish(next.resume(Trace::from_iter([entry]))).to_string(), "[2] note: hi\n");
}

#[test]
fn control_operations_hold_their_words() {
    expect!(OpF::Checkpoint { name, .. } = checkpoint("here"));
    assert_eq!(name, "here");
    expect!(OpF::Check { next } = check());
    assert_eq!(finish(next.resume(Some(Steering::Cancel))), Some(Steering::Cancel));
    expect!(OpF::Ask { question, next } = ask("Go?"));
    assert_eq!((question.as_str(), finish(next.resume(true))), ("Go?", true));
}

#[test]
fn time_operations_hold_their_times() {
    expect!(OpF::Sleep { duration, .. } = sleep(Duration::MAX));
    assert_eq!(duration, Duration::MAX);
    expect!(OpF::Now { next } = now());
    assert_eq!(finish(next.resume(SystemTime::UNIX_EPOCH)), SystemTime::UNIX_EPOCH);
}

#[test]
fn failure_operations_hold_their_programs() {
    expect!(OpF::Attempt { body, next } = attempt(fail::<_, ()>("no")));
    expect!(OpF::Fail(failure) = *body);
    assert_eq!(finish(next.resume(Err(failure))), Err(Failure::Message("no".into())));
    expect!(OpF::OnAbort { body, cleanup, next } = on_abort(pure(1), put(0)));
    expect!(OpF::Put { .. } = *cleanup);
    assert_eq!(finish(next.resume(finish(*body))), 1);
}

#[test]
fn building_a_block_runs_none_of_it() {
    let ran = Arc::new(std::sync::OnceLock::new());
    let inner = Arc::clone(&ran);
    let op = program(|_| async move { inner.set(()).is_ok() });
    assert!(ran.get().is_none());
    assert!(finish(op));
}

#[test]
fn awaiting_a_foreign_future_fails_with_advice() {
    expect!(OpF::Fail(failure) = program(|_| std::future::pending::<()>()));
    assert!(failure.to_string().contains("put IO in a tool"), "{failure}");
}

#[test]
fn another_programs_value_is_a_failure_and_not_a_panic() {
    let text = || finish(pure("text").erase());
    expect!(OpF::Race { next, .. } = race([pure(1)]).map(|n: i32| n + 1));
    expect!(OpF::Fail(Failure::WrongValue) = next.resume(text()));
    expect!(
        OpF::Race { next, .. } = program(|mut cx| async move { cx.run(race([pure(1)])).await })
    );
    expect!(OpF::Fail(Failure::WrongValue) = next.resume(text()));
}
