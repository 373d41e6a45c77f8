//! The untyped core of a program: a head, and a flat queue of what follows it.
//!
//! Nesting continuations as closures would make a long chain of binds quadratic, and overflow the
//! stack. Here a bind is a push and stepping is a loop.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;

use crate::operation::{Opaque, Operation};
use crate::program::{Coroutine, Resumed};

pub(crate) struct Raw<S: 'static> {
    /// `None` only once it has been taken out to run or to drop.
    head: Option<Head<S>>,
    frames: Frames<S>,
}

pub(crate) enum Head<S: 'static> {
    Value(Opaque),
    Operation(Operation<S>),
}

/// What happens to the head's value, front first.
pub(crate) type Frames<S> = VecDeque<Frame<S>>;

pub(crate) enum Frame<S: 'static> {
    Bind(Box<dyn FnOnce(Opaque) -> Raw<S> + Send>),
    Program(Coroutine<S>),
}

impl<S: 'static> Raw<S> {
    pub(crate) fn new(head: Head<S>, frames: Frames<S>) -> Self {
        Self { head: Some(head), frames }
    }

    pub(crate) fn push(&mut self, frame: Frame<S>) {
        self.frames.push_back(frame);
    }

    /// Runs pure code until the head is an operation, or a value with nothing after it.
    pub(crate) fn reduce(self) -> (Head<S>, Frames<S>) {
        let (mut head, mut frames) = self.into_parts();
        loop {
            let Head::Value(value) = head else { return (head, frames) };
            let inner = match frames.pop_front() {
                None => return (Head::Value(value), frames),
                Some(Frame::Bind(bind)) => bind(value),
                Some(Frame::Program(mut coroutine)) => match coroutine.resume(value) {
                    Resumed::Awaits(inner) => {
                        frames.push_front(Frame::Program(coroutine));
                        inner
                    }
                    Resumed::Returned(value) => {
                        head = Head::Value(value);
                        continue;
                    }
                },
            };
            let (inner_head, inner_frames) = inner.into_parts();
            head = inner_head;
            prepend(inner_frames, &mut frames);
        }
    }

    fn into_parts(mut self) -> (Head<S>, Frames<S>) {
        let head = self.head.take().expect("only consuming the program takes its head");
        (head, mem::take(&mut self.frames))
    }
}

/// Moves the shorter queue into the longer one, so that no frame is moved often.
fn prepend<T>(mut front: VecDeque<T>, rest: &mut VecDeque<T>) {
    if front.len() > rest.len() {
        front.append(rest);
        *rest = front;
    } else {
        while let Some(frame) = front.pop_back() {
            rest.push_front(frame);
        }
    }
}

impl<S: 'static> Drop for Raw<S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(head) = self.head.take() {
            drop_flat(Box::new((head, mem::take(&mut self.frames))));
        }
    }
}

thread_local! {
    /// `Some` while this thread is dropping a program: the parts that are still to be dropped.
    static UNDROPPED: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Drops without recursion. A program that never ran may own another, a million deep.
#[cold]
fn drop_flat(parts: Box<dyn Any>) {
    struct Outermost;
    impl Drop for Outermost {
        fn drop(&mut self) {
            UNDROPPED.take();
        }
    }

    // While the thread is shutting down there is no list, and `parts` is dropped in place.
    let outermost = UNDROPPED.try_with(|list| {
        let mut list = list.borrow_mut();
        let outermost = list.is_none();
        list.get_or_insert_default().push(parts);
        outermost
    });
    if outermost == Ok(true) {
        let _reset = Outermost;
        while let Some(parts) = UNDROPPED.with_borrow_mut(|list| list.as_mut()?.pop()) {
            drop(parts);
        }
    }
}
