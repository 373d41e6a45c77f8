//! Resuming, replaying and forking, case by case.

use std::time::SystemTime;

use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{
    Halt, Handle, History, Interpreter, Journal, JournalError, MemoryJournal, Outcome, Record,
    replay,
};
use agent_op::*;
use serde_json::json;

use crate::support::{SECOND, Worker, work};

async fn record<A: Send + 'static>(program: Op<(), A>) -> Vec<Record> {
    let mut journal = MemoryJournal::new();
    let _ = Worker::new().interpreter().run_journaled(program, (), &mut journal).await;
    journal.records()
}

#[tokio::test(start_paused = true)]
async fn a_changed_program_is_a_divergence_and_gets_no_reply() {
    let program = |second: &str| par([work("a", 1), work(second, 1)]);
    let records = record(program("b")).await;

    let divergence = replay(program("changed"), (), records.clone()).unwrap_err();
    assert_eq!((divergence.record, divergence.branch.as_deref()), (1, Some("1")));
    assert!(
        divergence.expected.starts_with("#2 tool work") && divergence.got != divergence.expected
    );

    let (worker, mut journal) = (Worker::new(), MemoryJournal::from(records.clone()));
    let report = worker.interpreter().run_journaled(program("changed"), (), &mut journal).await;
    assert_eq!(report.outcome, Outcome::Halted(Halt::Diverged(divergence)));
    assert_eq!((worker.log().len(), journal.records()), (0, records));
}

#[tokio::test(start_paused = true)]
async fn other_prompts_models_questions_and_lengths_diverge_too() {
    let program = |model: &str, prompt: &str, question: &'static str| {
        infer(model, prompt).and_then(move |_| ask(question)).map(drop)
    };
    let records = record(program("m", "go", "Sure?")).await;
    assert!(replay(program("m", "go", "Sure?"), (), records.clone()).is_ok());
    for changed in [
        program("other", "go", "Sure?"),
        program("m", "stop", "Sure?"),
        program("m", "go", "Delete everything?"),
        infer("m", "go").map(drop),
    ] {
        assert!(replay(changed, (), records.clone()).is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_pinned_prompt_can_be_reworded() {
    let program =
        |words: &str| pinned("words", words.to_owned()).and_then(|words| infer("m", words));
    let replayed = replay(program("new"), (), record(program("old")).await).unwrap();
    assert_eq!(replayed.outcome.into_result().unwrap().text(), "old");
}

#[tokio::test(start_paused = true)]
async fn a_fork_goes_its_own_way_from_a_checkpoint() {
    let program = |last: &'static str| {
        work("shared", 1).and_then(|_| checkpoint("here")).and_then(move |()| work(last, 1))
    };
    let records = record(program("parent")).await;
    let (name, prefix) = History(&records).checkpoints().next().unwrap();

    let (worker, mut journal) = (Worker::new(), MemoryJournal::from(prefix.to_vec()));
    let report = worker.interpreter().run_journaled(program("child"), (), &mut journal).await;
    assert_eq!((name, report.outcome), ("here", Outcome::Done("child".into())));
    assert_eq!(worker.log(), ["start child", "finish child"]);
    assert_eq!(History(&journal.records()).results_of("work"), ["shared", "child"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_that_the_journal_could_not_record() {
    /// Has room for this many records, and notes which had to be durable.
    struct Small(usize, Vec<bool>);
    #[async_trait::async_trait]
    impl Journal for Small {
        async fn load(&mut self) -> Result<Vec<Record>, JournalError> {
            Ok(Vec::new())
        }
        async fn append(&mut self, _: &Record, durable: bool) -> Result<(), JournalError> {
            self.1.push(durable);
            if self.1.len() > self.0 { Err(JournalError("full".into())) } else { Ok(()) }
        }
    }

    let (worker, mut journal) = (Worker::new(), Small(2, Vec::new()));
    let program = on_abort(work("a", 1).and_then(|_| work("b", 1)), work("cleanup", 1).map(drop));
    let report = worker.interpreter().run_journaled(program, (), &mut journal).await;
    assert_eq!(report.outcome, Outcome::Halted(JournalError("full".into()).into()));
    assert_eq!(worker.log(), ["start a", "finish a"]);
    assert_eq!(journal.1, [false, true, true]);

    let program = par([infer("m", "go").map(drop), work("c", 0).map(drop)]);
    let report = worker.interpreter().run_journaled(program, (), &mut Small(3, Vec::new())).await;
    assert!(report.spend.estimated && report.spend.cost > Usd::ZERO, "the open call is charged");
}

#[tokio::test(start_paused = true)]
async fn a_program_that_goes_on_past_the_recorded_end_diverges() {
    let records = record(infer("m", "go")).await;
    for more in [infer("other", "judge").map(drop), sleep(SECOND)] {
        let longer = infer("m", "go").and_then(|_| more);
        assert_eq!(replay(longer, (), records.clone()).unwrap_err().expected, "the run's end");
    }
}

#[tokio::test]
async fn a_history_has_each_calls_own_arguments_when_ids_repeat() {
    let model =
        ScriptedModel::new(["outer", "inner"].map(|job| calls([("work", json!([job, 0]))])));
    let program = program(|mut cx| async move {
        let replies = [cx.run(infer("m", "one")).await, cx.run(infer("m", "two")).await];
        let [outer, inner] = replies.map(|reply| reply.tool_calls[0].clone());
        assert_eq!(outer.id, inner.id);
        let request = ToolRequest::new("work", json!(["outer", 0]));
        cx.run(call_tool(ToolRequest { asked_as: Some(outer), ..request })).await
    });
    let interpreter = Interpreter::parallel(model).with_tools(Toolbox::new().with(Worker::new()));
    let mut journal = MemoryJournal::new();
    let report = interpreter.run_journaled(program, (), &mut journal).await;
    assert!(matches!(report.outcome, Outcome::Done(_)));
    assert_eq!(History(&journal.records()).trace(), report.trace);
}

#[tokio::test]
async fn the_date_after_an_answer_is_that_of_the_resume() {
    let (handle, mut journal) = (Handle::new(), MemoryJournal::new());
    let interpreter = Worker::new().interpreter().with_handle(handle.clone());
    let program = || ask("Go on?").and_then(|_| now());
    let _ = interpreter.run_journaled(program(), (), &mut journal).await;
    handle.answer(CallId(1), true);
    let resumed = SystemTime::now();
    let report = interpreter.run_journaled(program(), (), &mut journal).await;
    assert!(report.outcome.into_result().unwrap() >= resumed);
}
