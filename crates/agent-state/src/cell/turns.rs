//! Waiting for cells that a run holds, first come first served, and never for ever.
//!
//! A run can't release its lock while one of its calls waits for another. So each such wait is an
//! edge in one graph, from the cells that the caller's runs hold to those that it wants, and a wait
//! that would close a cycle is refused.
//!
//! A transaction keeps the turns that it has while it waits for the rest, or it could starve. Those
//! are edges too. But it has done nothing yet, so it breaks a cycle by giving them up.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use agent_interp::Ambient;
use tokio::sync::{OwnedMutexGuard, watch};

use super::{Cell, CellId};
use crate::WriteError;

/// The waits in progress that keep a cell from others. No other wait can be part of a cycle.
static WAITS: LazyLock<watch::Sender<Vec<Arc<Wait>>>> = LazyLock::new(watch::Sender::default);

pub(super) type Turn = OwnedMutexGuard<()>;

/// A run that may come to hold a cell. Clones are the same run.
#[derive(Clone, Default)]
pub(crate) struct Holder(Arc<AtomicU64>);

impl Holder {
    pub(super) fn set(&self, cell: Option<CellId>) {
        self.0.store(cell.map_or(0, CellId::get), Ordering::SeqCst);
    }

    fn holds(&self, cell: CellId) -> bool {
        self.0.load(Ordering::SeqCst) == cell.get()
    }
}

/// The holders that can't release their cells until a piece of code has finished.
#[derive(Clone, Default)]
pub(crate) struct Caller(pub(super) Vec<Holder>);

impl Caller {
    pub(crate) fn current() -> Self {
        let holds_a_cell = |holder: &&Holder| holder.0.load(Ordering::SeqCst) != 0;
        Self(Ambient::current().values().filter(holds_a_cell).cloned().collect())
    }
}

/// Takes the turn of each of `cells`, which are in the order of their ids.
pub(super) async fn take_turns(cells: &[&Cell], caller: Caller) -> Result<Vec<Turn>, WriteError> {
    let mut turns = Vec::with_capacity(cells.len());
    while let Some(cell) = cells.get(turns.len()) {
        if let Ok(turn) = Arc::clone(&cell.turn).try_lock_owned() {
            turns.push(turn);
            continue;
        }
        let ids = |cells: &[&Cell]| cells.iter().map(|cell| cell.id).collect();
        let (kept, wanted) = cells.split_at(turns.len());
        let wait = Wait { caller: caller.clone(), kept: ids(kept), wanted: ids(wanted) };
        let listed = Listed::new(wait)?;
        tokio::select! {
            biased;
            turn = Arc::clone(&cell.turn).lock_owned() => turns.push(turn),
            () = listed.must_give_way(), if !kept.is_empty() => turns.clear(),
        }
    }
    Ok(turns)
}

struct Wait {
    caller: Caller,
    /// The cells whose turn it has, by id.
    kept: Vec<CellId>,
    wanted: Vec<CellId>,
}

impl Wait {
    fn holds(&self, cell: CellId) -> bool {
        self.caller.0.iter().any(|holder| holder.holds(cell))
    }

    fn keeps(&self, cell: CellId) -> bool {
        self.kept.binary_search(&cell).is_ok()
    }

    /// The cells that must come free before this wait ends, if a wait ties up those it `blocks`.
    fn needs(&self, waits: &[Arc<Self>], blocks: fn(&Self, CellId) -> bool) -> HashSet<CellId> {
        let (mut needed, mut pending) = (HashSet::new(), self.wanted.clone());
        while let Some(cell) = pending.pop() {
            if needed.insert(cell) {
                let blockers = waits.iter().filter(|wait| blocks(wait, cell));
                pending.extend(blockers.flat_map(|wait| &wait.wanted));
            }
        }
        needed
    }
}

/// A wait, which is in [`WAITS`] until this is dropped, if it belongs there.
struct Listed(Option<Arc<Wait>>);

impl Listed {
    fn new(wait: Wait) -> Result<Self, WriteError> {
        if wait.caller.0.is_empty() && wait.kept.is_empty() {
            return Ok(Self(None));
        }
        let wait = Arc::new(wait);
        let can_end = WAITS.send_if_modified(|waits| {
            let can_end = !wait.needs(waits, Wait::holds).into_iter().any(|cell| wait.holds(cell));
            waits.extend(can_end.then(|| Arc::clone(&wait)));
            can_end
        });
        if can_end { Ok(Self(Some(wait))) } else { Err(WriteError::WouldDeadlock) }
    }

    /// Ready once this wait can't end unless the turns that it keeps are given up.
    async fn must_give_way(&self) {
        let needs_its_own = |waits: &Vec<Arc<Wait>>| {
            self.0.as_ref().is_some_and(|wait| {
                let needed =
                    wait.needs(waits, |other, cell| other.holds(cell) || other.keeps(cell));
                needed.into_iter().any(|cell| wait.keeps(cell))
            })
        };
        // The sender is static, so this can't fail.
        let _ = WAITS.subscribe().wait_for(needs_its_own).await;
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        if let Some(ended) = &self.0 {
            // Nobody is woken: one edge fewer makes no cycle.
            WAITS.send_if_modified(|waits| {
                waits.retain(|wait| !Arc::ptr_eq(wait, ended));
                false
            });
        }
    }
}
