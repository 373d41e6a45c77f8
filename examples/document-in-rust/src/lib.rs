//! The document example as a [`Harness`]: gather sources, draft, check, publish.
//!
//! It has the rules of `examples/document`. Being Rust, it checks them with a Markdown parser, and
//! runs no command, so it needs no sandbox.

mod rules;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use agent_harness::{Assignment, Delivery, Harness, PhaseError, Verdict, Verified};
use agent_op::Toolbox;
use agent_tools::Place;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

const DRAFT: &str = "page.md";
const LONGEST_DRAFT: u64 = 100_000;

/// Writes one page of a site.
pub struct Publisher {
    /// A folder of Markdown files that the page is to be based on.
    pub sources: PathBuf,
    /// A folder of Markdown pages.
    pub site: PathBuf,
    /// The name of the page to write there.
    pub page: String,
}

/// What init gathered. It is in the journal, where the agent can't change it.
#[derive(Serialize, Deserialize)]
pub struct Desk {
    /// The only folder that the agent sees.
    pub scratch: PathBuf,
    sources: Texts,
    pages: Texts,
}

/// The text of files, by name.
type Texts = BTreeMap<String, String>;

#[async_trait]
impl Harness for Publisher {
    type Context = Desk;

    fn name(&self) -> &str {
        "document"
    }

    async fn init(&self, _: &Assignment) -> Result<Desk, PhaseError> {
        let (sources, pages) = (read_markdown(&self.sources)?, read_markdown(&self.site)?);
        let scratch = tempfile::tempdir()?;
        fs::create_dir(scratch.path().join("sources"))?;
        for (name, text) in &sources {
            fs::write(scratch.path().join("sources").join(name), text)?;
        }
        if let Some(published) = pages.get(&self.page) {
            fs::write(scratch.path().join(DRAFT), published)?;
        }
        Ok(Desk { scratch: scratch.keep(), sources, pages })
    }

    fn tools(&self, desk: &Desk) -> Toolbox {
        // With no shell, the agent can't make the draft a link to some other file.
        let tools = Place { writable: true, ..Place::new(&desk.scratch) }.tools();
        tools.iter().filter(|tool| &*tool.spec().name != "shell").cloned().collect()
    }

    fn system_prompt(&self, desk: &Desk) -> String {
        format!(
            "You write one page of a web site, in Markdown. Read the files in sources/, write \
             {DRAFT}, then say what it covers. State only what the sources say.\n{}\n\
             The site's pages: {:?}",
            rules::RULES,
            desk.pages.keys()
        )
    }

    async fn verify(&self, desk: &Desk, _: &Assignment) -> Result<Verdict, PhaseError> {
        let mut draft = String::new();
        let file = File::open(desk.scratch.join(DRAFT));
        let read = file.and_then(|file| file.take(LONGEST_DRAFT).read_to_string(&mut draft));
        if !read.is_ok_and(|length| (length as u64) < LONGEST_DRAFT) {
            return Ok(Verdict::fail(format!("Write a short page to {DRAFT}.")));
        }
        Ok(match rules::problems(&draft, &self.page, desk).as_slice() {
            // Commit publishes this text, whatever becomes of the file.
            [] => Verdict { evidence: draft.into(), ..Verdict::pass() },
            problems => Verdict::fail(problems.join("\n")),
        })
    }

    async fn commit(
        &self,
        desk: &Desk,
        work: &Verified,
        _: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        let page = work.evidence.as_str().ok_or("the evidence is not a page")?;
        let path = self.site.join(&self.page);
        let now = read_markdown(&self.site)?.remove(&self.page);
        if now.as_ref() != desk.pages.get(&self.page) && now.as_deref() != Some(page) {
            return Err(format!("{} has changed since this run began", path.display()).into());
        }
        let mut next = tempfile::NamedTempFile::new_in(&self.site)?;
        next.write_all(page.as_bytes())?;
        next.as_file().set_permissions(Permissions::from_mode(0o644))?;
        next.as_file().sync_all()?;
        next.persist(&path)?;
        // The page is out, so nothing may fail from here on.
        let _ = fs::remove_dir_all(&desk.scratch);
        Ok(Delivery { changes: format!("published {}", path.display()), ..Delivery::default() })
    }

    /// Publishing the same page twice does no harm, so nobody need be asked after a crash.
    fn commit_is_repeatable(&self) -> bool {
        true
    }

    async fn rollback(&self, desk: &Desk, _: &Assignment) -> Result<(), PhaseError> {
        if desk.scratch.exists() {
            fs::remove_dir_all(&desk.scratch)?;
        }
        Ok(())
    }
}

fn read_markdown(folder: &Path) -> Result<Texts, PhaseError> {
    let read = || -> io::Result<Texts> {
        let mut texts = Texts::new();
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".md") {
                texts.insert(name.clone(), fs::read_to_string(folder.join(name))?);
            }
        }
        Ok(texts)
    };
    read().map_err(|error| format!("can't read {}: {error}", folder.display()).into())
}

/// Makes the Rust listings of the manual's page on harnesses into tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/harnesses.md")]
struct Manual;
