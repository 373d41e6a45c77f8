//! Tries a cheap model, and a dear one only if the answer fails a check, inside one budget. The
//! models are scripted.

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Report, RunError};
use agent_op::{
    Budget, Exhausted, Message, Op, Prompt, Response, Usage, Usd, fail, infer, limit, program,
};

const NUMBER: u64 = 8051;

/// The dear model sees the failed try, and gets what the cheap one left of the budget.
fn find_factor(budget: Budget) -> Op<(), Result<u64, Exhausted>> {
    let escalate = program(|mut cx| async move {
        let mut prompt = Prompt::from(format!("Give a prime factor of {NUMBER}, in digits alone."));
        for model in ["cheap", "dear"] {
            let reply = cx.run(infer(model, &prompt)).await;
            match reply.content.trim().parse() {
                Ok(factor @ 2..NUMBER) if NUMBER.is_multiple_of(factor) => return factor,
                _ => prompt = prompt.with(reply).with(Message::user("That is not a factor.")),
            }
        }
        cx.run(fail("no model found a factor")).await
    });
    limit(budget, escalate)
}

async fn run(ceiling: Usd) -> Report<Result<u64, Exhausted>> {
    // For real models, use `agent_llm::Client::from_env()` and names such as "openai:gpt-5".
    // The script has one price, and its dear model is dear because it reasons at length.
    let models = ScriptedModel::from_fn(|request| {
        let (answer, output_tokens) =
            if request.model.as_str() == "cheap" { ("89", 100) } else { ("83", 4000) };
        let usage = Usage { input_tokens: 40, output_tokens, ..Usage::default() };
        Ok(Response { usage: Some(usage), ..Response::says(answer) })
    });
    Interpreter::parallel(models).run(find_factor(Budget::cost(ceiling)), ()).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), RunError> {
    for ceiling in [Usd::cents(5), Usd::cents(1)] {
        let report = run(ceiling).await;
        println!("With scripted models and {ceiling}:\n{}Spent {}", report.trace, report.spend);
        match report.outcome.into_result()? {
            Ok(factor) => println!("Factor: {factor}\n"),
            Err(exhausted) => println!("No answer: {exhausted}\n"),
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_dear_model_answers_only_if_the_budget_lets_it() {
    for (cents, expected) in [(5, Ok(83)), (1, Err(Exhausted::Cost))] {
        let report = run(Usd::cents(cents)).await;
        assert!(report.spend.cost <= Usd::cents(cents));
        assert_eq!(report.outcome.into_result(), Ok(expected));
    }
}
