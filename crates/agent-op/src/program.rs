//! Writing programs with `async`, which stands in for Haskell's `do`.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use crate::raw::{Frame, Raw};
use crate::{Failure, Op, Opaque, fail, pure};

/// Makes a program from an `async` block, which runs other programs through its [`Cx`].
///
/// The block is not a task. It may await only [`Cx::run`]; waiting for anything else fails the
/// program with [`Failure::ForeignFuture`].
///
/// ```
/// use agent_op::{Op, infer, modify, par, program};
///
/// fn drafts(topic: String) -> Op<u32, Vec<String>> {
///     program(|mut cx| async move {
///         let models = ["openai:gpt-5", "anthropic:claude-sonnet-5"];
///         let replies = cx.run(par(models.map(|model| infer(model, topic.as_str())))).await;
///         cx.run(modify(|rounds: &mut u32| *rounds += 1)).await;
///         replies.iter().map(|reply| reply.text()).collect()
///     })
/// }
/// ```
pub fn program<S, A, F>(body: impl FnOnce(Cx<S>) -> F + Send + 'static) -> Op<S, A>
where
    S: Send + 'static,
    A: Send + 'static,
    F: Future<Output = A> + Send + 'static,
{
    let slot = Arc::new(Mutex::new(Slot::Empty));
    let cx = Cx { slot: Arc::clone(&slot) };
    let future = Box::pin(async move { Opaque::new(body(cx).await) });
    pure(()).followed_by(Frame::Program(Coroutine { future, slot }))
}

/// A [`program`]'s way to run other programs.
pub struct Cx<S: 'static> {
    slot: Arc<Mutex<Slot<S>>>,
}

impl<S: Send + 'static> Cx<S> {
    /// Runs `op` and gives its result. If it fails, the whole block is dropped at this point;
    /// wrap it in [`attempt`](crate::attempt) to go on instead.
    ///
    /// Taking `&mut self` keeps two from running at once. Use [`par`](crate::par) for that.
    pub fn run<A: Send + 'static>(&mut self, op: Op<S, A>) -> impl Future<Output = A> + Send {
        let mut unsent = Some(op.raw);
        poll_fn(move |_| {
            let sent = unsent.take();
            let awaiting_reply = sent.is_none();
            let found = mem::replace(&mut *self.slot.lock(), sent.map_or(Slot::Empty, Slot::Op));
            match found {
                Slot::Reply(value) if awaiting_reply => match value.downcast() {
                    Some(value) => Poll::Ready(value),
                    None => {
                        *self.slot.lock() = Slot::Op(fail::<S, ()>(Failure::WrongValue).raw);
                        Poll::Pending
                    }
                },
                _ => Poll::Pending,
            }
        })
    }
}

/// Where a block and the stepper leave things for each other.
enum Slot<S: 'static> {
    Empty,
    Op(Raw<S>),
    Reply(Opaque),
}

/// A block, as one frame on the stepper's stack.
pub(crate) struct Coroutine<S: 'static> {
    future: Pin<Box<dyn Future<Output = Opaque> + Send>>,
    slot: Arc<Mutex<Slot<S>>>,
}

pub(crate) enum Resumed<S: 'static> {
    Awaits(Raw<S>),
    Returned(Opaque),
}

impl<S> Coroutine<S> {
    /// Gives the block the result of the program that it awaits, and runs it to its next wait.
    #[inline]
    pub(crate) fn resume(&mut self, value: Opaque) -> Resumed<S> {
        *self.slot.lock() = Slot::Reply(value);
        match self.future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => Resumed::Returned(value),
            Poll::Pending => match mem::replace(&mut *self.slot.lock(), Slot::Empty) {
                Slot::Op(op) => Resumed::Awaits(op),
                _ => Resumed::Awaits(fail::<S, ()>(Failure::ForeignFuture).raw),
            },
        }
    }
}
