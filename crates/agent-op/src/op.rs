//! The program type, and how programs combine.

use std::fmt;
use std::marker::PhantomData;

use crate::operation::{OpF, Opaque, Operation};
use crate::raw::{Frame, Frames, Head, Raw};
use crate::{Failure, fail, pure};

/// A program over the state `S` that gives an `A`: the free monad over [`OpF`].
///
/// Make one with a constructor such as [`infer`](crate::infer), and combine them with
/// [`and_then`](Self::and_then) or, more readably, [`program`](crate::program). Combining takes
/// constant time and no stack, however deep the nesting.
///
/// Code inside a program must be deterministic, or the run can't be resumed or replayed. Put IO,
/// clocks and randomness in a tool or an [`effect`](crate::effect).
#[must_use = "a program does nothing until an interpreter runs it"]
pub struct Op<S: 'static, A> {
    pub(crate) raw: Raw<S>,
    result: PhantomData<fn() -> A>,
}

/// How far a program gets by itself.
pub enum Step<S: 'static, A> {
    /// It has finished.
    Done(A),
    /// It needs the interpreter to perform an operation.
    Next(OpF<S, A>),
}

impl<S: 'static, A: Send + 'static> Op<S, A> {
    /// Runs `then` on this program's result. If this program fails, `then` is never called.
    pub fn and_then<B>(self, then: impl FnOnce(A) -> Op<S, B> + Send + 'static) -> Op<S, B> {
        self.followed_by(Frame::Bind(Box::new(move |value| match value.downcast() {
            Some(value) => then(value).raw,
            None => fail::<S, ()>(Failure::WrongValue).raw,
        })))
    }

    /// Changes the result with a pure function.
    pub fn map<B: Send + 'static>(self, f: impl FnOnce(A) -> B + Send + 'static) -> Op<S, B> {
        self.and_then(move |value| pure(f(value)))
    }

    /// Runs the program's pure code up to its next operation, or its end.
    pub fn step(self) -> Step<S, A> {
        match self.raw.reduce() {
            (Head::Operation(operation), frames) => Step::Next(operation.continued_by(frames)),
            (Head::Value(value), _) => match value.downcast() {
                Some(value) => Step::Done(value),
                None => Step::Next(OpF::Fail(Failure::WrongValue)),
            },
        }
    }
}

impl<S: 'static, A> Op<S, A> {
    /// Hides the result's type, so that an interpreter can keep unlike programs together.
    /// [`Opaque::downcast`] gets the result back.
    pub fn erase(self) -> Op<S, Opaque> {
        Op::from_raw(self.raw)
    }

    pub(crate) fn followed_by<B>(mut self, frame: Frame<S>) -> Op<S, B> {
        self.raw.push(frame);
        Op::from_raw(self.raw)
    }

    pub(crate) fn perform(operation: Operation<S>) -> Self {
        Self::from_raw(Raw::new(Head::Operation(operation), Frames::new()))
    }

    pub(crate) fn from_raw(raw: Raw<S>) -> Self {
        Self { raw, result: PhantomData }
    }
}

impl<S, A> fmt::Debug for Op<S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op").finish_non_exhaustive()
    }
}
