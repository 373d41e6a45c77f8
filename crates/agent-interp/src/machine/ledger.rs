//! Budgets: reserve the worst case before a call, and settle when it ends.
//!
//! Invariant: for every limit, what is spent plus what is reserved is within its budget, as long
//! as providers keep to the output cap and to the bound on input.

use std::collections::VecDeque;
use std::iter;

use agent_op::{Budget, Exhausted, Price, Spend, Usd};
use slotmap::SlotMap;

use super::fiber::FiberId;

/// A reply shorter than this is unlikely to be of use, so a cap is never lowered further.
const USEFUL_OUTPUT_TOKENS: u32 = 256;

slotmap::new_key_type! {
    pub(super) struct LimitId;
}

/// The tree of open limits. Its root is the run's own budget.
pub(super) struct Ledger {
    limits: SlotMap<LimitId, Limit>,
    root: LimitId,
    /// Limits with parked calls, under which a reservation has settled since.
    freed: VecDeque<LimitId>,
}

#[derive(Default)]
struct Limit {
    parent: Option<LimitId>,
    /// The fiber to cancel when it is exhausted. The root has none.
    body: Option<FiberId>,
    budget: Budget,
    spent: Spend,
    reserved_cost: Usd,
    reserved_tokens: u64,
    reservations: u32,
    /// Calls that may fit when a reservation settles.
    parked: VecDeque<FiberId>,
    exhausted: Option<Exhausted>,
}

/// The size of a call that wants to go out.
pub(super) struct Demand<'a> {
    pub(super) price: Option<&'a Price>,
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u32,
}

pub(super) enum Ruling {
    Granted(Reservation),
    /// It may fit this limit once reservations settle.
    Wait(LimitId),
    Refused(LimitId, Exhausted),
    /// There is a ceiling on cost, and no price.
    Unpriced,
}

pub(super) struct Reservation {
    limit: LimitId,
    pub(super) worst_case: Spend,
    pub(super) output_cap: u32,
    /// The limit that made the cap lower than the call wanted.
    pub(super) lowered_by: Option<(LimitId, Exhausted)>,
}

impl Ledger {
    pub(super) fn new() -> Self {
        let mut limits = SlotMap::with_capacity_and_key(1);
        let root = limits.insert(Limit::default());
        Self { limits, root, freed: VecDeque::new() }
    }

    pub(super) fn root(&self) -> LimitId {
        self.root
    }

    pub(super) fn set_run_budget(&mut self, budget: Budget) {
        self.limits[self.root].budget = budget;
    }

    pub(super) fn run_budget(&self) -> Budget {
        self.limits[self.root].budget
    }

    pub(super) fn run_spend(&self) -> Spend {
        self.limits[self.root].spent
    }

    pub(super) fn open(&mut self, parent: LimitId, budget: Budget) -> LimitId {
        self.limits.insert(Limit { parent: Some(parent), budget, ..Limit::default() })
    }

    pub(super) fn set_body(&mut self, id: LimitId, body: FiberId) {
        self.limits[id].body = Some(body);
    }

    /// Marks a limit as exhausted, and gives the fiber to cancel.
    pub(super) fn exhaust(&mut self, id: LimitId, exhausted: Exhausted) -> Option<FiberId> {
        let limit = &mut self.limits[id];
        limit.exhausted.get_or_insert(exhausted);
        limit.body
    }

    /// Removes a limit whose body has ended, and says whether it was exhausted.
    pub(super) fn close(&mut self, id: LimitId) -> Option<Exhausted> {
        self.limits.remove(id)?.exhausted
    }

