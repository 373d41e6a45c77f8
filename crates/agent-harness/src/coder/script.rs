//! A rough reading of shell commands: enough to tell which programs and files they name.

use std::borrow::Cow;

/// Programs that run the file, or the command, that follows their options.
const RUNNERS: &str = "sh bash zsh dash source . python python3 node deno bun tsx ts-node ruby \
    perl php lua bats tclsh Rscript env exec time timeout nice uv run poetry npx \
    if then else do while until ! {";

/// `text` as one word of a command.
pub(super) fn quote(text: &str) -> String {
    shlex::try_quote(text).map(Cow::into_owned).unwrap_or_default()
}

/// Everything in `text` that could be a path, less any leading `./`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;&|()<>=,:[]{}$\\".contains(c));
    words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty())
}

/// Whether a task speaks of a file or program, by its path or its name.
pub(super) fn mentions(task: &str, path: &str) -> bool {
    let name = |path: &str| {
        path.trim_end_matches(['.', '/', '!', '?']).rsplit('/').next().map(str::to_owned)
    };
    words(task).any(|word| name(word) == name(path))
}

/// The programs and scripts in `line` whose exit status can decide its own. One whose output is
/// piped or captured is being examined, and is left out.
pub(super) fn deciders(line: &str) -> Vec<String> {
    let line = without_substitutions(line).replace("||", ";").replace("&&", ";");
    let last_stages = line.split([';', '\n']).filter_map(|pipeline| pipeline.rsplit('|').next());
    last_stages.filter_map(|command| program(command.trim_matches([' ', '(', ')']))).collect()
}

fn program(command: &str) -> Option<String> {
    let words = shlex::split(command).unwrap_or_else(|| words(command).map(Into::into).collect());
    let is_lead_in = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        RUNNERS.split(' ').any(|runner| runner == name)
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || word.contains('=')
    };
    let at = words.iter().position(|word| !is_lead_in(word))?;
    match at.checked_sub(1).map(|before| &*words[before]) {
        Some("-c") => deciders(&words[at]).pop(),
        _ => Some(words[at].trim_start_matches("./").to_owned()),
    }
}

fn without_substitutions(line: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0);
    for c in line.chars() {
        match c {
            '(' if depth > 0 || kept.ends_with('$') => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_decides_unless_its_output_is_examined() {
        for (line, expected) in [
            ("sh check.sh", &["check.sh"][..]),
            ("CI=1 timeout 5 bash -e './my check.sh' fast", &["my check.sh"]),
            ("bash -c 'cd a; ./run'", &["run"]),
            (
                "make && .venv/bin/python3 tools/gate.py || exit 1",
                &["make", "tools/gate.py", "exit"],
            ),
            ("sh greet.sh | grep -q hello", &["grep"]),
            ("test \"$(sh add.sh 2 3)\" = 5", &["test"]),
        ] {
            assert_eq!(deciders(line), expected, "{line}");
        }
    }
}
