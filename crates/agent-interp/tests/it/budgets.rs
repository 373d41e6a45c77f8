//! A budget is a ceiling.

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, MemoryJournal, Outcome};
use agent_op::*;

use crate::support::{SECOND, parrot};

/// A slow model whose every call costs all that was reserved for it: 10 cents.
fn dime_a_call() -> ScriptedModel {
    let usage = Usage { input_tokens: 10, output_tokens: 1000, ..Usage::default() };
    ScriptedModel::from_fn(move |_| Ok(Response { usage: Some(usage), ..Response::says("ok") }))
        .with_latency(SECOND)
        .with_info(|info| {
            info.price = Some(Price::per_million(Usd::ZERO, Usd::dollars(100)));
            info.max_output_tokens = 1000;
        })
}

fn cents(cents: u64) -> Budget {
    Budget::cost(Usd::cents(cents))
}

#[tokio::test(start_paused = true)]
async fn parallel_calls_cannot_overshoot_a_limit() {
    let model = dime_a_call();
    let eight = limit(cents(50), par((0..8).map(|_| infer("m", "go"))));
    let report = Interpreter::parallel(model.clone()).run(eight, ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(Exhausted::Cost)));
    assert_eq!((model.requests().len(), report.spend.cost), (5, Usd::cents(50)));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_does_not_fit_yet_waits_for_others_to_settle() {
    let model = parrot();
    let twenty = limit(Budget::tokens(10_000), par((0..20).map(|_| infer("m", "go"))));
    let report = Interpreter::parallel(model.clone()).run(twenty, ()).await;
    assert!(matches!(report.outcome, Outcome::Done(Ok(replies)) if replies.len() == 20));
    assert!(model.requests().iter().all(|request| request.max_output_tokens == 4096));
}

#[tokio::test(start_paused = true)]
async fn a_tree_of_sub_programs_draws_on_one_budget_and_ends() {
    fn spawn_two() -> Op<(), ()> {
        infer("m", "go").and_then(|_| limit(cents(1000), par([spawn_two(), spawn_two()]))).map(drop)
    }
    let model = dime_a_call();
    let report = Interpreter::parallel(model.clone()).run(limit(cents(200), spawn_two()), ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(Exhausted::Cost)));
    assert_eq!(model.requests().len(), 20);
}

#[tokio::test(start_paused = true)]
async fn an_exhausted_inner_limit_leaves_the_rest_of_the_outer() {
    let model = dime_a_call();
    let three = || par((0..3).map(|_| infer("m", "go")));
    let program =
        limit(cents(10), three()).and_then(move |first| three().map(move |_| first.err()));
    let report = Interpreter::parallel(model).with_budget(cents(40)).run(program, ()).await;
    assert_eq!(report.outcome, Outcome::Done(Some(Exhausted::Cost)));
    assert_eq!(report.spend.cost, Usd::cents(40));
}

#[tokio::test(start_paused = true)]
async fn a_reply_cut_by_a_lowered_cap_is_exhaustion() {
    let model = ScriptedModel::from_fn(|_| Ok(Response::says("word ".repeat(2000))));
    let interpreter = Interpreter::parallel(model.clone());
    let report = interpreter.run(limit(Budget::tokens(1000), infer("m", "go")), ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(Exhausted::Tokens)));
    assert!((256..1000).contains(&model.requests()[0].max_output_tokens));

    let own_cap = infer("m", Prompt::from("go").with_max_output_tokens(10)).map(|reply| reply.stop);
    let report = interpreter.run(limit(Budget::tokens(1000), own_cap), ()).await;
    assert_eq!(report.outcome, Outcome::Done(Ok(StopReason::MaxTokens)));
}

