use std::pin::pin;
use std::task::{Context, Poll, Waker};

use agent_op::{Sink, Tool, ToolError, ToolErrorKind, Toolbox, typed_tool};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Halve {
    /// An even number.
    n: u32,
}

fn halve() -> impl Tool {
    typed_tool("halve", "Halve a number.", async |Halve { n }| match n % 2 {
        0 => Ok(n / 2),
        _ => Err(ToolError::failed("odd")),
    })
}

fn call(args: Value) -> Result<Value, ToolError> {
    let (tool, sink) = (halve(), Sink::default());
    let polled = pin!(tool.call(&args, &sink)).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(result) = polled else { panic!("the tool never waits") };
    result
}

#[test]
fn the_schema_comes_from_the_argument_type() {
    let schema = halve().spec().parameters.clone();
    assert_eq!((&schema["type"], &schema["required"]), (&json!("object"), &json!(["n"])));
    assert_eq!(schema["properties"]["n"]["description"], "An even number.");
}

#[test]
fn arguments_are_checked_and_results_serialized() {
    assert_eq!(call(json!({ "n": 4 })), Ok(json!(2)));
    assert_eq!(call(json!({ "n": 3 })), Err(ToolError::failed("odd")));
    assert_eq!(call(json!({ "m": 3 })).unwrap_err().kind, ToolErrorKind::InvalidArguments);
}

#[test]
fn a_toolbox_has_one_tool_of_a_name() {
    let tools = Toolbox::new().with(halve()).with(halve());
    assert_eq!(tools.names().collect::<Vec<_>>(), ["halve"]);
}
