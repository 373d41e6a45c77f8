//! An agent loop in which each turn is a call with 1 KB of random text, and the same as its
//! result.

use agent_interp::Interpreter;
use agent_interp::testing::{ScriptedModel, calls};
use agent_op::{
    Effect, Op, Prompt, ToolRequest, ToolResult, Toolbox, call_tool, infer, program, typed_tool,
};
use serde_json::{Value, json};

fn random_text(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..1024).map(|_| random.char(' '..='~')).collect()
}

pub(crate) fn interpreter() -> Interpreter {
    let model = ScriptedModel::from_fn(|request| {
        Ok(calls([("echo", json!({ "text": random_text(request.prompt.len() as u64) }))]))
    });
    let echo = typed_tool("echo", "", async |args: Value| Ok(args["text"].clone()));
    Interpreter::parallel(model).with_tools(Toolbox::new().with(echo.with_policy(Effect::ReadOnly)))
}

pub(crate) fn turns(turns: usize) -> Op<(), ()> {
    program(move |mut cx| async move {
        let mut prompt = Prompt::from("Echo.");
        for _ in 0..turns {
            let reply = cx.run(infer("scripted", &prompt)).await;
            let call = reply.tool_calls[0].clone();
            let args = serde_json::from_str(&call.arguments).expect("the script writes JSON");
            let asked_as = Some(call.clone());
            let request = ToolRequest { asked_as, ..ToolRequest::new(call.name, args) };
            let content = cx.run(call_tool(request)).await;
            prompt.push(reply);
            prompt.push(ToolResult { call_id: call.id, content, is_error: false });
        }
    })
}
