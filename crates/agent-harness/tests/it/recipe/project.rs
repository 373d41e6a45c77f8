//! A folder with a harness file and its target, and runs of that harness.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_harness::recipe::{Recipe, RecipeHarness};
use agent_harness::{HarnessResult, Job, lifecycle};
use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Handle, Interpreter, MemoryJournal, Outcome};
use agent_op::{Message, Pause, Response};
use agent_tools::{Place, probe};
use serde_json::json;
use tempfile::TempDir;
use walkdir::WalkDir;

pub(super) struct Project(TempDir);

/// One run, which can be paused and go on.
pub(super) struct Run {
    pub(super) harness: Arc<RecipeHarness>,
    pub(super) job: Job,
    pub(super) model: ScriptedModel,
    pub(super) journal: MemoryJournal,
    pub(super) handle: Handle,
}

impl Project {
    pub(super) fn new(harness_file: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("harness.toml", harness_file);
        project
    }

    /// A copy of one of the examples.
    pub(super) fn example(name: &str) -> Self {
        let project = Self::new("");
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
        files(&examples.join(name))
            .into_iter()
            .for_each(|(path, bytes)| project.write(path, bytes));
        project
    }

    pub(super) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join("project").join(path)
    }

    pub(super) fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    pub(super) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(super) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Every file, byte for byte.
    pub(super) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files(&self.path(""))
    }

    pub(super) fn recipe(&self) -> Recipe {
        Recipe::load(self.path("harness.toml")).unwrap_or_else(|mistake| panic!("{mistake}"))
    }

    pub(super) fn harness(&self) -> RecipeHarness {
        let bounds = Place { sandbox: probe().is_ok(), ..Place::new("") };
        RecipeHarness::new(self.recipe(), self.home(), bounds)
    }

    /// The model makes each of `turns` in a reply of its own, and says "Done." after each.
    pub(super) fn run(&self, turns: impl IntoIterator<Item = Response>) -> Run {
        self.run_of(turns.into_iter().flat_map(|turn| [turn, Response::says("Done.")]))
    }

    pub(super) fn run_of(&self, replies: impl IntoIterator<Item = Response>) -> Run {
        Run {
            harness: Arc::new(self.harness()),
            job: Job::new("run", "scripted", "Do it."),
            model: ScriptedModel::new(replies),
            journal: MemoryJournal::new(),
            handle: Handle::new(),
        }
    }
}

impl Run {
    /// Goes on until the run ends or pauses.
    pub(super) async fn go(&mut self) -> Outcome<HarnessResult> {
        let interpreter =
            Interpreter::parallel(self.model.clone()).with_handle(self.handle.clone());
        let program = lifecycle(Arc::clone(&self.harness), self.job.clone());
        interpreter.run_journaled(program, (), &mut self.journal).await.outcome
    }

    /// Goes on to the next question, and leaves an answer for it.
    pub(super) async fn answer(&mut self, approved: bool) -> String {
        let outcome = self.go().await;
        let Outcome::Suspended(Pause::Waiting { call, question }) = outcome else {
            panic!("nothing was asked: {outcome:?}");
        };
        self.handle.answer(call, approved);
        question
    }

    pub(super) async fn succeeds(&mut self) -> HarnessResult {
        self.go().await.into_result().unwrap_or_else(|error| panic!("{error}"))
    }

    pub(super) async fn fails(&mut self) -> String {
        match self.go().await {
            Outcome::Failed(failure) => failure.to_string(),
            other => panic!("it didn't fail: {other:?}"),
        }
    }

    /// All that the model was told, after the system prompt.
    pub(super) fn heard(&self) -> String {
        let requests = self.model.requests();
        let told = requests.last().unwrap().prompt.messages().filter_map(|message| match message {
            Message::User { text, .. } => Some(text.to_string()),
            Message::Tool(result) => result.content.as_str().map(str::to_owned),
            Message::Assistant(_) => None,
        });
        told.collect::<Vec<_>>().join("\n")
    }

    pub(super) fn system_prompt(&self) -> String {
        self.model.requests()[0].prompt.system().to_owned()
    }
}

pub(super) fn writes(path: &str, content: &str) -> Response {
    calls([("write_file", json!({ "path": path, "content": content }))])
}

pub(super) fn runs(command: &str) -> Response {
    calls([("shell", json!({ "command": command }))])
}

#[track_caller]
pub(super) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Says so if the running test has to be skipped. `need` is a program, or "a sandbox".
pub(super) fn lacks(need: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = match need {
        "a sandbox" => probe().is_ok(),
        program => folders.any(|folder| folder.join(program).exists()),
    };
    if !found {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        assert!(std::env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "{test} needs {need}");
        println!("skipped: {test} needs {need}");
    }
    !found
}

fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| (path.strip_prefix(root).unwrap().to_owned(), fs::read(path).unwrap());
    files.map(|entry| read(entry.path())).collect()
}

/// Has the model write each text to `path` in turn, with no retry, and expects verify to refuse it
/// with the words beside it and to leave every file as it was.
pub(super) async fn assert_refused(project: &Project, path: &str, cases: &[(&str, &str)]) {
    project.write("harness.toml", format!("retries = 0\n{}", project.read("harness.toml")));
    let before = project.files();
    for (text, words) in cases {
        let failure = project.run([writes(path, text)]).fails().await;
        assert_has(&failure, "verify failed");
        assert_has(&failure, words);
        assert!(project.files() == before, "the target changed after: {text}");
    }
}
