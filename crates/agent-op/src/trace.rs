//! The record of what happened in a run.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Event;
use crate::chain::Chain;

/// A run's events, in order. Cloning it takes constant time, and displaying it gives a line each.
#[derive(Clone, Default, PartialEq)]
pub struct Trace(Chain<Entry>);

/// An event, with when and where it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The time since the run began, not counting time spent suspended.
    pub at: Duration,
    /// The branch that it belongs to.
    #[serde(default, skip_serializing_if = "Branch::is_root")]
    pub branch: Branch,
    /// What happened.
    pub event: Event,
}

impl Trace {
    /// Appends an entry.
    pub fn push(&mut self, entry: Entry) {
        self.0.push(entry);
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether nothing has happened.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All the entries, oldest first. This takes time in proportion to their number.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> + ExactSizeIterator {
        self.0.iter()
    }

    /// The entries, newest first. This takes time only for those that are read.
    pub fn newest_first(&self) -> impl Iterator<Item = &Entry> {
        self.0.newest_first()
    }

    /// All the events, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + ExactSizeIterator {
        self.entries().map(|entry| &entry.event)
    }
}

impl FromIterator<Entry> for Trace {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut trace = Self::default();
        entries.into_iter().for_each(|entry| trace.push(entry));
        trace
    }
}

/// Leaves times out, so that it suits a snapshot test.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries().try_for_each(|Entry { branch, event, .. }| match branch.is_root() {
            true => writeln!(f, "{event}"),
            false => writeln!(f, "[{branch}] {event}"),
        })
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries()).finish()
    }
}

impl Serialize for Trace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries())
    }
}

/// A place in a run's tree of `par` and `race` branches, shown like `0.2`. The default is the root.
#[derive(Clone, Default, PartialEq)]
pub struct Branch(Chain<u32>);

impl Branch {
    /// The branch with this index inside this one.
    pub fn child(&self, index: u32) -> Self {
        let mut child = self.clone();
        child.0.push(index);
        child
    }

    /// Whether this is the program outside any `par` or `race`.
    pub fn is_root(&self) -> bool {
        self.0.len() == 0
    }

    /// The index at each level, outermost first.
    pub fn path(&self) -> Vec<u32> {
        self.0.iter().copied().collect()
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}

impl fmt::Debug for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Branch({self})")
    }
}

impl Serialize for Branch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter())
    }
}

impl<'de> Deserialize<'de> for Branch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = Vec::<u32>::deserialize(deserializer)?;
        Ok(path.into_iter().fold(Self::default(), |branch, index| branch.child(index)))
    }
}
