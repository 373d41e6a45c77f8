//! What passes between the machine and its driver.
//!
//! Journals store inputs, so their serialized form is a stored format.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use agent_op::{
    Branch, Budget, CallId, Failure, Model, ModelError, ModelInfo, ModelRequest, Opaque, Pause,
    Response, Steering, ToolError, ToolRequest, Update,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Version;

/// Something that happened in the world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    /// Always the first. The machine begins suspended, so that early steering precedes any call.
    Begin(Rules),
    /// Starts or continues a suspended run, at this time of day.
    Go {
        ceilings: Ceilings,
        date: SystemTime,
    },
    /// The time of day, for a run that is still suspended.
    Date(SystemTime),
    Suspend(Pause),
    Described {
        model: Model,
        info: Box<ModelInfo>,
    },
    Replied {
        call: CallId,
        result: Result<Response, Box<ModelError>>,
    },
    Returned {
        call: CallId,
        result: Result<Arc<Value>, ToolError>,
    },
    /// A call is no longer running, and gave no result.
    Stopped {
        call: CallId,
        repeatable: bool,
        output: String,
    },
    /// A call panicked or, with no call, the provider did when asked to describe a model.
    Panicked {
        call: Option<CallId>,
        message: String,
    },
    /// The time of [`Machine::next_wake`](super::Machine::next_wake) has come.
    Tick,
    Steer(Steering),
    Answer {
        call: CallId,
        approved: bool,
    },
}

/// Settings that shape the machine's decisions, and so are fixed for the life of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub(crate) max_in_flight: u32,
    pub(crate) retries: u32,
    pub(crate) cleanup_deadline: Duration,
}

/// Where a run is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ceilings {
    pub(crate) budget: Budget,
    pub(crate) deadline: Option<Duration>,
}

/// Something for the driver to do.
pub(crate) enum Request<S> {
    Start {
        call: CallId,
        branch: Branch,
        work: Work<S>,
    },
    /// Stop this call, and then report it: as stopped, or with its result if that came first.
    Stop(CallId),
}

pub(crate) enum Work<S> {
    Model(ModelRequest),
    Tool(ToolRequest),
    /// The trace announces it. It is a request so that a journal ties the answer to the question.
    Question(String),
    State(Access<S>),
}

/// A use of state that lives outside the machine.
pub(crate) enum Access<S> {
    Get,
    Put(Box<S>, Option<Version>),
    Modify(Update<S>),
}

/// The result of an [`Access`]. It is not an [`Input`], because it can't be stored.
pub(crate) type Accessed<S> = Result<(StateValue<S>, Version), Failure>;

pub(crate) enum StateValue<S> {
    Got(Box<S>),
    Put,
    Modified(Opaque),
}
