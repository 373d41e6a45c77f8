//! A run as a text file, to keep beside a test.

use std::fs;
use std::path::Path;

use agent_interp::{Divergence, Record, Report, replay};
use agent_op::Op;
use serde::{Deserialize, Serialize};

use crate::database::{FORMAT, check_format};
use crate::error::{Result, StoreError};
use crate::json;

/// A run's records in a file of JSON lines. It turns a real run into a regression test that needs
/// no key, network or tool.
///
/// ```
/// # use agent_interp::{Interpreter, MemoryJournal, testing::ScriptedModel};
/// # use agent_op::{Response, infer};
/// use agent_journal::Recording;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("knot.jsonl");
/// # let interpreter = Interpreter::parallel(ScriptedModel::new([Response::says("Bowline.")]));
/// let program = || infer("openai:gpt-5", "Name a knot.");
///
/// // Once, with the real model. `Store::records` gives the records of a stored run.
/// let mut journal = MemoryJournal::new();
/// let _ = interpreter.run_journaled(program(), (), &mut journal).await;
/// Recording(journal.records()).save(&path)?;
///
/// // In the test. It fails if the program no longer makes the same calls.
/// let report = Recording::load(&path)?.replay(program(), ())?;
/// insta::assert_snapshot!(report.outcome.into_result()?.text(), @"Bowline.");
/// # Ok(())
/// # }
/// ```
///
/// The report's trace displays without times, so it suits a snapshot too. The file holds all that
/// models and tools returned: read it before you publish it.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording(pub Vec<Record>);

/// The file's first line.
#[derive(Serialize, Deserialize)]
struct Header {
    belay_recording: u32,
}

impl Recording {
    /// Reads a file that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(StoreError::file(path))?;
        let damaged =
            |line, error| StoreError::damaged(format!("line {line} of {}", path.display()), error);
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .filter(|(_, line)| !line.trim().is_empty());
        let (number, first) = lines.next().unwrap_or((1, ""));
        let header: Header = serde_json::from_str(first).map_err(|e| damaged(number, e))?;
        check_format(path, header.belay_recording)?;
        let records = lines.map(|(n, line)| json::read(line.as_bytes()).map_err(|e| damaged(n, e)));
        records.collect::<Result<_>>().map(Self)
    }

    /// Writes the file, in place of any that is there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut bytes = json::to_bytes(&Header { belay_recording: FORMAT })?;
        bytes.push(b'\n');
        for record in &self.0 {
            json::write(&mut bytes, record)?;
            bytes.push(b'\n');
        }
        fs::write(&path, bytes).map_err(StoreError::file(path.as_ref()))
    }

    /// Runs `program` on the recorded inputs, and says where it first departs from them, if it does.
    pub fn replay<S, A>(self, program: Op<S, A>, state: S) -> Result<Report<A, S>, Divergence>
    where
        S: Clone + Send + 'static,
        A: Send + 'static,
    {
        replay(program, state, self.0)
    }
}
