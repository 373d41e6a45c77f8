//! What each phase of a recipe does.

use std::fs;
use std::path::PathBuf;

use agent_op::{CheckReport, ToolError, ToolErrorKind, Toolbox};
use agent_tools::{Command, Place};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::approval::{self, Evidence};
use super::command::{Call, LONGEST_VARIABLE, failure};
use super::scratch::Scratch;
use super::{CONTEXT, RecipeContext, RecipeHarness};
use crate::{
    Assignment, Before, Delivered, Delivery, Harness, PhaseError, Ruling, Verdict, Verified,
};

#[async_trait]
impl Harness for RecipeHarness {
    type Context = RecipeContext;

    fn name(&self) -> &str {
        &self.recipe.name
    }

    async fn init(&self, assignment: &Assignment) -> Result<RecipeContext, PhaseError> {
        let scratch = Scratch::of(&self.home, &assignment.run, assignment.attempt)?;
        scratch.off_thread(Scratch::create).await?;
        let unconfined = self.bounds.needs_approval();
        let mut context = RecipeContext { scratch, text: String::new(), unconfined };
        context.text = self.run_init(&context, assignment).await?;
        let problem = match context.scratch.off_thread(Scratch::save).await {
            _ if context.text.len() > LONGEST_VARIABLE => format!(
                "it printed more than {LONGEST_VARIABLE} bytes. \
                 Put long material in $BELAY_WORK, where the agent can read it"
            ),
            Ok(Ok(_)) => return Ok(context),
            Ok(Err(complaint)) => format!(
                "it left more than plain files in $BELAY_WORK (`cp -L` follows links):\n{complaint}"
            ),
            Err(error) => error.to_string(),
        };
        Err(self.abandon(&context, assignment, problem.into()).await)
    }

    fn tools(&self, context: &RecipeContext) -> Toolbox {
        let (root, temp) = (context.scratch.work(), Some(context.scratch.temp()));
        let all = Place { root, temp, writable: true, ..self.bounds.clone() }.tools();
        self.recipe.tools.iter().filter_map(|name| all.get(name).cloned()).collect()
    }

    fn system_prompt(&self, context: &RecipeContext) -> String {
        self.recipe.system_prompt.replace(CONTEXT, &context.text)
    }

    fn max_retries(&self) -> u32 {
        self.recipe.retries
    }

    async fn verify(
        &self,
        context: &RecipeContext,
        assignment: &Assignment,
    ) -> Result<Verdict, PhaseError> {
        let digest = match context.scratch.off_thread(Scratch::save).await? {
            Ok(digest) => digest,
            Err(complaint) => {
                let feedback = "The work may hold only plain files and folders. Fix these:";
                return Ok(Verdict::fail(format!("{feedback}\n{complaint}")));
            }
        };
        let call = self.call(context, assignment, context.scratch.saved(&digest));
        let mut checks = Vec::new();
        for step in &self.recipe.verify {
            assignment.progress.write(&format!("check: {}\n", step.name));
            let output = call.run(step, &call.work, |command| command).await?;
            let (name, passed) = (step.name.clone(), output.success());
            let ruling = Ruling::Fail(format!("The check {}", failure(step, &output)));
            checks.push(CheckReport { name, passed, output: output.text });
            if !passed {
                return Ok(Verdict { checks, ..ruling.into() });
            }
        }
        let is_shown = self.recipe.approval || context.unconfined;
        let evidence =
            context.scratch.off_thread(move |scratch| Evidence::of(scratch, digest, is_shown));
        Ok(Verdict { checks, evidence: serde_json::to_value(evidence.await?)?, ..Verdict::pass() })
    }

    fn approval(&self, before: Before<'_, RecipeContext>) -> Option<String> {
        approval::question(&self.recipe, before)
    }

