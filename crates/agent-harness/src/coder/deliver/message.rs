//! Makes a commit message out of the model's last words, which may or may not be one.

const WIDTH: usize = 72;
/// Of a task that is quoted in the body, in bytes.
const LONGEST_QUOTE: usize = 1000;

const VERBS: &str = "accept add adjust align allow append apply avoid build bump cache call catch \
    change check clamp clarify clean close compute convert copy correct count cover create declare \
    define delete deprecate detect disable document drop emit enable enforce ensure escape exclude \
    explain export expose extend extract fix format generate guard handle hide ignore implement \
    import improve include increase initialize inline insert introduce keep let limit load log make \
    mark merge migrate move normalize optimize parse pass pin prefer preserve prevent print raise \
    read reduce refactor refuse reject release remove rename reorder repair replace report require \
    reset resolve restore retry return reuse revert rewrite round run save set show simplify skip \
    sort speed split stop store strip support switch test tidy treat trim update upgrade use \
    validate verify wrap write";
const IRREGULAR: [(&str, &str); 6] = [
    ("made", "make"),
    ("wrote", "write"),
    ("written", "write"),
    ("rewrote", "rewrite"),
    ("built", "build"),
    ("kept", "keep"),
];

/// What a model puts before its subject.
const LEAD_INS: [&str; 9] = [
    "commit message:",
    "subject:",
    "summary:",
    "please ",
    "i have ",
    "i've ",
    "i ",
    "we ",
    "successfully ",
];

/// No order begins with one of these.
const NOT_VERBS: &str =
    "a all an done everything here it my no now ok okay sure that the there these this";

/// An imperative subject, then why, then a trailer that names the run.
pub(super) fn write(summary: &str, task: &str, files: &str, run: &str) -> String {
    let (summary, task) = (plain(summary), plain(task));
    // A sentence that ends in a colon only announces the message.
    let summary = match summary.split_once('\n') {
        Some((first, rest))
            if first.trim_end_matches('*').ends_with(':')
                && first.to_lowercase().contains("commit message") =>
        {
            rest.trim()
        }
        _ => &summary,
    };
    let quoted_task = format!("Task: {}", crate::agent::compaction::clip(&task, LONGEST_QUOTE));
    let (subject, body) = match subject_of(summary) {
        Some((subject, "")) => (subject, quoted_task),
        Some((subject, rest)) => (subject, rest.to_owned()),
        None => {
            let subject = subject_of(&task)
                .map_or_else(|| shortened(&format!("Update {files}")), |(subject, _)| subject);
            // "Done." explains nothing, and nor does a tool's result that a small model has echoed.
            let is_prose =
                summary.split_whitespace().count() > 4 && !summary.starts_with(['<', '[', '{']);
            let account = if is_prose { summary } else { "" };
            (subject, format!("{quoted_task}\n\n{account}"))
        }
    };
    let body: Vec<_> = body.trim().lines().map(wrapped).collect();
    format!("{subject}\n\n{}\n\nBelay-Run: {run}\n", body.join("\n"))
}

/// `text` without control characters or code fences.
fn plain(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("```"));
    let clean = |line: &str| line.trim_end().replace(|c: char| c.is_control() && c != '\t', "");
    lines.map(clean).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The first sentence as an order, if it can be read as one, and the text that should follow it.
fn subject_of(text: &str) -> Option<(String, &str)> {
    let is_subject = |line: &str| line.chars().count() <= WIDTH && !line.ends_with(['.', '!']);
    // A full stop inside a line that is set apart as a subject is an abbreviation's.
    let stop = match text.split_once("\n\n") {
        Some((first, _)) if is_subject(first) => None,
        _ => text.find(". ").map(|at| at + 1),
    };
    let end = [text.find('\n'), stop].into_iter().flatten().min();
    let (sentence, rest) = text.split_at(end.unwrap_or(text.len()));
    let has_own_line = rest.starts_with("\n\n") && !sentence.ends_with(['.', '!', ':']);
    let mut sentence =
        sentence.trim_start_matches(['#', '*', ' ']).trim_end_matches(['*', '.', '!', ':']);
    for quote in ['"', '`'] {
        let inside = sentence.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
        sentence = inside.filter(|inside| !inside.contains(quote)).unwrap_or(sentence);
    }
    for lead_in in LEAD_INS {
        if sentence.get(..lead_in.len()).is_some_and(|start| start.eq_ignore_ascii_case(lead_in)) {
            sentence = sentence[lead_in.len()..].trim_start_matches(['*', ' ']);
        }
    }
    let (first, others) = sentence.split_once(' ')?;
    let word = first.to_lowercase();
    let subject = match imperative(&word) {
        Some(verb) => format!("{}{} {others}", verb[..1].to_uppercase(), &verb[1..]),
        // As in "fix(parser): keep quotes", or a verb that isn't listed.
        None if (is_prefix(first) || (has_own_line && first.starts_with(char::is_alphabetic)))
            && !NOT_VERBS.split(' ').any(|not| word.trim_end_matches([':', ',']) == not) =>
        {
            sentence.to_owned()
        }
        None => return None,
    };
    let fits = subject.chars().count() <= WIDTH;
    Some((shortened(&subject), if fits { rest.trim() } else { text }))
}

