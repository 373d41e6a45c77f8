//! The home folder as a command sees it: at its usual path, so that toolchains find themselves, but
//! made anew each time, so that no command leaves settings behind for a later check.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::plan::{Node, Plan};
use super::{registries, system};
use crate::Place;
use crate::environment::Variables;
use crate::layout::{Layout, resolve};

/// Variables that point at a part of the cache.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("GOMODCACHE", "go-mod"),
];

/// Folders under the home folder that lead into the cache, for tools that have no variable for
/// their downloads alone.
const LINKED_FOLDERS: &[&str] = &[
    ".cargo/registry",
    ".cargo/git",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
];
/// Commands that share cargo's downloads must share its locks.
const LINKED_FILES: &[&str] = &[".cargo/.package-cache", ".cargo/.package-cache-mutate"];

pub(super) fn furnish(
    place: &Place,
    layout: &mut Layout,
    plan: &mut Plan,
    variables: &mut Variables,
) -> io::Result<()> {
    let real_home =
        std::env::home_dir().filter(|home| home.is_absolute() && home.parent().is_some());
    let found = resolve(real_home.as_deref().unwrap_or("/home/user".as_ref()))?;
    layout.links.extend(found.links);
    // A workspace that holds the home folder shows the real one, which is not ours to furnish.
    let home = if layout.shows(&found.real) { PathBuf::from("/run/home") } else { found.real };
    plan.put(&home, Node::Scratch);

    if let Some(real_home) = &real_home {
        let settings = registries::read(real_home);
        for (name, text) in settings.files {
            plan.put(home.join(name), Node::File(place.secrets.redact(&text)));
        }
        for path in settings.certificates {
            system::show_toolchain(layout, &path);
        }
        if real_home.join(".rustup").exists() {
            variables.entry("RUSTUP_HOME".into()).or_insert(real_home.join(".rustup").into());
        }
    }
    variables.insert("HOME".into(), home.clone().into());
    variables.insert("CARGO_HOME".into(), home.join(".cargo").into());
    variables.insert("TMPDIR".into(), "/tmp".into());

    let Some(cache) = &place.cache else { return Ok(()) };
    let cache = private_folder(cache)?;
    variables.extend(CACHES.iter().map(|(name, part)| (name.into(), cache.join(part).into())));
    // The cache and the workspace are different mounts, between which no hard link can be made.
    variables.insert("UV_LINK_MODE".into(), "copy".into());
    // Go makes its downloads read-only otherwise, and then the cache can't be removed.
    variables.entry("GOFLAGS".into()).or_default().push(" -modcacherw");
    for name in LINKED_FOLDERS.iter().chain(LINKED_FILES) {
        let target = cache.join(name[1..].replace('/', "-"));
        if LINKED_FOLDERS.contains(name) {
            // If it's there already, or is something else, the tool that uses it will say.
            let _ = std::fs::create_dir(&target);
        }
        plan.put(home.join(name), Node::link(&target)?);
    }
    Ok(())
}

/// Makes a folder for its owner alone, and gives its real path.
pub(super) fn private_folder(path: &Path) -> io::Result<PathBuf> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| path.canonicalize())
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
