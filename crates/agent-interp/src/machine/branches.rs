//! What `par` and `race` make of the endings of their branches.

use agent_op::Opaque;

use super::fiber::{Abort, Ending, Program, Then};

pub(super) enum Branches<S: 'static> {
    Par {
        results: Result<Vec<Option<Opaque>>, Abort>,
        next: Then<S, Vec<Opaque>>,
    },
    /// `best` is the index and ending of the winner or, until there is one, of the leading loser.
    Race {
        best: (u32, Ending),
        next: Then<S, Opaque>,
    },
}

impl<S> Branches<S> {
    /// Notes a branch's ending, and says whether it decides the whole, so that the rest must stop.
    pub(super) fn note(&mut self, index: u32, ending: Ending) -> bool {
        match (self, ending) {
            (Self::Par { results: Err(_), .. } | Self::Race { best: (_, Ok(_)), .. }, _) => false,
            (Self::Par { results: Ok(results), .. }, Ok(value)) => {
                results[index as usize] = Some(value);
                false
            }
            (Self::Par { results, .. }, Err(abort)) => {
                *results = Err(abort);
                true
            }
            (Self::Race { best, .. }, Ok(value)) => {
                *best = (index, Ok(value));
                true
            }
            (Self::Race { best, .. }, Err(abort)) => {
                // A cancellation outranks any failure, or `attempt` could catch it.
                let cancelled = matches!(best.1, Err(Abort::Cancelled));
                if !cancelled && (matches!(abort, Abort::Cancelled) || index < best.0) {
                    *best = (index, Err(abort));
                }
                false
            }
        }
    }

    /// The rest of the program, once every branch has ended.
    pub(super) fn conclude(self) -> Result<Program<S>, Abort> {
        match self {
            Self::Par { results, next } => {
                Ok(next.resume(results?.into_iter().flatten().collect()))
            }
            Self::Race { best: (_, ending), next } => Ok(next.resume(ending?)),
        }
    }
}
