//! Copies of the user's package manager settings that say where packages come from, and no more.
//!
//! The real files hold tokens. Only listed keys are copied, with no logins in their addresses.

use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::environment::without_logins;

const KEYS: &str = "registry registries source replace-with index default protocol url name \
    explicit index-url extra-index-url find-links trusted-host native-tls timeout pip \
    http net retry proxy https-proxy noproxy strict-ssl check-revoke multiplexing \
    git-fetch-with-cli goproxy goprivate gonoproxy gosumdb gonosumdb";
const CERTIFICATE_KEYS: &[&str] = &["cainfo", "cafile", "cert"];
/// Tables whose keys are names that the user chose.
const NAMED_TABLES: &[&str] = &["registries", "source"];

#[derive(Default)]
pub(super) struct Settings {
    /// Paths under the home folder, and what they should hold.
    pub(super) files: Vec<(&'static str, String)>,
    /// Files that the settings refer to.
    pub(super) certificates: Vec<PathBuf>,
}

pub(super) fn read(home: &Path) -> Settings {
    let folder = |name, usual| std::env::var_os(name).map_or(home.join(usual), PathBuf::from);
    let (cargo, config) = (folder("CARGO_HOME", ".cargo"), folder("XDG_CONFIG_HOME", ".config"));
    let mut settings = Settings::default();
    for (name, source) in [
        (".cargo/config.toml", cargo.join("config.toml")),
        (".npmrc", home.join(".npmrc")),
        (".pip/pip.conf", home.join(".pip/pip.conf")),
        (".config/pip/pip.conf", config.join("pip/pip.conf")),
        (".config/uv/uv.toml", config.join("uv/uv.toml")),
        (".config/go/env", config.join("go/env")),
    ] {
        let Ok(text) = fs::read_to_string(source) else { continue };
        let text = text.trim_start_matches('\u{feff}');
        let copy = if name.ends_with(".toml") {
            settings.table(text.parse().unwrap_or_default(), false).to_string()
        } else {
            settings.lines(text)
        };
        settings.files.push((name, copy));
    }
    settings
}

impl Settings {
    fn table(&mut self, table: Table, named: bool) -> Table {
        let keep = |(key, value): (String, Value)| {
            let wanted = named || self.wants(&key, value.as_str().unwrap_or_default());
            let value = wanted.then(|| self.value(value, NAMED_TABLES.contains(&key.as_str())))?;
            Some((key, value))
        };
        table.into_iter().filter_map(keep).collect()
    }

    fn value(&mut self, value: Value, named: bool) -> Value {
        match value {
            Value::String(text) => without_logins(&text).into(),
            Value::Table(table) => self.table(table, named).into(),
            Value::Array(all) => {
                Value::Array(all.into_iter().map(|v| self.value(v, false)).collect())
            }
            other => other,
        }
    }

    /// For files of `key = value` lines, with `[sections]` and values that go on in indented lines.
    fn lines(&mut self, text: &str) -> String {
        let mut copy = String::new();
        let mut wanted = false;
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            let goes_on = line.starts_with([' ', '\t']) && !line.contains('=');
            if !goes_on {
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                // npm writes `@scope:registry`.
                let key = key.rsplit(':').next().unwrap_or(key);
                wanted = line.starts_with('[') || self.wants(key.trim(), value.trim());
            }
            if wanted {
                copy.extend([&without_logins(line), "\n"]);
            }
        }
        copy
    }

    fn wants(&mut self, key: &str, value: &str) -> bool {
        let key = key.to_ascii_lowercase().replace('_', "-");
        let is_certificate = CERTIFICATE_KEYS.contains(&key.as_str()) && Path::new(value).is_file();
        if is_certificate {
            self.certificates.push(value.into());
        }
        is_certificate || KEYS.split(' ').any(|listed| listed == key)
    }
}
