//! The variables that a command starts with.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::{Command, Place};

pub(crate) type Variables = BTreeMap<OsString, OsString>;

const GENERAL: &str = "PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE TZ TMPDIR \
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR \
    CARGO_HOME RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL RUSTFLAGS RUST_BACKTRACE PYENV_VERSION \
    PYTHONDONTWRITEBYTECODE RBENV_VERSION GOFLAGS GOTOOLCHAIN CGO_ENABLED";

/// Where packages come from. A user name and password in these are removed.
const REGISTRIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NPM_CONFIG_REGISTRY \
    COREPACK_NPM_REGISTRY PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_FIND_LINKS \
    PIP_DEFAULT_TIMEOUT UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_NATIVE_TLS \
    GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB";

/// Each names a toolchain or certificates, which the sandbox shows.
pub(crate) const TOOLCHAINS: &str = "RUSTUP_HOME PYENV_ROOT NVM_DIR VOLTA_HOME FNM_DIR RBENV_ROOT \
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR GOROOT JAVA_HOME DOTNET_ROOT ANDROID_HOME CONDA_PREFIX \
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT \
    NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO";

/// These keep programs from waiting for a person, and their output plain.
const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "1"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
];

/// What `command` gets from this process.
pub(crate) fn inherited(place: &Place, command: &Command) -> Variables {
    let inherit = |(name, value): (OsString, OsString)| {
        let (known_as, text) = (name.to_str()?, value.to_string_lossy());
        let value = if place.pass_env.iter().any(|passed| passed == known_as) {
            value
        } else if place.secrets.occur_in(&text) {
            return None;
        } else if command.trusted || lists(GENERAL, known_as) || lists(TOOLCHAINS, known_as) {
            value
        } else if lists(REGISTRIES, known_as) {
            without_logins(&text).into()
        } else {
            return None;
        };
        Some((name, value))
    };
    let unattended = UNATTENDED.iter().map(|&(name, value)| (name.into(), value.into()));
    std::env::vars_os().filter_map(inherit).chain(unattended).collect()
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed.eq_ignore_ascii_case(name))
}

/// `text`, less the `user:password@` of each address in it.
pub(crate) fn without_logins(text: &str) -> String {
    let strip = |piece: &str| {
        let host_end = piece.find(['/', ' ', '\n']).unwrap_or(piece.len());
        piece[piece[..host_end].rfind('@').map_or(0, |at| at + 1)..].to_owned()
    };
    text.split("://").map(strip).collect::<Vec<_>>().join("://")
}
