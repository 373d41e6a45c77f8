//! The operations that a program asks of its interpreter.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::raw::{Frames, Head, Raw};
use crate::{
    Budget, Event, Exhausted, Failure, Model, ModelInfo, Op, Prompt, Response, Steering, TimedOut,
    ToolRequest, Trace,
};

/// Defines the public `OpF` and the private `Operation`, which is the same without continuations.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* } -> $reply:ty;)*) => {
        /// One operation, as plain data, with the rest of the program in `next`.
        ///
        /// Each variant's meaning is that of the constructor of the same name.
        pub enum OpF<S: 'static, A> {
            $($(#[$doc])* $name {
                $($(#[$field_doc])* $field: $ty,)*
                /// The rest of the program.
                next: Next<S, $reply, A>,
            },)*
            /// See [`fail`](crate::fail). Nothing follows it.
            Fail(Failure),
        }

        pub(crate) enum Operation<S: 'static> {
            $($name { $($field: $ty,)* },)*
            Fail(Failure),
        }

        impl<S> Operation<S> {
            #[inline]
            pub(crate) fn continued_by<A>(self, frames: Frames<S>) -> OpF<S, A> {
                match self {
                    $(Self::$name { $($field,)* } => {
                        OpF::$name { $($field,)* next: Next { frames, types: PhantomData } }
                    })*
                    Self::Fail(failure) => OpF::Fail(failure),
                }
            }
        }
    };
}

operations! {
    /// See [`infer`](crate::infer).
    Infer {
        /// The model to call.
        model: Model,
        /// What it is sent.
        prompt: Prompt,
    } -> Response;
    /// See [`tool`](crate::tool) and [`call_tool`](crate::call_tool).
    Tool {
        /// The tool's name and arguments.
        request: ToolRequest,
    } -> Arc<Value>;
    /// See [`par`](crate::par).
    Par {
        /// The programs to run together.
        branches: Vec<Op<S, Opaque>>,
    } -> Vec<Opaque>;
    /// See [`race`](crate::race).
    Race {
        /// The programs that compete.
        branches: Vec<Op<S, Opaque>>,
    } -> Opaque;
    /// See [`get`](crate::get).
    Get {} -> S;
    /// See [`put`](crate::put).
    Put {
        /// The new state.
        state: Box<S>,
    } -> ();
    /// See [`modify`](crate::modify).
    Modify {
        /// The change to make.
        update: Update<S>,
    } -> Opaque;
    /// See [`limit`](crate::limit).
    Limit {
        /// The most that `body` may spend.
        budget: Budget,
        /// The program under the limit.
        body: Box<Op<S, Opaque>>,
    } -> Result<Opaque, Exhausted>;
    /// See [`timeout`](crate::timeout).
    Timeout {
        /// The longest that `body` may take.
        after: Duration,
        /// The program under the deadline.
        body: Box<Op<S, Opaque>>,
    } -> Result<Opaque, TimedOut>;
    /// See [`emit`](crate::emit).
    Emit {
        /// What to add to the trace.
        event: Box<Event>,
    } -> ();
    /// See [`get_trace`](crate::get_trace).
    GetTrace {} -> Trace;
    /// See [`checkpoint`](crate::checkpoint).
    Checkpoint {
        /// What a fork calls this point.
        name: String,
    } -> ();
    /// See [`check`](crate::check).
    Check {} -> Option<Steering>;
    /// See [`attempt`](crate::attempt).
    Attempt {
        /// The program that may fail.
        body: Box<Op<S, Opaque>>,
    } -> Result<Opaque, Failure>;
    /// See [`on_abort`](crate::on_abort).
    OnAbort {
        /// The program that may fail or be cancelled.
        body: Box<Op<S, Opaque>>,
        /// What runs if it does.
        cleanup: Box<Op<S, ()>>,
    } -> Opaque;
    /// See [`sleep`](crate::sleep).
    Sleep {
        /// How long to wait.
        duration: Duration,
    } -> ();
    /// See [`now`](crate::now).
    Now {} -> SystemTime;
    /// See [`ask`](crate::ask).
    Ask {
        /// What the person is asked.
        question: String,
    } -> bool;
    /// See [`describe`](crate::describe).
    Describe {
        /// The model to look up.
        model: Model,
    } -> ModelInfo;
}

/// A change to the state, and what it returns to the program.
pub type Update<S> = Box<dyn FnOnce(&mut S) -> Opaque + Send>;

/// The rest of a program, which needs a `T` and will give an `A`. Dropping it abandons the program.
pub struct Next<S: 'static, T, A> {
    frames: Frames<S>,
    types: PhantomData<fn(T) -> A>,
}

impl<S, T: Send + 'static, A> Next<S, T, A> {
    /// Hands the operation's result to the program.
    #[inline]
    pub fn resume(self, value: T) -> Op<S, A> {
        Op::from_raw(Raw::new(Head::Value(Opaque::new(value)), self.frames))
    }
}

/// The result of an inner program, whose type only the continuation knows.
///
/// An interpreter passes it on unopened. Giving it to the wrong continuation fails the program
/// with [`Failure::WrongValue`].
#[derive(Debug)]
pub struct Opaque(Box<dyn Any + Send>);

impl Opaque {
    /// Never wraps twice, so an `Op<S, A>` is also an `Op<S, Opaque>` at no cost.
    #[inline]
    pub(crate) fn new<T: Send + 'static>(value: T) -> Self {
        same_type(value).unwrap_or_else(|value| Self(Box::new(value)))
    }

    /// The value inside, if it is a `T`.
    #[inline]
    pub fn downcast<T: 'static>(self) -> Option<T> {
        same_type(self).map_or_else(|Self(value)| value.downcast().ok().map(|value| *value), Some)
    }
}

/// Gives `value` as a `U` if `T` is `U`. The test is resolved at compile time.
#[inline]
fn same_type<T: 'static, U: 'static>(value: T) -> Result<U, T> {
    let mut slot = Some(value);
    match (&mut slot as &mut dyn Any).downcast_mut::<Option<U>>().and_then(Option::take) {
        Some(value) => Ok(value),
        None => Err(slot.expect("the slot is emptied only when the types match")),
    }
}
