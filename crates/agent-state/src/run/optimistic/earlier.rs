//! The results of earlier attempts, each of which a later attempt may use once.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A branch's index at each level of `par` and `race`, outermost first.
pub(super) type Path = Vec<u32>;

/// Where the result of one call is left, once it has one.
pub(super) type Slot<T> = Arc<Mutex<Option<T>>>;

/// Results by what was asked, where, and in which order.
///
/// Two identical calls in one attempt are two calls: three samples of a prompt stay three samples,
/// and a mail that the program sends twice is sent twice.
pub(super) struct Earlier<K, T> {
    unused: BTreeMap<(K, Path, usize), Slot<T>>,
    /// The calls of the attempt in progress, in order.
    current: Vec<(K, Path, Slot<T>)>,
    calls_filed: usize,
}

impl<K: Clone + Ord, T> Earlier<K, T> {
    /// Makes every result so far available again.
    pub(super) fn next_attempt(&mut self) {
        for (key, path, slot) in self.current.drain(..) {
            if slot.lock().is_some() {
                self.calls_filed += 1;
                self.unused.insert((key, path, self.calls_filed), slot);
            }
        }
    }

    /// A slot that holds the result of such a call, or else an empty one to fill.
    ///
    /// One from the same branch is preferred. Any will do, since a changed state may have moved the
    /// call to another.
    pub(super) fn claim(&mut self, key: K, path: &Path) -> Slot<T> {
        let first_from = |from: &[u32]| {
            let (found, _) = self.unused.range((key.clone(), from.to_vec(), 0)..).next()?;
            (found.0 == key).then(|| found.clone())
        };
        let found = first_from(path).filter(|found| found.1 == *path).or_else(|| first_from(&[]));
        let slot = found.and_then(|found| self.unused.remove(&found)).unwrap_or_default();
        self.current.push((key, path.clone(), Arc::clone(&slot)));
        slot
    }
}

impl<K, T> Default for Earlier<K, T> {
    fn default() -> Self {
        Self { unused: BTreeMap::new(), current: Vec::new(), calls_filed: 0 }
    }
}
