//! Values that must reach no model and no journal.

use std::fmt;
use std::sync::{Arc, LazyLock};

/// What stands in for a secret.
pub(crate) const REDACTED: &str = "[redacted]";

/// Anything shorter is a placeholder, and would match ordinary text.
const SHORTEST: usize = 8;
/// The same for values that only their variable's name gives away, as in `DB_PASSWORD=postgres`.
const SHORTEST_GUESSED: usize = 12;
const TELLING_WORDS: &[&str] = &["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];

/// Strings to redact. Cloning takes constant time, and `Debug` shows none of them.
///
/// ```
/// let secrets = agent_tools::Secrets::default().with(["correct-horse"]);
/// assert_eq!(secrets.redact("key=correct-horse"), "key=[redacted]");
/// ```
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    /// The values of this process's variables that are named like credentials, such as
    /// `OPENAI_API_KEY` and `GITHUB_TOKEN`, as they were at the first call.
    pub fn from_env() -> Self {
        static FOUND: LazyLock<Secrets> = LazyLock::new(|| {
            Secrets::default().with(std::env::vars_os().filter_map(|(name, value)| {
                let value = value.into_string().ok()?;
                is_credential(name.to_str()?, &value).then_some(value)
            }))
        });
        FOUND.clone()
    }

    /// Adds values. Those under 8 bytes are ignored, since they would match ordinary text.
    #[must_use]
    pub fn with(self, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut all = self.0.to_vec();
        for value in values {
            // Tools number and cut text by lines, so each line is a secret of its own.
            let lines = value.as_ref().lines().map(str::trim);
            all.extend(lines.filter(|line| line.len() >= SHORTEST).map(str::to_owned));
        }
        // Longest first, or a secret that holds another would be left half visible.
        all.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        all.dedup();
        Self(all.into())
    }

    /// `text`, with `[redacted]` in place of each secret.
    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.0.iter() {
            if text.contains(secret) {
                text = text.replace(secret, REDACTED);
            }
        }
        text
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// How much of `text` can be redacted now, whatever text follows it.
    pub(crate) fn settled(&self, text: &str) -> usize {
        let mut cut = text.len();
        // Moving the cut back may land it inside another secret.
        while let Some(start) = self.0.iter().find_map(|secret| straddling(secret, text, cut)) {
            cut = start;
        }
        cut
    }
}

/// Where `secret` starts, or may be starting, if it does so before `cut` and ends after it.
fn straddling(secret: &str, text: &str, cut: usize) -> Option<usize> {
    // A secret that overlaps itself could otherwise hold back a stream of any length.
    let earliest = (cut + 1).saturating_sub(secret.len()).max(text.len().saturating_sub(1 << 16));
    (earliest..cut).find(|&start| {
        text.get(start..).is_some_and(|rest| rest.starts_with(secret) || secret.starts_with(rest))
    })
}

fn is_credential(name: &str, value: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or(name).to_ascii_uppercase();
    let is_path = value.starts_with(['/', '~']) && value.contains('.');
    value.len() >= SHORTEST_GUESSED && !is_path && TELLING_WORDS.contains(&last_word.as_str())
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.0.len())
    }
}
