//! A harness that isn't Coder, through the public API alone: it publishes a slogan of three words.

use std::sync::Arc;

use agent_harness::{
    Assignment, Delivery, Harness, Job, PhaseError, Status, Verdict, Verified, run_harness,
};
use agent_interp::Interpreter;
use agent_interp::testing::{ScriptedModel, calls};
use agent_op::{Response, Toolbox, typed_tool};
use parking_lot::Mutex;

#[derive(Clone, Default)]
struct Slogan {
    draft: Arc<Mutex<String>>,
    published: Arc<Mutex<String>>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Draft {
    text: String,
}

#[async_trait::async_trait]
impl Harness for Slogan {
    /// The slogan that is to be replaced.
    type Context = String;

    fn name(&self) -> &str {
        "slogan"
    }

    async fn init(&self, _: &Assignment) -> Result<String, PhaseError> {
        Ok(self.published.lock().clone())
    }

    fn system_prompt(&self, old: &String) -> String {
        format!("Draft a slogan to replace {old:?}.")
    }

    fn tools(&self, _: &String) -> Toolbox {
        let draft = Arc::clone(&self.draft);
        Toolbox::new().with(typed_tool("draft", "Save a draft.", move |Draft { text }| {
            *draft.lock() = text;
            async { Ok("saved") }
        }))
    }

    async fn verify(&self, _: &String, _: &Assignment) -> Result<Verdict, PhaseError> {
        Ok(match self.draft.lock().split_whitespace().count() {
            3 => Verdict::pass(),
            words => Verdict::fail(format!("It must have 3 words, not {words}.")),
        })
    }

    async fn commit(
        &self,
        _: &String,
        _: &Verified,
        _: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        self.published.lock().clone_from(&self.draft.lock());
        Ok(Delivery::default())
    }

    async fn rollback(&self, _: &String, _: &Assignment) -> Result<(), PhaseError> {
        self.draft.lock().clear();
        Ok(())
    }
}

#[tokio::test]
async fn a_slogan_is_published_once_it_is_short_enough() {
    let draft = |text| {
        [calls([("draft", serde_json::json!({ "text": text }))]), Response::says("Drafted.")]
    };
    let model =
        ScriptedModel::new([draft("We will always hold you"), draft("We hold you")].concat());
    let (slogan, job) = (Slogan::default(), Job::new("run", "scripted", "Write a slogan."));

    let report = run_harness(&Interpreter::parallel(model), slogan.clone(), job).await;

    insta::assert_snapshot!(report.trace);
    let result = report.outcome.into_result().unwrap();
    assert_eq!((result.status(), result.retries), (Status::Committed, 1));
    assert_eq!(*slogan.published.lock(), "We hold you");
}