/// Whether `word` is like `fix:`, `fix(parser)!:` or `net/http:`.
fn is_prefix(word: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "()!/-_.".contains(c);
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.strip_suffix(':').is_some_and(|name| name.chars().all(fits))
}

/// The plain form of a verb such as "adds", "fixed" or "dropped".
fn imperative(word: &str) -> Option<&'static str> {
    let is_form_of = |verb: &&str| {
        let doubled = format!("{}ed", &verb[verb.len() - 1..]);
        word.strip_prefix(*verb)
            .is_some_and(|ending| ["", "s", "es", "d", "ed", &doubled].contains(&ending))
            || verb
                .strip_suffix('y')
                .and_then(|stem| word.strip_prefix(stem))
                .is_some_and(|ending| ending == "ied" || ending == "ies")
    };
    // "Tests pass" and "Checks passed" are reports.
    if word == "tests" || word == "checks" {
        return None;
    }
    let irregular = IRREGULAR.into_iter().find(|(form, _)| *form == word).map(|(_, verb)| verb);
    irregular.or_else(|| VERBS.split(' ').find(is_form_of))
}

/// Cuts a long subject at a clause if it can, and else at a word.
fn shortened(subject: &str) -> String {
    let Some((limit, _)) = subject.char_indices().nth(WIDTH) else { return subject.to_owned() };
    let head = &subject[..limit];
    let clauses = [", ", "; ", ": ", " so ", " by ", " and ", " because ", " which ", " with "];
    let clause =
        clauses.iter().filter_map(|joint| head.rfind(joint)).filter(|at| *at > WIDTH / 4).max();
    head[..clause.or(head.rfind(' ')).unwrap_or(limit)].trim_end_matches(',').to_owned()
}

/// Breaks a line of prose. An indented line is code, and is left alone.
fn wrapped(line: &str) -> String {
    if line.starts_with([' ', '\t']) {
        return line.to_owned();
    }
    let (mut text, mut column) = (String::new(), 0);
    for word in line.split(' ') {
        let width = word.chars().count();
        if column > 0 {
            let breaks = column + width > WIDTH;
            text.push(if breaks { '\n' } else { ' ' });
            column *= usize::from(!breaks);
        }
        text += word;
        column += width + 1;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_summary_gives_an_imperative_subject_and_a_reason() {
        let task = "Make the sum right";
        let because = "Task: Make the sum right";
        for (summary, task, subject, body) in [
            ("Fix the sum\n\nIt subtracted.", task, "Fix the sum", "It subtracted."),
            (
                "Commit message:\n```\nfix(calc): add\n\nIt subtracted.\n```",
                task,
                "fix(calc): add",
                "It subtracted.",
            ),
            ("I've dropped the minus. It was wrong.", task, "Drop the minus", "It was wrong."),
            ("**Subject:** Simplified `add`\r\n", task, "Simplify `add`", because),
            ("Untangle add\n\nIt was \u{1b}odd.", task, "Untangle add", "It was odd."),
            (r#"<r>[{"text": "Wrote a.rs (1 line)"}]</r>"#, task, "Make the sum right", because),
            ("Fix add vs. subtract\n\nIt was off.", task, "Fix add vs. subtract", "It was off."),
            ("Note: it works.", task, "Make the sum right", because),
            ("Done.", task, "Make the sum right", because),
            ("Tests pass.", "why is it 4?", "Update a.rs", "Task: why is it 4?"),
            (
                "Corrected the operator in the add function so that it returns the sum of both numbers.",
                task,
                "Correct the operator in the add function",
                "Corrected the operator in the add function so that it returns the sum of\nboth numbers.",
            ),
        ] {
            assert_eq!(
                write(summary, task, "a.rs", "r1"),
                format!("{subject}\n\n{body}\n\nBelay-Run: r1\n")
            );
        }
    }
}
