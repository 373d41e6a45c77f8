//! File access within a place's bounds.
//!
//! A path is first resolved and judged, and then opened one name at a time with no link followed. So
//! a command that swaps a link in between gets an error, and never a way out.

mod folder;
mod text;
mod walk;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agent_op::ToolError;

pub(crate) use folder::Folder;
pub(crate) use text::Text;
pub(crate) use walk::Cancelled;

use crate::layout::{Layout, View, resolve};
use crate::{Place, Secrets};

const LARGEST_FILE: u64 = 64 << 20;

/// What one call of a file tool works with.
pub(crate) struct Files {
    layout: Layout,
    cancelled: Cancelled,
    pub(crate) secrets: Secrets,
    pub(crate) limit: usize,
}

impl Files {
    pub(crate) fn new(place: &Place, cancelled: Cancelled) -> Result<Self, ToolError> {
        let layout = Layout::of(place).map_err(ToolError::failed)?;
        Ok(Self { layout, cancelled, secrets: place.secrets.clone(), limit: place.output_limit })
    }

    /// Where `path` leads, if that may be read.
    pub(crate) fn readable(&self, path: &str) -> Result<PathBuf, ToolError> {
        self.judge(path, "--allow-read").map(|(real, _)| real)
    }

    /// Where `path` leads, if that may be written.
    pub(crate) fn writable(&self, path: &str) -> Result<PathBuf, ToolError> {
        match self.judge(path, "--allow-write")? {
            (real, View::Write) => Ok(real),
            (_, View::Protected) => Err(refusal(path, "is protected, and can't be changed")),
            _ => Err(refusal(path, "is read-only. The user can allow it with --allow-write")),
        }
    }

    fn judge(&self, path: &str, flag: &str) -> Result<(PathBuf, View), ToolError> {
        let home = std::env::home_dir().zip(path.strip_prefix("~/"));
        let full =
            home.map_or_else(|| self.layout.workdir.join(path), |(home, rest)| home.join(rest));
        let real = resolve(&full).map_err(|error| self.failure(&full, &error))?.real;
        // Where names ignore case, `.GIT` is `.git`.
        let guarded = self.layout.views.iter().filter(|(guarded, view)| {
            matches!(view, View::Hidden | View::Protected)
                && !real.starts_with(guarded)
                && real.ancestors().any(|above| above.as_os_str().eq_ignore_ascii_case(guarded))
        });
        match guarded.map(|(_, &view)| view).next().or(self.layout.view(&real)) {
            Some(view) if view != View::Hidden => Ok((real, view)),
            _ => Err(refusal(
                path,
                &format!(
                    "leads outside the workspace ({}). The user can allow it with {flag}",
                    self.layout.root.display()
                ),
            )),
        }
    }

    /// Reads a path that was judged.
    pub(crate) fn read(&self, real: &Path) -> io::Result<Text> {
        let (folder, name) = Folder::holding(real, false)?;
        let file: File = folder.open(name)?;
        let size = file.metadata()?.len();
        if size > LARGEST_FILE {
            return Err(io::Error::other(format!(
                "too large to open ({} MiB; the limit is {} MiB). Use search, or shell with head or sed",
                size >> 20,
                LARGEST_FILE >> 20
            )));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
        Text::decode(bytes).ok_or_else(|| {
            io::Error::other(format!("a binary file of {size} bytes. Use shell to inspect it"))
        })
    }

    /// Replaces or creates a path that was judged, all at once.
    pub(crate) fn write(&self, real: &Path, bytes: &[u8]) -> Result<(), ToolError> {
        Folder::holding(real, true)
            .and_then(|(folder, name)| folder.replace(name, bytes))
            .map_err(|error| self.failure(real, &error))
    }

    pub(crate) fn failure(&self, real: &Path, error: &io::Error) -> ToolError {
        let name = self.name(real);
        ToolError::failed(match error.kind() {
            io::ErrorKind::NotFound => format!("{name} does not exist. Use list_files to find it"),
            io::ErrorKind::IsADirectory => {
                format!("{name} is a folder. Use list_files to see into it")
            }
            _ => format!("{name}: {error}"),
        })
    }

    /// A path as the model should write it.
    pub(crate) fn name(&self, real: &Path) -> String {
        let relative = real.strip_prefix(&self.layout.workdir).unwrap_or(real);
        if relative.as_os_str().is_empty() { ".".into() } else { relative.display().to_string() }
    }
}

fn refusal(path: &str, reason: &str) -> ToolError {
    ToolError::failed(format!("{path} {reason}"))
}
