//! A rough reading of shell commands: enough to tell which programs and files they name.

use std::borrow::Cow;

/// Programs that run the file, or the command, that follows their options.
const RUNNERS: &str = "sh bash zsh dash python python3 node deno bun tsx ts-node ruby \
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
    last_stages(line).iter().flat_map(|command| programs(command)).collect()
}

/// The last command of each pipeline, less any `$(...)`.
fn last_stages(line: &str) -> Vec<String> {
    let (mut stages, mut stage) = (Vec::new(), String::new());
    let (mut quote, mut depth) = (None, 0);
    for c in line.replace("||", ";").replace("&&", ";").chars() {
        match c {
            '(' if depth > 0 || (stage.ends_with('$') && quote != Some('\'')) => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            ';' | '\n' | '(' | ')' if quote.is_none() => stages.push(std::mem::take(&mut stage)),
            '|' if quote.is_none() => stage.clear(),
            '"' | '\'' if quote.is_none_or(|open| open == c) => {
                quote = quote.xor(Some(c));
                stage.push(c);
            }
            _ => stage.push(c),
        }
    }
    stages.push(stage);
    stages
}

fn programs(command: &str) -> Vec<String> {
    let words = shlex::split(command).unwrap_or_else(|| words(command).map(Into::into).collect());
    let is_lead_in = |word: &str| {
        let name = word.rsplit_once("/bin/").map_or(word, |(_, name)| name);
        RUNNERS.split(' ').any(|runner| runner == name)
            || word.starts_with('-')
            || word.trim_end_matches(['s', 'm']).parse::<f32>().is_ok()
            || (word.contains('=') && !word.contains(';'))
    };
    match words.iter().position(|word| !is_lead_in(word)) {
        Some(at) if words[..at].last().is_some_and(|option| option == "-c") => deciders(&words[at]),
        Some(at) => vec![words[at].trim_start_matches("./").to_owned()],
        None => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_decides_unless_its_output_is_examined() {
        for (line, expected) in [
            ("sh check.sh", &["check.sh"][..]),
            ("CI=1 timeout 5 bash -e './my check.sh' fast", &["my check.sh"]),
            ("bash -c 'cd a; ./run'", &["cd", "run"]),
            (
                "make && .venv/bin/python3 tools/gate.py || exit 1",
                &["make", "tools/gate.py", "exit"],
            ),
            ("sh greet.sh | grep -q hello", &["grep"]),
            (". ./calc.sh; add 2 3", &[".", "add"]),
            ("test \"$(sh add.sh 2 3)\" = 5", &["test"]),
        ] {
            assert_eq!(deciders(line), expected, "{line}");
        }
    }
}
