//! Looks through `npm test` and `make check` to the commands that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::coder::plan::MAKEFILES;
use crate::coder::script;

/// The files in which targets are defined.
pub(super) fn files() -> impl Iterator<Item = &'static str> {
    MAKEFILES.into_iter().chain(["package.json", "justfile"])
}

const RUNNERS: [&str; 6] = ["npm", "pnpm", "yarn", "bun", "make", "just"];

/// Each target's commands, a line each.
#[derive(Default)]
pub(super) struct Targets(BTreeMap<String, String>);

impl Targets {
    /// Adds the scripts of a `package.json`, or the rules of a Makefile. Of a rule's prerequisites,
    /// only those that are `checks` count, as the others build what is checked.
    pub(super) fn read(&mut self, text: &str, checks: impl Fn(&str) -> bool) {
        if let Ok(package) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) {
            for (name, command) in package["scripts"].as_object().into_iter().flatten() {
                self.add(name, command.as_str().unwrap_or_default());
            }
            return;
        }
        let mut names = Vec::new();
        for line in text.lines() {
            let mut commands = line.trim_start_matches([' ', '\t', '@', '-']).to_owned();
            if !line.starts_with([' ', '\t']) {
                let Some((targets, rest)) = line.split_once(':') else { continue };
                let (needed, inline) = rest.split_once(';').unwrap_or((rest, ""));
                let needed: Vec<_> =
                    needed.split_whitespace().filter(|name| checks(name)).collect();
                names = targets.split_whitespace().collect();
                commands = format!("make {}\n{inline}", needed.join(" "));
            }
            names.iter().for_each(|name| self.add(name, &commands));
        }
    }

    fn add(&mut self, name: &str, commands: &str) {
        self.0.entry(name.to_owned()).or_default().extend([commands, "\n"]);
    }

    /// The [deciders](script::deciders) of `checks`, and of the targets that they lead to.
    pub(super) fn deciders(&self, checks: &[String]) -> Vec<String> {
        let mut lines: Vec<_> = checks.iter().map(String::as_str).collect();
        let (mut deciders, mut followed) = (Vec::new(), BTreeSet::new());
        while let Some(line) = lines.pop() {
            let programs = script::deciders(line);
            if programs.iter().any(|program| RUNNERS.contains(&program.as_str())) {
                // A script's name may have a colon in it.
                let names =
                    line.split([' ', ';', '&', '"', '\'']).filter(|name| followed.insert(*name));
                lines.extend(
                    names.filter_map(|name| self.0.get(name)).flat_map(|text| text.lines()),
                );
            }
            deciders.extend(programs);
        }
        deciders
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_followed_through_targets_but_builds_are_not() {
        let mut targets = Targets::default();
        let makefile = "test: app lint\r\n\t@npm run a:b\r\napp:\n\tsh build.sh\nlint: ; ./style\n";
        let package =
            r#"{"scripts": {"a:b": "node run.js && npm run a:b", "start": "node app.js"}}"#;
        for text in [makefile, package] {
            targets.read(text, |name| name == "lint");
        }
        let mut deciders = targets.deciders(&["make test".to_owned()]);
        deciders.retain(|program| !RUNNERS.contains(&program.as_str()));
        assert_eq!(deciders, ["run.js", "style"]);
    }
}
