//! Reading a journal without the program that wrote it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use agent_op::{Entry, Event, Trace};
use serde_json::Value;

use super::record::{Record, Started, digest};
use crate::machine::Input;

/// A view of a run's records. It works even when the program has changed and can't be replayed.
#[derive(Clone, Copy, Debug)]
pub struct History<'a>(pub &'a [Record]);

impl<'a> History<'a> {
    /// The run's trace.
    pub fn trace(self) -> Trace {
        let mut arguments = HashMap::new();
        let mut trace = Trace::default();
        for record in self.0 {
            for (branch, event) in &record.events {
                let mut event = event.clone();
                match (&mut event, &record.input) {
                    (
                        Event::ModelFinished { call, response, .. },
                        Input::Replied { call: replied, result: Ok(reply) },
                    ) if call == replied => {
                        *response = reply.clone();
                        let written = reply.tool_calls.iter().map(|call| &call.arguments);
                        arguments.extend(written.map(|text| (digest(text), text)));
                    }
                    (
                        Event::ToolFinished { call, result },
                        Input::Returned { call: returned, result: whole },
                    ) if call == returned => *result = whole.clone(),
                    (Event::ToolStarted { args, asked_as: Some(_), .. }, _) => {
                        *args =
                            arguments.get(args).map_or_else(Arc::default, |text| Arc::clone(text));
                    }
                    _ => {}
                }
                trace.push(Entry { at: record.at(), branch: branch.clone(), event });
            }
        }
        trace
    }

    /// Each checkpoint's name, with the records up to it. Resuming from those forks the run there.
    pub fn checkpoints(self) -> impl Iterator<Item = (&'a str, &'a [Record])> {
        self.0.iter().enumerate().flat_map(move |(position, record)| {
            record.events().filter_map(move |event| match event {
                Event::Checkpoint(name) => Some((name.as_str(), &self.0[..=position])),
                _ => None,
            })
        })
    }

    /// The results of the successful calls of the tool or [`effect`](agent_op::effect) `name`.
    pub fn results_of(self, name: &str) -> Vec<&'a Value> {
        let label = Started::tool_label(name);
        let (mut calls, mut results) = (HashSet::new(), Vec::new());
        for record in self.0 {
            if let Input::Returned { call, result: Ok(value) } = &record.input
                && calls.remove(call)
            {
                results.push(&**value);
            }
            calls.extend(record.started.iter().filter(|s| s.1 == label).map(|s| s.0));
        }
        results
    }
}
