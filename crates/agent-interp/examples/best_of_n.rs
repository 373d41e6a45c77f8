//! Three models draft at once, and a judge picks the best. The models are scripted.

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Report, RunError};
use agent_op::{Budget, Op, Response, Usd, fail, infer, infer_as, par, program};

const WRITERS: [&str; 3] = ["terse", "clear", "florid"];

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Verdict {
    /// The number of the best draft.
    best: usize,
}

fn best_draft(task: &'static str) -> Op<(), String> {
    program(move |mut cx| async move {
        let drafts = cx.run(par(WRITERS.map(|writer| infer(writer, task)))).await;
        let mut question = format!("Which draft does this best? {task}");
        for (number, draft) in drafts.iter().enumerate() {
            question += &format!("\nDraft {number}: {}", draft.content);
        }
        let Verdict { best } = cx.run(infer_as("judge", question)).await;
        match drafts.get(best) {
            Some(draft) => draft.text(),
            None => cx.run(fail(format!("the judge chose draft {best}, which isn't one"))).await,
        }
    })
}

async fn run() -> Report<String> {
    // For real models, use `agent_llm::Client::from_env()` and names such as "openai:gpt-5".
    let models = ScriptedModel::from_fn(|request| {
        Ok(Response::says(match request.model.as_str() {
            "terse" => "Rope stuff.",
            "clear" => "To belay is to manage the rope so that a climber's fall is short.",
            "florid" => "O slender thread, by which all daring hangs!",
            _ => r#"{"best": 1}"#,
        }))
    });
    let interpreter = Interpreter::parallel(models).with_budget(Budget::cost(Usd::cents(10)));
    interpreter.run(best_draft("Define belaying in one sentence."), ()).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), RunError> {
    let report = run().await;
    println!("With scripted models:\n{}Spent {}", report.trace, report.spend);
    println!("Best: {}", report.outcome.into_result()?);
    Ok(())
}

#[tokio::test]
async fn the_judges_choice_is_the_result() {
    assert!(run().await.outcome.into_result().unwrap().starts_with("To belay"));
}
