//! Reads a TOML file that a person wrote, and points at what is wrong in it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

const MOST_BYTES: u64 = 1 << 20;
/// How many characters of a line are shown on each side of a mistake.
const EXCERPT: usize = 60;

/// The text of a TOML file.
///
/// ```
/// #[derive(Debug, serde::Deserialize)]
/// #[serde(deny_unknown_fields)]
/// struct Settings {
///     retries: u32,
/// }
///
/// let file = agent_harness::toml_file::TomlFile::new("my.toml", "retires = 3");
/// let mistake = file.parse::<Settings>().unwrap_err().to_string();
/// assert!(mistake.starts_with("my.toml:1:1: unknown key `retires`; did you mean `retries`?"));
/// ```
#[derive(Clone, Debug)]
pub struct TomlFile {
    path: PathBuf,
    text: String,
}

/// What is wrong with a file, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mistake {
    path: PathBuf,
    spot: Option<Spot>,
    message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Spot {
    line: usize,
    column: usize,
    /// The line, cut in two at the mistake, unless it may hold a secret.
    excerpt: Option<(String, String)>,
}

impl TomlFile {
    /// Reads UTF-8 text of up to 1 MiB.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Mistake> {
        let path = path.as_ref();
        read_text(path).map(|text| Self { path: path.to_owned(), text }).map_err(|error| Mistake {
            path: path.to_owned(),
            spot: None,
            message: format!("can't read it: {error}"),
        })
    }

    /// A file whose text is already at hand. `path` is only shown.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        Self { path: path.into(), text: plain(text) }
    }

    /// The text, with no byte order mark, and LF for CRLF.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file as a `T`, which should have `#[serde(deny_unknown_fields)]`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let first = self.text.get(span.start..).and_then(|rest| rest.chars().next());
            let message = match first.filter(|c| c.is_whitespace() && !c.is_ascii()) {
                Some(space) => format!("{space:?} only looks like a space; type a plain one"),
                None => reword(error.message()),
            };
            self.mistake(span, message)
        })
    }

    /// A mistake that the caller found, at the span of a [`toml::Spanned`] value.
    pub fn mistake(&self, span: Range<usize>, message: impl Into<String>) -> Mistake {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(span.start));
        let start = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.split('\n').next().unwrap_or_default();
        let column = start.chars().count();
        let visible = |c: char| if c.is_control() { ' ' } else { c };
        let excerpt = (!sets_secret(&[start, rest].concat())).then(|| {
            let left = start.chars().skip(column.saturating_sub(EXCERPT));
            (left.map(visible).collect(), rest.chars().take(EXCERPT).map(visible).collect())
        });
        let spot = Spot { line: before.matches('\n').count() + 1, column: column + 1, excerpt };
        Mistake { path: self.path.clone(), spot: Some(spot), message: message.into() }
    }

    /// A mistake at the first `needle` from `start` on, or else at `start`.
    pub(crate) fn mistake_at(&self, start: usize, needle: &str, message: String) -> Mistake {
        let offset = self.text.get(start..).and_then(|text| text.find(needle)).unwrap_or(0);
        self.mistake(start + offset..start + offset + needle.len(), message)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, message) = (self.path.display(), &self.message);
        let Some(Spot { line, column, excerpt }) = &self.spot else {
            return write!(f, "{path}: {message}");
        };
        write!(f, "{path}:{line}:{column}: {message}")?;
        let Some((before, after)) = excerpt else { return Ok(()) };
        write!(f, "\n    {before}{after}\n    {}^", " ".repeat(before.chars().count()))
    }
}

/// `path`, with the home folder in place of a leading `~`, as a shell would have it.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The text of a small file, without what Windows editors add.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    let text = String::from_utf8(bytes);
    Ok(plain(&text.map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?))
}

/// People try `api_key = "..."`, and a message about that line may reach a log or a chat.
fn sets_secret(line: &str) -> bool {
    let key = line.split('=').next().unwrap_or(line).trim().to_ascii_lowercase();
    ["key", "token", "secret", "password"].iter().any(|word| key.ends_with(word))
}

fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Puts the messages of serde and the parser in the words of the file, with a suggestion.
fn reword(message: &str) -> String {
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("{key} is missing; add it");
    }
    for (prefix, what) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((found, expected)) =
            message.strip_prefix(prefix).and_then(|m| m.split_once("`, "))
        {
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            return format!(
                "unknown {what} `{}`; {}",
                found.escape_debug(),
                suggest(found, &known)
            );
        }
    }
    let advice = [
        ("invalid float", "this is not a number; put text in straight quotes"),
        ("invalid boolean", "this is not true or false; put text in straight quotes"),
        ("string values must be quoted", "put text in straight quotes"),
        ("missing escaped value", "a backslash is special in \"...\"; double it, or use '...'"),
        ("duplicate key", "this key is already set above; remove one of them"),
    ];
    if let Some((_, advice)) = advice.iter().find(|(start, _)| message.starts_with(start)) {
        return (*advice).to_owned();
    }
    let plainer = [
        ("expected u32", "expected a whole number from 0 up, with no quotes"),
        ("expected u64", "expected a whole number from 0 up, with no quotes"),
        ("expected a nonzero u32", "expected a whole number from 1 up, with no quotes"),
        ("expected a boolean", "expected true or false, with no quotes"),
        ("expected a sequence", "expected a list, in square brackets"),
        ("expected a string", "expected text, in quotes"),
        ("expected a map", "expected a table"),
    ];
    let reworded =
        plainer.iter().find_map(|(rust, plain)| Some([message.strip_suffix(rust)?, plain]));
    reworded.map_or_else(|| message.to_owned(), |parts| parts.concat())
}

fn suggest(found: &str, known: &[&str]) -> String {
    match closest(found, known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "remove it".to_owned(),
        None => format!("use one of `{}`", known.join("`, `")),
    }
}

/// The known name that `found` is most likely a slip for.
pub(crate) fn closest<'a>(found: &str, known: &[&'a str]) -> Option<&'a str> {
    let found = found.to_lowercase().replace('-', "_");
    let score = |name: &str| {
        let (shorter, longer) =
            if found.len() < name.len() { (&*found, name) } else { (name, &*found) };
        let part = shorter.len() >= 4 && longer.contains(shorter);
        strsim::jaro_winkler(&found, name).max(if part { 0.85 } else { 0.0 })
    };
    let scored = known.iter().map(|name| (score(name), *name));
    scored.filter(|(score, _)| *score >= 0.85).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