    async fn commit(
        &self,
        context: &RecipeContext,
        work: &Verified,
        assignment: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        let evidence = Evidence::deserialize(&work.evidence)?;
        if evidence.is_skipped_by(&self.recipe) {
            context.scratch.off_thread(Scratch::tidy).await;
            return Ok(Delivery { status: Delivered::NoChange, ..Delivery::default() });
        }
        let saved = context.scratch.off_thread(move |scratch| {
            let saved = scratch.intact(&evidence.digest)?;
            scratch.begin_commit(&evidence.digest).map(|()| saved.root)
        });
        let call = Call { summary: &work.summary, ..self.call(context, assignment, saved.await?) };
        let step = &self.recipe.commit;
        let shown = |command: Command| command.progress(assignment.progress.clone());
        let ran = call.run(step, &self.recipe.directory, shown).await;
        let output = ran.inspect_err(|_| context.scratch.fail_commit())?;
        let (kind, doubt) = match output.code {
            Some(0) => {
                context.scratch.settle();
                context.scratch.off_thread(Scratch::tidy).await;
                let note = format!("{}\n{}", output.text.trim(), context.scratch.kept());
                let (changes, note) = (evidence.changes, note.trim().to_owned());
                return Ok(Delivery { changes, note, ..Delivery::default() });
            }
            // A command that was killed had no chance to finish or to undo what it had begun.
            None | Some(129..=192) => (ToolErrorKind::OutcomeUnknown, "its outcome is unknown: "),
            Some(_) => {
                context.scratch.fail_commit();
                (ToolErrorKind::Failed, "")
            }
        };
        Err(ToolError::new(kind, [doubt, &failure(step, &output)].concat()).into())
    }

    async fn rollback(
        &self,
        context: &RecipeContext,
        assignment: &Assignment,
    ) -> Result<(), PhaseError> {
        let scratch = &context.scratch;
        if let Some(step) = &self.recipe.rollback {
            // This command has no sandbox, so it is never given work that wasn't verified.
            let committing = scratch.committing();
            let work = scratch.saved(committing.as_deref().unwrap_or("nothing"));
            fs::create_dir_all(&work)?;
            let commit = match committing {
                None => "not_started",
                Some(_) if scratch.commit_failed() => "failed",
                Some(_) => "unknown",
            };
            let tell = |command: Command| {
                command.env("BELAY_COMMIT", commit).progress(assignment.progress.clone())
            };
            let call = self.call(context, assignment, work);
            let output = call.run(step, &self.recipe.directory, tell).await?;
            if !output.success() {
                return Err(format!("{}\n{}", failure(step, &output), scratch.kept())
                    .trim()
                    .into());
            }
            scratch.settle();
        }
        scratch
            .off_thread(|scratch| {
                // A run that is cancelled in the middle of its work has not saved it yet.
                let _ = scratch.committing().is_none().then(|| scratch.save());
                scratch.tidy();
            })
            .await;
        Ok(())
    }

    async fn snapshot(&self, context: &RecipeContext, _: &Assignment) -> Result<Value, PhaseError> {
        Ok(context.scratch.off_thread(Scratch::save).await?.ok().into())
    }

    /// Init runs again: the parent's backup is out of date if the parent has committed, and
    /// whatever else its init made is the parent's to undo.
    async fn fork(
        &self,
        parent: &RecipeContext,
        snapshot: &Value,
        assignment: &Assignment,
    ) -> Result<RecipeContext, PhaseError> {
        let unsaved = "the work held more than plain files there, and was not saved";
        let (digest, parent) =
            (snapshot.as_str().ok_or(unsaved)?.to_owned(), parent.scratch.clone());
        let context = self.init(assignment).await?;
        match context.scratch.off_thread(move |own| own.carry_over(&parent, &digest)).await {
            Ok(()) => Ok(context),
            Err(error) => Err(self.abandon(&context, assignment, error.into()).await),
        }
    }
}

impl RecipeHarness {
    fn call<'a>(
        &'a self,
        context: &'a RecipeContext,
        assignment: &'a Assignment,
        work: PathBuf,
    ) -> Call<'a> {
        Call { recipe: &self.recipe, bounds: &self.bounds, context, assignment, work, summary: "" }
    }

    /// Runs the init command, and gives what it printed.
    async fn run_init(
        &self,
        context: &RecipeContext,
        assignment: &Assignment,
    ) -> Result<String, PhaseError> {
        let Some(step) = &self.recipe.init else { return Ok(String::new()) };
        // The limit leaves room to tell output that was cut from output that fits.
        let whole = |command: Command| command.separate_stdout().limit(2 * LONGEST_VARIABLE);
        let call = self.call(context, assignment, context.scratch.work());
        let mut output = call.run(step, &self.recipe.directory, whole).await?;
        if !output.success() {
            output.text.insert_str(0, &output.stdout);
            return Err(failure(step, &output).into());
        }
        assignment.progress.write(&output.text);
        Ok(output.stdout.trim_end().to_owned())
    }

    /// Undoes an init whose context is of no use, which the lifecycle never hears of.
    async fn abandon(
        &self,
        context: &RecipeContext,
        assignment: &Assignment,
        why: PhaseError,
    ) -> PhaseError {
        match self.rollback(context, assignment).await {
            Ok(()) => why,
            Err(error) => format!("{why}\nRollback failed too: {error}").into(),
        }
    }
}
