//! Optimistic runs: what a retry does again, and what it doesn't.

use std::sync::Arc;
use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Handle, Interpreter, Outcome, Report};
use agent_op::{
    Budget, Effect, Exhausted, Failure, Op, Pause, Prompt, Response, Steering, Tool, ToolError,
    ToolErrorKind, ToolRequest, Toolbox, Usage, attempt, call_tool, check, effect, fail, get,
    infer, limit, on_abort, par, program, pure, put, race, sleep, timeout, tool, typed_tool,
};
use agent_state::{SharedState, run_optimistic};
use serde_json::{Value, json};

use crate::support::{Counter, add, inside, interpreter};

const SECOND: Duration = Duration::from_secs(1);

/// Runs `work` and adds 100, while a rival adds 1 at the end of each of the first `conflicts`
/// attempts. `work` is given the state, which is so the number of the attempt, from 0.
async fn contested<A: Send + 'static>(
    interpreter: Interpreter,
    conflicts: u32,
    work: impl Fn(u32) -> Op<u32, A> + Clone + Send + 'static,
) -> Report<A, u32> {
    let count = SharedState::new(0);
    let state = count.clone();
    let build = move || {
        let (work, state) = (work.clone(), state.clone());
        program(move |mut cx| async move {
            let seen = cx.run(get()).await;
            let result = cx.run(work(seen)).await;
            if seen < conflicts {
                cx.run(inside(move || rival(state.clone()))).await;
            }
            cx.run(add(100)).await;
            result
        })
    };
    run_optimistic(&interpreter, &count, build).await.map_state(|()| *count.read())
}

/// It gives up if the run holds the lock.
async fn rival(state: SharedState<u32>) {
    let _refused = state.modify(|count| *count += 1).await;
}

/// A model whose replies are "1", "2" and so on, at 1,000 tokens each.
fn counting_model() -> ScriptedModel {
    let (replies, usage) = (Counter::default(), Usage { input_tokens: 1000, ..Usage::default() });
    ScriptedModel::from_fn(move |_| {
        Ok(Response { usage: Some(usage), ..Response::says(replies.next().to_string()) })
    })
}

fn ask_model(text: &str) -> Op<u32, String> {
    infer("scripted", Prompt::from(text).with_max_output_tokens(300)).map(|reply| reply.text())
}

/// A tool that gives the number of the call, or fails or hangs if its argument says so.
fn counting_tool(name: &str, effect: Effect, calls: &Counter) -> impl Tool + use<> {
    let calls = calls.clone();
    let run = move |args: Value| {
        let number = calls.next();
        async move {
            match args.as_str() {
                Some("fail") => Err(ToolError::failed(number)),
                Some("hang") => std::future::pending().await,
                _ => Ok(number),
            }
        }
    };
    typed_tool(name, "Counts.", run).with_policy(effect)
}

fn with_mail(calls: &Counter) -> Interpreter {
    interpreter().with_tools(Toolbox::new().with(counting_tool(
        "mail",
        Effect::Unrepeatable,
        calls,
    )))
}