#[tokio::test(start_paused = true)]
async fn calls_with_no_count_are_charged_their_worst_case() {
    struct Silent(ScriptedModel);
    #[async_trait::async_trait]
    impl Provider for Silent {
        fn describe(&self, model: &Model) -> ModelInfo {
            self.0.describe(model)
        }
        async fn complete(
            &self,
            request: &ModelRequest,
            text: &Sink,
        ) -> Result<Response, ModelError> {
            Ok(Response { usage: None, ..self.0.complete(request, text).await? })
        }
    }
    let broken =
        ScriptedModel::from_fn(|_| Err(ModelError::new(ModelErrorKind::BrokenStream, "eof")))
            .with_info(|info| *info = dime_a_call().describe(&"m".into()));

    for (interpreter, deadline) in [
        (Interpreter::parallel(Silent(dime_a_call())), SECOND * 9),
        (Interpreter::parallel(broken).with_retries(0), SECOND * 9),
        (Interpreter::parallel(dime_a_call()), SECOND / 2),
    ] {
        let spend = interpreter.run(timeout(deadline, infer("m", "go")), ()).await.spend;
        assert_eq!((spend.cost, spend.estimated), (Usd::cents(10), true));
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_with_no_price_is_refused_under_a_cost_limit_alone() {
    let model = parrot().with_info(|info| info.price = None);
    let run = async |budget| {
        Interpreter::parallel(model.clone())
            .run(limit(budget, infer("m", "go").map(drop)), ())
            .await
    };
    assert_eq!(run(cents(100)).await.outcome, Outcome::Failed(Failure::UnknownPrice("m".into())));
    assert!(model.requests().is_empty());
    assert_eq!(run(Budget::tokens(9000)).await.outcome, Outcome::Done(Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_providers_own_cost_beats_the_price() {
    let usage = Usage { input_tokens: 1, cost: Some(Usd::nanos(7)), ..Usage::default() };
    let model = ScriptedModel::new([Response { usage: Some(usage), ..Response::default() }]);
    assert_eq!(
        Interpreter::parallel(model).run(infer("m", "go"), ()).await.spend.cost,
        Usd::nanos(7)
    );
}

#[tokio::test(start_paused = true)]
async fn an_exhausted_run_with_a_long_context_strands_little_of_its_budget() {
    let model =
        ScriptedModel::from_fn(|_| Ok(Response::says("word ".repeat(200)))).with_info(|info| {
            let mut price = Price::per_million(Usd::dollars(5), Usd::dollars(25));
            price.base.cache_write = Usd::cents(625);
            (info.price, info.max_output_tokens) = (Some(price), 32_000);
        });
    let chat: Op<(), ()> = program(|mut cx| async move {
        let mut prompt = Prompt::from("four".repeat(50_000));
        loop {
            let reply = cx.run(infer("m", &prompt)).await;
            prompt = prompt.with(reply).with(Message::user("Go on."));
        }
    });
    let report = Interpreter::parallel(model).with_budget(cents(500)).run(chat, ()).await;
    assert_eq!(report.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Cost)));
    println!("spent {}", report.spend);
    assert!((Usd::cents(425)..=Usd::cents(500)).contains(&report.spend.cost), "{}", report.spend);
}

#[tokio::test(start_paused = true)]
async fn a_raised_budget_continues_the_run_and_pays_for_nothing_twice() {
    let model = dime_a_call();
    let steps = || {
        let steps = (0..300)
            .fold(pure(()), |op, n| op.and_then(move |()| infer("m", n.to_string()).map(drop)));
        on_abort(steps, put(true))
    };
    let mut journal = MemoryJournal::new();
    let interpreter = Interpreter::parallel(model.clone());

    let first = interpreter.clone().with_budget(cents(2910));
    let report = first.run_journaled(steps(), false, &mut journal).await;
    assert_eq!(report.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Cost)));
    assert_eq!((model.requests().len(), report.state), (291, false));

    let unraised = interpreter.run_journaled(steps(), false, &mut journal).await;
    assert_eq!((unraised.outcome, model.requests().len()), (report.outcome, 291));

    let report =
        interpreter.with_budget(cents(3000)).run_journaled(steps(), false, &mut journal).await;
    assert_eq!((report.outcome, report.spend.cost), (Outcome::Done(()), Usd::dollars(30)));
    assert_eq!(model.requests().len(), 300);
}
