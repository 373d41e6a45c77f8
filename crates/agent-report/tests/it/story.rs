//! Traces to show.

use std::sync::Arc;
use std::time::Duration;

use agent_op::{
    Branch, CallId, CheckReport, Entry, Event, Failure, Pause, Response, Spend, Steering,
    ToolError, Trace, Usd,
};
use serde_json::{Value, json};

pub(crate) const DIFF: &str = "\
diff --git a/sum.sh b/sum.sh
index 1..2 100644
--- a/sum.sh
+++ b/sum.sh
@@ -1,3 +1,2 @@
 #!/bin/sh
--- subtracts
-echo $(($1 - $2))
+echo $(($1 + $2))
";

/// Writes a trace with an event every half second.
#[derive(Default)]
pub(crate) struct Story {
    pub(crate) trace: Trace,
    pub(crate) branch: Branch,
    calls: u64,
}

impl Story {
    pub(crate) fn event(&mut self, event: Event) -> &mut Self {
        let at = Duration::from_millis(500) * self.trace.len() as u32;
        self.trace.push(Entry { at, branch: self.branch.clone(), event });
        self
    }

    pub(crate) fn call(&mut self) -> CallId {
        self.calls += 1;
        CallId(self.calls)
    }

    pub(crate) fn model(&mut self, model: &str, text: &str) -> &mut Self {
        let call = self.call();
        let (cost, response) = (Usd::cents(2), Response::says(text));
        let spend = Spend { cost, input_tokens: 1500, output_tokens: 40, estimated: false };
        self.event(Event::ModelStarted { call, model: model.into(), max_output_tokens: 100 })
            .event(Event::ModelFinished { call, response, spend })
    }

    pub(crate) fn start_tool(&mut self, name: &str, args: Value) -> CallId {
        let call = self.call();
        self.event(Event::ToolStarted {
            call,
            name: name.into(),
            args: args.to_string().into(),
            asked_as: None,
        });
        call
    }

    pub(crate) fn tool(&mut self, name: &str, args: Value, gave: Result<&str, &str>) -> &mut Self {
        let call = self.start_tool(name, args);
        let result = gave.map(|text| Arc::new(text.into())).map_err(ToolError::failed);
        self.event(Event::ToolFinished { call, result })
    }

    pub(crate) fn check(&mut self, name: &str, passed: bool, output: &str) -> &mut Self {
        self.event(Event::Check(CheckReport { name: name.into(), passed, output: output.into() }))
    }
}

/// A run with parallel calls, an approval, a failed check and an interruption.
pub(crate) fn eventful() -> Trace {
    let mut story = Story::default();
    let lines: String = (1..=20).map(|n| format!("line {n}\n")).collect();
    story.event(Event::Phase("work".into())).event(Event::Said("Fix the sum.".into()));
    story.model("scripted", "");
    story.branch = Branch::default().child(0);
    story.tool("read_file", json!({ "path": "sum.sh", "limit": 20 }), Ok(&lines));
    story.branch = Branch::default().child(1);
    story.tool("count", json!({ "of": "words" }), Err("no such file"));
    story.branch = Branch::default();
    let call = story.call();
    story.event(Event::Asked { call, question: "Run it?".into() });
    story.event(Event::Answered { call, approved: true });
    let call = story.start_tool("shell", json!({ "command": "make\nmake test" }));
    story.event(Event::Suspended(Pause::Interrupted));
    story.event(Event::Cancelled { call, spend: Spend::default(), output: "compiling".into() });
    story.model("scripted", "It subtracted.\nNow it adds.").event(Event::Phase("verify".into()));
    story.check("./test.sh", false, "expected 5").check("./test.sh", true, "");
    story.start_tool("list_files", json!({}));
    story.trace
}

/// A run that has `text` in every place that holds text.
pub(crate) fn saying(text: &str) -> Trace {
    let mut story = Story::default();
    let call = story.call();
    story
        .event(Event::Phase(text.into()))
        .event(Event::Said(text.into()))
        .model(text, text)
        .tool(text, json!({ "command": text, text: text }), Ok(text))
        .tool(text, json!([text]), Err(text))
        .check(text, false, text)
        .event(Event::Asked { call, question: text.into() })
        .event(Event::Cancelled { call, spend: Spend::default(), output: text.into() })
        .event(Event::Steered(Steering::Message(text.into())))
        .event(Event::Checkpoint(text.into()))
        .event(Event::CleanupFailed(Failure::from(text)))
        .event(Event::Note(text.into()))
        .event(Event::Custom { name: text.into(), data: text.into() });
    story.trace
}
