//! An interpreter written by hand. It prints what a program would do, and does none of it: the
//! model's replies and the tools' results are scripted placeholders.

use std::sync::Arc;

use agent_op::{
    Budget, Failure, Op, OpF, Response, Step, Usd, ask, infer, limit, par, program, tool,
};
use serde_json::json;

fn release() -> Op<(), ()> {
    program(|mut cx| async move {
        let log = cx.run(tool("git_log", json!({ "since": "v1.0" }))).await;
        let drafts = ["users", "developers"]
            .map(|readers| infer("openai:gpt-5", format!("Write notes for {readers}: {log}")));
        let Ok(notes) = cx.run(limit(Budget::cost(Usd::cents(50)), par(drafts))).await else {
            return;
        };
        if cx.run(ask("Publish the notes?")).await {
            let notes: Vec<_> = notes.iter().map(Response::text).collect();
            cx.run(tool("publish", json!({ "notes": notes }))).await;
        }
    })
}

/// Adds a line to `plan` for each operation. An interpreter need only know those that it will meet.
fn dry_run<A: Send + 'static>(
    mut program: Op<(), A>,
    depth: usize,
    plan: &mut Vec<String>,
) -> Result<A, Failure> {
    loop {
        let mut say = |line: String| plan.push("  ".repeat(depth) + &line);
        let operation = match program.step() {
            Step::Done(value) => return Ok(value),
            Step::Next(operation) => operation,
        };
        program = match operation {
            OpF::Infer { model, prompt, next } => {
                say(format!("send {model} at most {} tokens", prompt.token_bound()));
                next.resume(Response::says("<reply>"))
            }
            OpF::Tool { request, next } => {
                say(format!("call {request:?}"));
                next.resume(Arc::new(json!("<result>")))
            }
            OpF::Ask { question, next } => {
                say(format!("ask {question:?}, and suppose a yes"));
                next.resume(true)
            }
            OpF::Par { branches, next } => {
                say("at once:".to_owned());
                let results = branches.into_iter().map(|branch| dry_run(branch, depth + 1, plan));
                next.resume(results.collect::<Result<_, _>>()?)
            }
            OpF::Limit { budget, body, next } => {
                say(budget.cost.map_or("within a limit:".into(), |cost| format!("within {cost}:")));
                next.resume(Ok(dry_run(*body, depth + 1, plan)?))
            }
            OpF::Fail(failure) => return Err(failure),
            _ => return Err("this dry run doesn't know the program's next operation".into()),
        };
    }
}

fn main() -> Result<(), Failure> {
    let mut plan = Vec::new();
    dry_run(release(), 0, &mut plan)?;
    println!("A dry run, with scripted replies:\n{}", plan.join("\n"));
    Ok(())
}

#[test]
fn the_plan_has_every_step_in_its_place() {
    let mut plan = Vec::new();
    assert_eq!(dry_run(release(), 0, &mut plan), Ok(()));
    let starts = [
        "call git_log",
        "within $0.50",
        "  at once",
        "    send",
        "    send",
        "ask",
        "call publish",
    ];
    assert_eq!(plan.len(), starts.len());
    assert!(plan.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{plan:#?}");
}
