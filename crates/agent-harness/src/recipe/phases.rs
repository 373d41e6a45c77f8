//! A recipe as a [`Harness`].

use std::path::{Path, PathBuf};
use std::{fs, io};

use agent_op::{CheckReport, ToolError, ToolErrorKind, Toolbox};
use agent_tools::{Command, Place};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::command::{Call, LONGEST_VARIABLE, failure};
use super::scratch::Scratch;
use super::tree::{self, Tree};
use super::{CONTEXT, Recipe, changes};
use crate::{
    Assignment, Before, Delivered, Delivery, Harness, PhaseError, Ruling, Verdict, Verified,
};

/// How much of the diff an approval shows. The whole question then fits in a chat message.
const PREVIEW: usize = 2_500;

/// Runs a [`Recipe`].
#[derive(Clone, Debug)]
pub struct RecipeHarness {
    recipe: Recipe,
    home: PathBuf,
    bounds: Place,
}

/// What a recipe's init found out, and where it keeps its files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecipeContext {
    pub(super) scratch: Scratch,
    /// What init printed.
    pub(super) text: String,
    /// Whether this machine has no sandbox, so that a person is asked before what needs one.
    pub(super) unconfined: bool,
}

/// What verify looked at.
#[derive(Default, Serialize, Deserialize)]
struct Evidence {
    digest: String,
    unchanged: bool,
    changes: String,
    preview: String,
}

impl RecipeContext {
    /// The folder that the agent works in.
    pub fn work(&self) -> PathBuf {
        self.scratch.work()
    }

    /// What init printed.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl RecipeHarness {
    /// A harness that keeps each run's files in `home/RUN`. It touches no file yet.
    ///
    /// `bounds` is what the agent's tools and the sandboxed commands may reach beyond their own
    /// folders. Its root is ignored, and [`Place::new`] allows nothing.
    pub fn new(recipe: Recipe, home: impl Into<PathBuf>, mut bounds: Place) -> Self {
        let home = home.into();
        // The target may lie where the sandbox shows system files, as under `/etc` or `/opt`.
        let holds_toolchains =
            std::env::home_dir().is_some_and(|h| h.starts_with(&recipe.directory));
        bounds.hidden.extend((!holds_toolchains).then(|| recipe.directory.clone()));
        bounds.hidden.push(home.clone());
        Self { recipe, home, bounds: Place { workdir: PathBuf::new(), writable: false, ..bounds } }
    }

    /// A unified diff from what init left to what the last verify of an attempt saw.
    pub fn diff(home: &Path, run: &str, attempt: u32) -> io::Result<String> {
        let scratch = scratch(home, run, attempt)?;
        changes::diff(&scratch.first()?, &scratch.last()?, usize::MAX)
    }

    /// Runs init, verify and rollback, with the files in `work` standing in for the agent's.
    /// It needs no model, and never commits.
    pub async fn rehearse(
        &self,
        work: &Path,
        assignment: &Assignment,
    ) -> Result<(RecipeContext, Verdict), PhaseError> {
        let files = Tree::read(work)?;
        if let Some(complaint) = files.complaint() {
            return Err(
                format!("{} holds more than plain files:\n{complaint}", work.display()).into()
            );
        }
        // Nobody is asked, so nothing that needs a sandbox may run without one.
        let context = RecipeContext { unconfined: false, ..self.init(assignment).await? };
        let verdict = match files.copy_to(&context.work()) {
            Ok(()) => self.verify(&context, assignment).await,
            Err(error) => Err(error.into()),
        };
        self.rollback(&context, assignment).await?;
        tree::remove(&self.home.join(&*assignment.run))?;
        Ok((context, verdict?))
    }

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
        let call = self.call(context, assignment, context.work());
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

    fn skips(&self, evidence: &Evidence) -> bool {
        self.recipe.skip_unchanged && evidence.unchanged
    }
}

#[async_trait]
impl Harness for RecipeHarness {
    type Context = RecipeContext;

    fn name(&self) -> &str {
        &self.recipe.name
    }