    /// Reserves a call against `innermost` and every limit around it, or says why not.
    pub(super) fn reserve(&mut self, innermost: LimitId, demand: &Demand<'_>) -> Ruling {
        if demand.price.is_none() && self.chain(innermost).any(|(_, l)| l.budget.cost.is_some()) {
            return Ruling::Unpriced;
        }
        // A limit with nothing reserved will never have more room than it has now.
        let (mut output_cap, mut lowered_by) = (demand.output_tokens, None);
        for (id, limit) in self.chain(innermost).filter(|(_, limit)| limit.reservations == 0) {
            let (room, kind) = limit.room_for_output(demand);
            if room < USEFUL_OUTPUT_TOKENS.min(demand.output_tokens) {
                return Ruling::Refused(id, kind);
            }
            if room < output_cap {
                (output_cap, lowered_by) = (room, Some((id, kind)));
            }
        }
        let full = self.chain(innermost).find(|(_, l)| l.room_for_output(demand).0 < output_cap);
        if let Some((id, _)) = full {
            return Ruling::Wait(id);
        }

        let (input_tokens, output_tokens) = (demand.input_tokens, output_cap.into());
        let cost = demand.price.map(|price| price.worst_case(input_tokens, output_tokens));
        let worst_case =
            Spend { cost: cost.unwrap_or_default(), input_tokens, output_tokens, estimated: true };
        self.for_chain(innermost, |_, limit| {
            limit.reserved_cost = limit.reserved_cost.saturating_add(worst_case.cost);
            limit.reserved_tokens = limit.reserved_tokens.saturating_add(worst_case.tokens());
            limit.reservations += 1;
        });
        Ruling::Granted(Reservation { limit: innermost, worst_case, output_cap, lowered_by })
    }

    /// Replaces a reservation with what the call is charged.
    pub(super) fn settle(&mut self, reservation: &Reservation, spend: Spend) {
        let mut freed = std::mem::take(&mut self.freed);
        let worst_case = reservation.worst_case;
        self.for_chain(reservation.limit, |id, limit| {
            limit.reserved_cost = limit.reserved_cost.saturating_sub(worst_case.cost);
            limit.reserved_tokens = limit.reserved_tokens.saturating_sub(worst_case.tokens());
            limit.reservations -= 1;
            limit.spent += spend;
            if !limit.parked.is_empty() {
                freed.push_back(id);
            }
        });
        self.freed = freed;
    }

    /// Keeps a call until a reservation under `id` settles. One that was just unparked from there
    /// keeps its place, and holds back those behind it, so a settlement costs no scan of them.
    pub(super) fn park(
        &mut self,
        id: LimitId,
        fiber: FiberId,
        unparked_from: Option<LimitId>,
        goes_first: bool,
    ) {
        let keeps_place = unparked_from == Some(id);
        if keeps_place {
            self.freed.pop_front();
        }
        match keeps_place || goes_first {
            true => self.limits[id].parked.push_front(fiber),
            false => self.limits[id].parked.push_back(fiber),
        }
    }

    /// Whether calls are waiting for room in `innermost`, or in a limit around it.
    pub(super) fn has_parked(&self, innermost: LimitId) -> bool {
        self.chain(innermost).any(|(_, limit)| !limit.parked.is_empty())
    }

    /// The next parked call that may fit now, and where it was parked.
    pub(super) fn unpark(&mut self) -> Option<(FiberId, LimitId)> {
        loop {
            let id = *self.freed.front()?;
            match self.limits.get_mut(id).and_then(|limit| limit.parked.pop_front()) {
                Some(fiber) => return Some((fiber, id)),
                None => self.freed.pop_front(),
            };
        }
    }

    fn chain(&self, innermost: LimitId) -> impl Iterator<Item = (LimitId, &Limit)> {
        iter::successors(Some(innermost), |id| self.limits[*id].parent)
            .map(|id| (id, &self.limits[id]))
    }

    fn for_chain(&mut self, innermost: LimitId, mut change: impl FnMut(LimitId, &mut Limit)) {
        let mut next = Some(innermost);
        while let Some(id) = next {
            change(id, &mut self.limits[id]);
            next = self.limits[id].parent;
        }
    }
}

impl Limit {
    /// The largest output cap that fits beside what is spent and reserved, and what bounds it.
    fn room_for_output(&self, demand: &Demand<'_>) -> (u32, Exhausted) {
        let left = self.budget.less(&self.spent);
        let by_tokens = left.tokens.map_or(u64::MAX, |tokens| {
            tokens.saturating_sub(self.reserved_tokens).saturating_sub(demand.input_tokens)
        });
        let by_cost = left.cost.zip(demand.price).map_or(u64::MAX, |(cost, price)| {
            let funds = cost.saturating_sub(self.reserved_cost);
            price.affordable_output(demand.input_tokens, funds).unwrap_or(0)
        });
        let kind = if by_cost <= by_tokens { Exhausted::Cost } else { Exhausted::Tokens };
        (by_cost.min(by_tokens).try_into().unwrap_or(u32::MAX), kind)
    }
}
