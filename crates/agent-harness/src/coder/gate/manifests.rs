//! Manifests say both what the code needs and how it is tested. Only the second is put back.

use std::path::Path;

use serde_json::Value;

const PACKAGE_JSON: &str =
    "scripts config jest mocha ava tap c8 nyc xo eslintConfig prettier lint-staged";
const PYPROJECT: &str = "tool/pytest tool/coverage tool/tox tool/ruff tool/mypy tool/pyright \
    tool/pylint tool/black tool/hatch/envs project/entry-points/pytest11";
const CARGO: &str = "test lints package/autotests lib/test lib/doctest lib/harness features/default \
    workspace/default-members workspace/exclude workspace/lints profile/test \
    profile/dev/debug-assertions profile/dev/overflow-checks";

/// `new` with the test settings of `old`, if it is a manifest and they differ.
pub(super) fn restore(path: &Path, old: &str, new: &str) -> Option<String> {
    match path.file_name()?.to_str()? {
        // A new package's own scripts take nothing away.
        "package.json" if !old.is_empty() => {
            let parse = |text: &str| serde_json::from_str(text).unwrap_or_default();
            restore_as(PACKAGE_JSON, old, new, parse, |value| Some(format!("{value:#}\n")))
        }
        "pyproject.toml" => restore_toml(PYPROJECT, old, new),
        "Cargo.toml" if !old.is_empty() => restore_toml(CARGO, old, new),
        _ => None,
    }
}

fn restore_toml(keys: &str, old: &str, new: &str) -> Option<String> {
    let parse = |text: &str| toml::from_str(text).unwrap_or_default();
    restore_as(keys, old, new, parse, |value| toml::to_string(value).ok())
}

/// The old text serves if it can, since a check may look at its layout.
fn restore_as(
    keys: &str,
    old: &str,
    new: &str,
    parse: impl Fn(&str) -> Value,
    write: impl Fn(&Value) -> Option<String>,
) -> Option<String> {
    let before = parse(old);
    let restored = put_back(keys, &before, parse(new))?;
    Some((restored != before).then(|| write(&restored)).flatten().unwrap_or_else(|| old.to_owned()))
}

fn put_back(keys: &str, old: &Value, mut new: Value) -> Option<Value> {
    let mut differs = false;
    for key in keys.split(' ') {
        let pointer = format!("/{key}");
        let original = old.pointer(&pointer);
        if original == new.pointer(&pointer) {
            continue;
        }
        differs = true;
        let mut names = key.split('/');
        let last = names.next_back()?;
        let mut table = &mut new;
        for name in names {
            table = as_table(table).entry(name).or_insert(Value::Null);
        }
        match original {
            Some(value) => as_table(table).insert(last.to_owned(), value.clone()),
            None => as_table(table).remove(last),
        };
    }
    differs.then_some(new)
}

fn as_table(value: &mut Value) -> &mut serde_json::Map<String, Value> {
    match value {
        Value::Object(table) => table,
        other => {
            *other = Value::Object(serde_json::Map::new());
            as_table(other)
        }
    }
}
