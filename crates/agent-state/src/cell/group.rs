//! Reading and writing several cells as one.

use super::{Caller, Cell, Mode, Value, take_turns};
use crate::WriteError;

/// Cells as a caller named them, and in the order for locking.
pub(crate) struct Group<'a> {
    named: Vec<&'a Cell>,
    /// By id, and each only once.
    ordered: Vec<&'a Cell>,
}

impl<'a> Group<'a> {
    pub(crate) fn new(named: Vec<&'a Cell>) -> Self {
        let mut ordered = named.clone();
        ordered.sort_unstable_by_key(|cell| cell.id);
        ordered.dedup_by_key(|cell| cell.id);
        Self { named, ordered }
    }

    /// The values that the cells had at one moment.
    pub(crate) fn read(&self) -> Vec<Value> {
        let current: Vec<_> = self.ordered.iter().map(|cell| cell.current.read()).collect();
        self.places().map(|place| current[place].value.clone()).collect()
    }

    /// Runs `change` while none of the cells has another writer, and publishes its values at once.
    pub(crate) async fn write<A>(
        &self,
        caller: impl FnOnce() -> Caller,
        change: impl FnOnce(Vec<Value>) -> (Vec<Value>, A),
    ) -> Result<A, WriteError> {
        if self.ordered.len() < self.named.len() {
            return Err(WriteError::SameStateTwice);
        }
        let lock_all = || self.ordered.iter().map(|cell| cell.writing.lock()).collect::<Vec<_>>();
        {
            let writing = lock_all();
            if writing.iter().all(|mode| **mode == Mode::Open) {
                return Ok(self.apply(writing, change));
            }
        }
        let _turns = take_turns(&self.ordered, caller()).await?;
        Ok(self.apply(lock_all(), change))
    }

    fn apply<A>(
        &self,
        writing: impl Drop,
        change: impl FnOnce(Vec<Value>) -> (Vec<Value>, A),
    ) -> A {
        let (values, result) = change(self.read());
        let mut current: Vec<_> = self.ordered.iter().map(|cell| cell.current.write()).collect();
        let _old: Vec<_> =
            self.places().zip(values).map(|(place, value)| current[place].replace(value)).collect();
        drop((current, writing));
        self.ordered.iter().for_each(|cell| cell.changed.notify_waiters());
        result
    }

    /// Where each named cell is among the ordered ones.
    fn places(&self) -> impl Iterator<Item = usize> {
        self.named.iter().map(|named| self.ordered.partition_point(|cell| cell.id < named.id))
    }
}
