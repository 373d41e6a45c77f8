//! Asks a second model only if the first is slow, and takes whichever answers first. The models are
//! scripted.

use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Report, RunError};
use agent_op::{
    Model, ModelError, ModelInfo, ModelRequest, Op, Prompt, Provider, Response, Sink, infer, race,
    sleep,
};

const PATIENCE: Duration = Duration::from_millis(200);

/// The loser is cancelled. A backup that was still asleep costs nothing; a call that had gone out
/// is charged its worst case, so give the prompt a cap.
fn hedged(prompt: Prompt) -> Op<(), Response> {
    let primary = infer("primary", &prompt);
    race([primary, sleep(PATIENCE).and_then(|()| infer("backup", prompt))])
}

/// Two scripted servers. For real ones, use `agent_llm::Client::from_env()`.
struct Servers {
    primary: ScriptedModel,
    backup: ScriptedModel,
}

impl Servers {
    fn of(&self, model: &Model) -> &ScriptedModel {
        if model.as_str() == "primary" { &self.primary } else { &self.backup }
    }
}

#[async_trait::async_trait]
impl Provider for Servers {
    fn describe(&self, model: &Model) -> ModelInfo {
        self.of(model).describe(model)
    }

    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError> {
        self.of(&request.model).complete(request, text).await
    }
}

async fn run(primary_takes: Duration) -> Report<String> {
    let servers = Servers {
        primary: ScriptedModel::new([Response::says("Bowline.")]).with_latency(primary_takes),
        backup: ScriptedModel::new([Response::says("Prusik.")]),
    };
    let program = hedged(Prompt::from("Name a knot.").with_max_output_tokens(100));
    Interpreter::parallel(servers).run(program.map(|reply| reply.text()), ()).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), RunError> {
    for primary_takes in [Duration::from_millis(20), Duration::from_secs(30)] {
        let report = run(primary_takes).await;
        println!("With a scripted primary that takes {primary_takes:?}:\n{}", report.trace);
        println!("Answer: {} Spent {}\n", report.outcome.into_result()?, report.spend);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_backup_is_asked_only_when_the_primary_is_slow() {
    let (quick, slow) = (run(PATIENCE / 2).await, run(PATIENCE * 2).await);
    assert!(!quick.trace.to_string().contains("backup"));
    assert_eq!(quick.outcome.into_result().unwrap(), "Bowline.");
    assert_eq!(slow.outcome.into_result().unwrap(), "Prusik.");
}