    async fn init(&self, assignment: &Assignment) -> Result<RecipeContext, PhaseError> {
        let scratch = scratch(&self.home, &assignment.run, assignment.attempt)?;
        on_disk(&scratch, Scratch::create).await?;
        let unconfined = self.bounds.needs_approval();
        let mut context = RecipeContext { scratch, text: String::new(), unconfined };
        context.text = self.run_init(&context, assignment).await?;
        let problem = match on_disk(&context.scratch, Scratch::save).await {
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
        let (root, temp) = (context.work(), Some(context.scratch.temp()));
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
        let digest = match on_disk(&context.scratch, Scratch::save).await? {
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
        let preview = if self.recipe.approval || context.unconfined { PREVIEW } else { 0 };
        let evidence = on_disk(&context.scratch, move |scratch| evidence(scratch, digest, preview));
        Ok(Verdict { checks, evidence: serde_json::to_value(evidence.await?)?, ..Verdict::pass() })
    }

    fn approval(&self, before: Before<'_, RecipeContext>) -> Option<String> {
        const UNCONFINED: &str = "This machine has no sandbox, so nothing would confine it.";
        match before {
            Before::Init => None,
            Before::Verify(context) => {
                let wanted = self.recipe.verify.iter().any(|step| step.sandbox.is_some());
                let work = context.work();
                (context.unconfined && wanted).then(|| {
                    format!(
                        "Run verify on what the model wrote in {}? {UNCONFINED}",
                        work.display()
                    )
                })
            }
            Before::Commit(context, work) => {
                let evidence = Evidence::deserialize(&work.evidence).unwrap_or_default();
                let exposed = context.unconfined && self.recipe.commit.sandbox.is_some();
                let warning = if exposed { format!(" {UNCONFINED}") } else { String::new() };
                ((self.recipe.approval || exposed) && !self.skips(&evidence)).then(|| {
                    let (name, command) = (&self.recipe.name, &self.recipe.commit.name);
                    format!("{name}: commit this with `{command}`?{warning}\n{}", evidence.preview)
                })
            }
        }
    }

    async fn commit(
        &self,
        context: &RecipeContext,
        work: &Verified,
        assignment: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        let evidence = Evidence::deserialize(&work.evidence)?;
        if self.skips(&evidence) {
            on_disk(&context.scratch, Scratch::tidy).await;
            return Ok(Delivery { status: Delivered::NoChange, ..Delivery::default() });
        }
        let saved = on_disk(&context.scratch, move |scratch| {
            let saved = scratch.intact(&evidence.digest)?;
            scratch.begin_commit(&evidence.digest).map(|()| saved.root)
        });
        let call = Call { summary: &work.summary, ..self.call(context, assignment, saved.await?) };
        let step = &self.recipe.commit;
        let ran = call.run(step, &self.recipe.directory, |command| command).await;
        let output = ran.inspect_err(|_| context.scratch.fail_commit())?;
        let (kind, doubt) = match output.code {
            Some(0) => {
                on_disk(&context.scratch, Scratch::tidy).await;
                let note = format!("{}\n{}", output.text.trim(), kept(&context.scratch));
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
                return Err(format!("{}\n{}", failure(step, &output), kept(scratch)).trim().into());
            }
        }
        on_disk(scratch, |scratch| {
            // A run that is cancelled in the middle of its work has not saved it yet.
            let _ = scratch.committing().is_none().then(|| scratch.save());
            scratch.tidy();
        })
        .await;
        Ok(())
    }

    async fn snapshot(&self, context: &RecipeContext, _: &Assignment) -> Result<Value, PhaseError> {
        Ok(on_disk(&context.scratch, Scratch::save).await?.ok().into())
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
        match on_disk(&context.scratch, move |own| own.carry_over(&parent, &digest)).await {
            Ok(()) => Ok(context),
            Err(error) => Err(self.abandon(&context, assignment, error.into()).await),
        }
    }
}

fn scratch(home: &Path, run: &str, attempt: u32) -> io::Result<Scratch> {
    // Init empties this folder, so an id must not lead out of `home`.
    if Path::new(run).file_name().is_none_or(|name| name != run) {
        return Err(io::Error::other(format!("the run's id, {run:?}, must suit a folder's name")));
    }
    std::path::absolute(home.join(run).join(attempt.to_string())).map(Scratch)
}

/// With up to `preview` bytes of the diff.
fn evidence(scratch: &Scratch, digest: String, preview: usize) -> io::Result<Evidence> {
    let (first, saved) = (scratch.first()?, scratch.intact(&digest)?);
    let changes = changes::list(&first, &saved);
    let preview = match preview {
        0 => String::new(),
        length => match changes::diff(&first, &saved, length)? {
            diff if diff.is_empty() => "No file has changed.".to_owned(),
            diff if diff.len() <= length => diff,
            diff => format!(
                "{}\n[The diff is cut here. All the files are in {}]\n{changes}",
                &diff[..diff.floor_char_boundary(length)],
                saved.root.display()
            ),
        },
    };
    Ok(Evidence { digest, unchanged: first.nodes == saved.nodes, changes, preview })
}

/// Says where the state is, if init kept any.
fn kept(scratch: &Scratch) -> String {
    match fs::read_dir(scratch.state()).is_ok_and(|mut entries| entries.next().is_some()) {
        true => format!("What init kept is in {}", scratch.state().display()),
        false => String::new(),
    }
}

/// Does file work off the async threads.
async fn on_disk<T: Send + 'static>(
    scratch: &Scratch,
    work: impl FnOnce(&Scratch) -> T + Send + 'static,
) -> T {
    let scratch = scratch.clone();
    match tokio::task::spawn_blocking(move || work(&scratch)).await {
        Ok(result) => result,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
