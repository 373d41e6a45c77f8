//! Work already done on a prefix of a prompt, kept with that prefix and dropped with it.

use std::any::Any;

use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Memo(Mutex<Vec<(u64, Box<dyn Any + Send>)>>);

impl Memo {
    pub(super) fn get<T: Clone + 'static>(&self, key: u64) -> Option<T> {
        let entries = self.0.lock();
        entries
            .iter()
            .filter(|(k, _)| *k == key)
            .find_map(|(_, value)| value.downcast_ref())
            .cloned()
    }

    pub(super) fn set<T: Send + 'static>(&self, key: u64, value: T) {
        let mut entries = self.0.lock();
        // Nearly every prefix meets one wire format, and there may be millions of prefixes.
        entries.reserve_exact(1);
        entries.push((key, Box::new(value)));
    }
}
