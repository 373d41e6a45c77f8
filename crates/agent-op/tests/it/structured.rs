use agent_op::{Failure, Message, Op, OpF, Prompt, Response, Step, StopReason, infer_as};

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Triage {
    urgent: bool,
}

/// Answers with `replies` in turn, and gives the outcome and the prompts that were sent.
fn triage(replies: impl IntoIterator<Item = Response>) -> (Result<Triage, Failure>, Vec<Prompt>) {
    let (mut replies, mut prompts) = (replies.into_iter(), Vec::new());
    let mut op: Op<(), Triage> = infer_as("m", "Is it urgent?");
    loop {
        match op.step() {
            Step::Done(value) => return (Ok(value), prompts),
            Step::Next(OpF::Fail(failure)) => return (Err(failure), prompts),
            Step::Next(OpF::Infer { prompt, next, .. }) => {
                prompts.push(prompt);
                op = next.resume(replies.next().expect("a reply is left"));
            }
            Step::Next(_) => panic!("only `infer` is used"),
        }
    }
}

#[test]
fn the_schema_is_sent_and_a_fenced_reply_is_read() {
    let (result, prompts) = triage([Response::says("```json\n{\"urgent\": true}\n```\n")]);
    assert_eq!(result, Ok(Triage { urgent: true }));
    assert_eq!(prompts[0].output_schema().unwrap().schema["required"][0], "urgent");
}

#[test]
fn a_wrong_reply_goes_back_with_its_error() {
    let (result, prompts) = triage(["{}", r#"{"urgent":false}"#].map(Response::says));
    assert_eq!(result, Ok(Triage { urgent: false }));
    let Some(Message::User { text, .. }) = prompts[1].last() else { panic!("no repair request") };
    assert!(text.contains("missing field `urgent`"), "{text}");
}

#[test]
fn repairs_are_bounded() {
    let (result, prompts) = triage(std::iter::repeat(Response::says("Very.")));
    assert!(matches!(result, Err(Failure::InvalidOutput(_))));
    assert_eq!(prompts.len(), 3);
}

#[test]
fn a_refusal_is_not_repaired() {
    let (result, _) = triage([Response { stop: StopReason::Refusal, ..Response::says("No.") }]);
    assert_eq!(result.unwrap_err().to_string(), "the model refused to answer. No.");
}
