//! Finds the system's files and the user's toolchains, which commands may read.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::environment::{TOOLCHAINS, Variables};
use crate::layout::{Layout, View, resolve};

/// `resolv.conf` is often a link into `/run`, which stays hidden for its sockets.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /sys /snap \
    /nix/store /run/current-system /gnu/store /home/linuxbrew/.linuxbrew /var/lib/ca-certificates";

/// Folders under the home folder that hold programs, and no credentials.
const UNDER_HOME: &str = ".rustup .cargo/bin .pyenv .nvm .volta .fnm .bun/bin .deno/bin .rbenv \
    .rvm .asdf .tool-versions .sdkman/candidates .ghcup .opam .nix-profile sdk go/bin \
    .local/pipx/venvs .local/share/pipx/venvs .local/share/uv/python .local/share/uv/tools \
    .local/share/fnm .local/share/mise .config/mise/config.toml";

/// What programs in a `bin` folder expect beside it.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

pub(super) fn show(layout: &mut Layout, variables: &Variables) {
    for path in SYSTEM.split(' ').map(Path::new).filter(|path| path.exists()) {
        layout.grant(path, View::Read);
    }

    let variable = |name: &str| variables.get(OsStr::new(name));
    let home = std::env::home_dir();
    let usual = home.iter().flat_map(|home| UNDER_HOME.split(' ').map(|path| home.join(path)));
    let named = TOOLCHAINS.split(' ').filter_map(variable).map(PathBuf::from);
    let on_path = variable("PATH").into_iter().flat_map(std::env::split_paths);
    for path in usual.chain(named).chain(on_path.flat_map(with_companions)) {
        show_toolchain(layout, &path);
    }
}

/// Hides the system's secrets from a command that could otherwise read them.
pub(super) fn hide_private(layout: &mut Layout) {
    if rustix::process::geteuid().is_root() {
        // Root owns these, so it needs no privilege to read them.
        static PRIVATE: LazyLock<Vec<PathBuf>> = LazyLock::new(|| private_under("/etc".as_ref()));
        for path in PRIVATE.iter() {
            layout.views.entry(path.clone()).or_insert(View::Hidden);
        }
    }
}

/// Shows a path that was found and not asked for, unless it is hidden or holds far more than tools.
pub(super) fn show_toolchain(layout: &mut Layout, path: &Path) {
    if !path.is_absolute() || !path.exists() {
        return;
    }
    let Ok(found) = resolve(path) else { return };
    let holds = |inner: &Path| inner.starts_with(&found.real);
    let too_wide = || {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        holds("/tmp".as_ref()) || holds(&layout.root) || home.is_some_and(|home| holds(&home))
    };
    if layout.shows(&found.real) || (layout.view(&found.real).is_none() && !too_wide()) {
        layout.grant(path, View::Read);
    }
}

fn with_companions(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) {
        paths.extend(BESIDE_BIN.iter().map(|name| prefix.join(name)));
        // Go and conda read from all over their installations.
        if ["pkg/tool", "conda-meta"].iter().any(|mark| prefix.join(mark).is_dir()) {
            paths.insert(0, prefix.to_owned());
        }
    }
    // What is in this folder is links to the packages beside it.
    paths.extend(
        folder.parent().filter(|_| folder.ends_with("node_modules/.bin")).map(Path::to_owned),
    );
    paths.push(folder);
    paths
}

/// What other users may not read.
fn private_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries
        .flat_map(|entry| match entry.metadata() {
            Ok(found) if found.mode() & 0o004 == 0 => vec![entry.path()],
            Ok(found) if found.is_dir() => private_under(&entry.path()),
            _ => Vec::new(),
        })
        .collect()
}