#[tokio::test]
async fn a_conflict_starts_again_on_the_new_value_and_the_fourth_attempt_has_the_lock() {
    for (conflicts, last_attempt) in [(0, 0), (1, 1), (3, 3), (u32::MAX, 3)] {
        let report = contested(interpreter(), conflicts, pure).await;
        assert_eq!(
            (report.outcome, report.state),
            (Outcome::Done(last_attempt), last_attempt + 100)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_doesnt_succeed_writes_nothing() {
    let (count, handle) = (SharedState::new(0), Handle::new());
    let interpreter = interpreter().with_handle(handle.clone()).with_deadline(SECOND);
    let cancel = inside(move || {
        handle.cancel();
        std::future::pending()
    });
    let endings: [(Op<u32, ()>, _); 4] = [
        (fail("no"), Outcome::Failed("no".into())),
        (pure(()).map(|()| panic!("no")), Outcome::Failed(Failure::Panic("no".into()))),
        (on_abort(cancel, add(1)), Outcome::Cancelled),
        (sleep(2 * SECOND), Outcome::Suspended(Pause::Exhausted(Exhausted::Time))),
    ];
    for (ending, outcome) in endings {
        let mut once = Some(add(1).and_then(|()| ending));
        let report = run_optimistic(&interpreter, &count, move || once.take().unwrap()).await;
        assert_eq!((report.outcome, *count.read()), (outcome, 0));
    }
}

#[tokio::test]
async fn a_conflict_between_its_own_branches_is_the_programs_failure() {
    let attempts = Counter::default();
    let counter = attempts.clone();
    let report = contested(interpreter(), 0, move |_| {
        counter.next();
        par([put(1), put(2)])
    });
    assert_eq!((report.await.outcome, attempts.count()), (Outcome::Failed(Failure::Conflict), 1));
}

#[tokio::test]
async fn a_put_is_not_judged_by_what_an_earlier_attempt_read() {
    let (count, attempts) = (SharedState::new(0), Counter::default());
    let state = count.clone();
    let build = move || match (attempts.next(), state.clone()) {
        (1, state) => get().and_then(put).and_then(|()| {
            par([state.clone(), state].map(|state| inside(move || rival(state.clone())))).map(drop)
        }),
        _ => put(50),
    };
    let report = run_optimistic(&interpreter(), &count, build).await;
    assert_eq!((report.outcome, *count.read()), (Outcome::Done(()), 50));
}

#[tokio::test]
async fn identical_model_calls_are_reused_one_for_one_and_changed_ones_are_made() {
    let model = counting_model();
    let report = contested(Interpreter::sequential(model.clone()), 2, |seen| {
        par([ask_model("same"), ask_model("same"), ask_model(&format!("state {seen}"))])
    });
    let report = report.await;
    assert_eq!(report.outcome, Outcome::Done(["1", "2", "5"].map(String::from).to_vec()));
    assert_eq!((model.requests().len(), report.spend.tokens()), (5, 5000));
    assert_eq!(report.trace.to_string().matches("reused the reply of scripted").count(), 4);
}

#[tokio::test]
async fn calls_are_reused_inside_every_kind_of_scope() {
    let model = counting_model();
    let report = contested(Interpreter::parallel(model.clone()), 1, |_| {
        let guarded = on_abort(fail::<_, ()>("no"), ask_model("clean up").map(drop));
        let inner = attempt(guarded).and_then(|_| race([ask_model("same")]));
        limit(Budget::tokens(10_000), timeout(3600 * SECOND, inner))
    });
    assert_eq!(report.await.outcome, Outcome::Done(Ok(Ok("2".to_owned()))));
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn attempts_share_one_budget_and_a_reused_reply_needs_none() {
    let tight = || Interpreter::parallel(counting_model()).with_budget(Budget::tokens(1100));
    let same = contested(tight(), 3, |_| ask_model("same")).await;
    assert_eq!((same.outcome, same.state), (Outcome::Done("1".to_owned()), 103));

    let changed = contested(tight(), 3, |seen| ask_model(&format!("state {seen}"))).await;
    assert_eq!(changed.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Tokens)));
    assert_eq!((changed.spend.tokens(), changed.state), (1000, 1));
}

#[tokio::test]
async fn a_limit_in_the_program_is_one_ceiling_over_all_attempts_for_its_own_calls() {
    let work = |seen| {
        let changed = move |name| ask_model(&format!("{name} {seen}"));
        let within = |body| limit(Budget::tokens(2100), body).map(|result| result.is_ok());
        let limits = par([within(ask_model("same")), within(race([changed("inside")]))]);
        limits.and_then(move |fitted| par([changed("outside")]).map(|_| fitted))
    };
    for (conflicts, fitted, tokens) in [(1, [true, true], 5000), (3, [true, false], 7000)] {
        let report = contested(Interpreter::parallel(counting_model()), conflicts, work).await;
        assert_eq!((report.outcome, report.spend.tokens()), (Outcome::Done(fitted.into()), tokens));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_counts_toward_its_limit_in_later_attempts() {
    let model = counting_model().with_latency(2 * SECOND);
    let work = |_| limit(Budget::tokens(500), timeout(SECOND, ask_model("slow")));
    let report = contested(Interpreter::parallel(model.clone()), 3, work).await;
    assert_eq!(
        (report.outcome, model.requests().len()),
        (Outcome::Done(Err(Exhausted::Tokens)), 1)
    );
}

#[tokio::test]
async fn a_run_that_is_stopped_near_its_commit_has_written_exactly_if_it_is_done() {
    for stop in [Handle::cancel, Handle::interrupt] {
        let mut totals = Vec::new();
        for yields in 0..8 {
            let (count, handle) = (SharedState::new(0), Handle::new());
            let interpreter = interpreter().with_handle(handle.clone());
            let stopping = tokio::spawn(async move {
                for _ in 0..yields {
                    tokio::task::yield_now().await;
                }
                stop(&handle);
            });
            let build = || inside(tokio::task::yield_now).and_then(|()| add(1));
            let report = run_optimistic(&interpreter, &count, build).await;
            stopping.await.unwrap();
            assert_eq!(report.outcome == Outcome::Done(()), *count.read() == 1);
            totals.push(*count.read());
        }
        assert!(totals.contains(&0) && totals.contains(&1));
    }
}

#[tokio::test(start_paused = true)]
async fn attempts_share_one_deadline() {
    let report = contested(interpreter().with_deadline(3 * SECOND), 1, |_| sleep(2 * SECOND)).await;
    assert_eq!(report.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Time)));
}

#[tokio::test]
async fn only_an_identical_unrepeatable_call_is_reused_however_its_tool_is_found() {
    for (effect, varies, made) in [
        (Effect::Unrepeatable, false, 1),
        (Effect::Unrepeatable, true, 3),
        (Effect::Repeatable, false, 3),
        (Effect::ReadOnly, false, 3),
    ] {
        let (named, held) = (Counter::default(), Counter::default());
        let toolbox = Toolbox::new().with(counting_tool("named", effect, &named));
        let handler: Arc<dyn Tool> = Arc::new(counting_tool("held", effect, &held));
        let work = move |seen| {
            let args = json!(if varies { seen } else { 0 });
            let by_handler = call_tool(ToolRequest::to(Arc::clone(&handler), args.clone()));
            par([tool("named", args), by_handler.map(Arc::unwrap_or_clone)])
        };
        let report = contested(interpreter().with_tools(toolbox), 2, work).await;
        assert_eq!(report.outcome, Outcome::Done(vec![json!(made); 2]));
        assert_eq!((named.count(), held.count()), (made, made));
    }
}

#[tokio::test]
async fn effects_of_one_name_get_back_their_own_results() {
    let calls = Counter::default();
    let counter = calls.clone();
    let numbered = move |number: u32| {
        let calls = counter.clone();
        effect("step", Effect::Unrepeatable, move |_| {
            calls.next();
            std::future::ready(Ok(number))
        })
    };
    let work = move |_| {
        par([10, 20].map(|base| {
            let second = numbered(base + 1);
            numbered(base).and_then(|first| second.map(move |second| (first, second)))
        }))
    };
    let report = contested(interpreter(), 1, work).await;
    assert_eq!((report.outcome, calls.count()), (Outcome::Done(vec![(10, 11), (20, 21)]), 4));
}

#[tokio::test]
async fn a_call_that_moves_to_another_branch_or_skips_an_attempt_is_not_repeated() {
    let calls = Counter::default();
    let work = |seen: u32| {
        let addresses = [&["ann"][..], &["bob"], &["bob", "ann"]][seen as usize];
        par(addresses.iter().map(|address| tool("mail", json!(address))))
    };
    let report = contested(with_mail(&calls), 2, work).await;
    assert_eq!((report.outcome, calls.count()), (Outcome::Done(vec![json!(2), json!(1)]), 2));
}

#[tokio::test(start_paused = true)]
async fn an_unrepeatable_call_that_failed_or_was_cancelled_is_not_repeated() {
    for (argument, kind) in
        [("fail", ToolErrorKind::Failed), ("hang", ToolErrorKind::OutcomeUnknown)]
    {
        let calls = Counter::default();
        let work = move |_| attempt(timeout(SECOND, tool("mail", json!(argument))));
        let report = contested(with_mail(&calls), 1, work).await;
        let Outcome::Done(Err(Failure::Tool { error, .. })) = report.outcome else {
            panic!("{:?}", report.outcome);
        };
        assert_eq!((error.kind, calls.count()), (kind, 1));
    }
}

#[tokio::test]
async fn steering_that_a_discarded_attempt_read_is_read_again() {
    let handle = Handle::new();
    handle.steer("hurry");
    let report = contested(interpreter().with_handle(handle), 2, |_| check()).await;
    assert_eq!(report.outcome, Outcome::Done(Some(Steering::Message("hurry".into()))));
    assert!(report.unread.is_empty());
}
