//! Reading and changing several states as one.

use std::sync::Arc;

use tokio::task::coop::consume_budget;

use crate::cell::{Caller, Cell, Group, Value};
use crate::shared::typed;
use crate::{SharedState, WriteError};

/// Changes several states atomically, and gives what `update` returns.
///
/// In all else it is like [`SharedState::modify`]. Transactions never deadlock, in whatever order
/// they name their states.
///
/// ```
/// use agent_state::{SharedState, snapshot, transact};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), agent_state::WriteError> {
/// let (waiting, started) = (SharedState::new(vec!["lint"]), SharedState::new(0));
/// let job = transact((&waiting, &started), |(waiting, started)| {
///     waiting.pop().inspect(|_| *started += 1)
/// });
/// assert_eq!(job.await?, Some("lint"));
///
/// let (waiting, started) = snapshot((&waiting, &started));
/// assert_eq!((waiting.len(), *started), (0, 1));
/// # Ok(())
/// # }
/// ```
pub async fn transact<T: States, A>(
    states: T,
    update: impl FnOnce(&mut T::Values) -> A,
) -> Result<A, WriteError> {
    consume_budget().await;
    let change = |values: Vec<Value>| {
        let mut copies = T::copy(states.assemble(&mut values.into_iter()));
        let result = update(&mut copies);
        let mut values = Vec::new();
        states.take_apart(copies, &mut values);
        (values, result)
    };
    group(&states).write(Caller::current, change).await
}

/// The values that several states had at one moment. It never sees half of a transaction and, like
/// [`SharedState::read`], waits for no writer or holder.
pub fn snapshot<T: States>(states: T) -> T::Snapshots {
    states.assemble(&mut group(&states).read().into_iter())
}

fn group(states: &impl States) -> Group<'_> {
    let mut cells = Vec::new();
    states.list(&mut cells);
    Group::new(cells)
}

/// The states of a transaction: a `&SharedState`, a slice of states, or a tuple of two to four of
/// these.
pub trait States {
    /// What [`transact`] changes: the values, in the same shape.
    type Values;
    /// What [`snapshot`] gives: an [`Arc`] of each value, in the same shape.
    type Snapshots;

    #[doc(hidden)]
    fn list<'a>(&'a self, cells: &mut Vec<&'a Cell>);
    #[doc(hidden)]
    fn assemble(&self, values: &mut impl Iterator<Item = Value>) -> Self::Snapshots;
    #[doc(hidden)]
    fn copy(snapshots: Self::Snapshots) -> Self::Values;
    #[doc(hidden)]
    fn take_apart(&self, copies: Self::Values, values: &mut Vec<Value>);
}

impl<S: Clone + Send + Sync + 'static> States for &SharedState<S> {
    type Values = S;
    type Snapshots = Arc<S>;

    fn list<'a>(&'a self, cells: &mut Vec<&'a Cell>) {
        cells.push(&self.cell);
    }

    fn assemble(&self, values: &mut impl Iterator<Item = Value>) -> Arc<S> {
        typed(values.next().expect("a group gives a value for each cell that was listed"))
    }

    fn copy(snapshot: Arc<S>) -> S {
        S::clone(&snapshot)
    }

    fn take_apart(&self, copy: S, values: &mut Vec<Value>) {
        values.push(Arc::new(copy));
    }
}

/// Any number of states of one type. A transaction that changes the number of values panics.
impl<S: Clone + Send + Sync + 'static> States for &[SharedState<S>] {
    type Values = Box<[S]>;
    type Snapshots = Vec<Arc<S>>;

    fn list<'a>(&'a self, cells: &mut Vec<&'a Cell>) {
        cells.extend(self.iter().map(|state| &*state.cell));
    }

    fn assemble(&self, values: &mut impl Iterator<Item = Value>) -> Vec<Arc<S>> {
        values.take(self.len()).map(typed).collect()
    }

    fn copy(snapshots: Vec<Arc<S>>) -> Box<[S]> {
        snapshots.into_iter().map(Arc::unwrap_or_clone).collect()
    }

    fn take_apart(&self, copies: Box<[S]>, values: &mut Vec<Value>) {
        assert_eq!(copies.len(), self.len(), "a transaction must leave one value for each state");
        values.extend(copies.into_iter().map(|copy| Arc::new(copy) as Value));
    }
}

macro_rules! tuple_of_states {
    ($($part:ident $index:tt),+) => {
        impl<$($part: States),+> States for ($($part,)+) {
            type Values = ($($part::Values,)+);
            type Snapshots = ($($part::Snapshots,)+);

            fn list<'a>(&'a self, cells: &mut Vec<&'a Cell>) {
                $(self.$index.list(cells);)+
            }

            fn assemble(&self, values: &mut impl Iterator<Item = Value>) -> Self::Snapshots {
                ($(self.$index.assemble(values),)+)
            }

            fn copy(snapshots: Self::Snapshots) -> Self::Values {
                ($($part::copy(snapshots.$index),)+)
            }

            fn take_apart(&self, copies: Self::Values, values: &mut Vec<Value>) {
                $(self.$index.take_apart(copies.$index, values);)+
            }
        }
    };
}

tuple_of_states!(A 0, B 1);
tuple_of_states!(A 0, B 1, C 2);
tuple_of_states!(A 0, B 1, C 2, D 3);
