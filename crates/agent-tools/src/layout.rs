//! Which paths show, and how. The file tools and the sandbox both obey it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::Place;

/// Under the home folder. They stay hidden even if the workspace is the home folder itself.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc \
    .npmrc .cargo/credentials.toml .config/gh .config/gcloud";

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// How a path shows, with all under it that has no view of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Hidden,
    Read,
    Write,
    /// Read-only by request, whatever holds it.
    Protected,
}

/// A [`Place`], resolved against the disk. Its paths are absolute and pass through no link.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) root: PathBuf,
    pub(crate) workdir: PathBuf,
    pub(crate) views: BTreeMap<PathBuf, View>,
    /// The symbolic links that lead to those paths, and what each holds.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

impl Layout {
    pub(crate) fn of(place: &Place) -> io::Result<Self> {
        let Resolved { real: root, links } = resolve(&place.root)?;
        let workdir = resolve(&root.join(&place.workdir))?.real;
        if !root.is_dir() {
            return Err(io::Error::other(format!(
                "the workspace {} is not a folder",
                root.display()
            )));
        }
        if !workdir.starts_with(&root) {
            let message =
                format!("the working folder {} is outside the workspace", workdir.display());
            return Err(io::Error::other(message));
        }
        let mut layout = Self { root: root.clone(), workdir, links, ..Self::default() };

        let home = std::env::home_dir();
        let credentials = home.iter().flat_map(|home| CREDENTIALS.split(' ').map(|c| home.join(c)));
        // Links to what is guarded, since removing one would lift the guard for the next command.
        let mut guarded = Vec::new();
        for hidden in
            place.hidden.iter().cloned().chain(credentials).flat_map(|path| resolve(&path))
        {
            layout.views.insert(hidden.real, View::Hidden);
            guarded.extend(hidden.links.into_keys());
        }
        layout.views.insert(root.clone(), if place.writable { View::Write } else { View::Read });
        for path in place.also_write.iter().chain(&place.cache) {
            layout.grant(path, View::Write);
        }
        for path in &place.also_read {
            layout.grant(path, View::Read);
        }
        for path in &place.protected {
            let Resolved { real, links } = resolve(&root.join(path))?;
            guarded.extend(links.into_keys().chain([real]));
        }
        for path in guarded {
            if layout.is_writable(&path) {
                layout.views.insert(path, View::Protected);
            }
        }
        Ok(layout)
    }

    /// How a resolved path shows, if anything says.
    pub(crate) fn view(&self, path: &Path) -> Option<View> {
        path.ancestors().find_map(|above| self.views.get(above)).copied()
    }

    pub(crate) fn shows(&self, path: &Path) -> bool {
        self.view(path).is_some_and(|view| view != View::Hidden)
    }

    /// Shows `path`, unless a command could have chosen where it leads.
    pub(crate) fn grant(&mut self, path: &Path, view: View) {
        let Ok(Resolved { real, links }) = resolve(path) else { return };
        if links.keys().any(|link| link.starts_with(&self.root) || self.is_writable(link)) {
            return;
        }
        self.links.extend(links);
        if view == View::Write || !self.shows(&real) {
            self.views.insert(real, view);
        }
    }

    pub(crate) fn is_writable(&self, path: &Path) -> bool {
        self.view(path) == Some(View::Write)
    }
}

/// Where a path leads, and the links on the way.
pub(crate) struct Resolved {
    pub(crate) real: PathBuf,
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

/// Like [`fs::canonicalize`], but the path need not exist.
pub(crate) fn resolve(path: &Path) -> io::Result<Resolved> {
    let mut resolved = Resolved { real: PathBuf::new(), links: BTreeMap::new() };
    resolved.follow(&std::path::absolute(path)?, &mut 0)?;
    Ok(resolved)
}

impl Resolved {
    fn follow(&mut self, path: &Path, followed: &mut usize) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.real.pop(),
                Component::RootDir | Component::Prefix(_) => self.real.push(component),
                Component::Normal(name) => {
                    self.real.push(name);
                    let Ok(target) = fs::read_link(&self.real) else { continue };
                    *followed += 1;
                    if *followed > MOST_LINKS {
                        return Err(rustix::io::Errno::LOOP.into());
                    }
                    self.links.insert(self.real.clone(), target.clone());
                    self.real.pop();
                    self.follow(&target, followed)?;
                }
            }
        }
        Ok(())
    }
}
