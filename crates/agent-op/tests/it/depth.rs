//! Long and deep programs need no stack. A quadratic encoding would not finish these.

use agent_op::{Op, OpF, Step, attempt, get, program, pure};

const MILLION: u64 = 1_000_000;

fn run_with_state_one(mut op: Op<u64, u64>) -> u64 {
    loop {
        match op.step() {
            Step::Done(value) => return value,
            Step::Next(OpF::Get { next }) => op = next.resume(1),
            Step::Next(_) => panic!("only `get` is used"),
        }
    }
}

fn nested_left() -> Op<u64, u64> {
    (0..MILLION).fold(pure(0), |op, _| op.and_then(|sum| get().map(move |one| sum + one)))
}

fn nested_right() -> Op<u64, u64> {
    (0..MILLION).fold(pure(0), |rest, _| get().and_then(|one| rest.map(move |sum| sum + one)))
}

#[test]
fn a_million_binds_nested_left() {
    assert_eq!(run_with_state_one(nested_left()), MILLION);
}

#[test]
fn a_million_binds_nested_right() {
    assert_eq!(run_with_state_one(nested_right()), MILLION);
}

#[test]
fn blocks_recurse_on_the_heap() {
    fn count(depth: u64) -> Op<u64, u64> {
        program(move |mut cx| async move {
            if depth == 0 { 0 } else { cx.run(get()).await + cx.run(count(depth - 1)).await }
        })
    }
    assert_eq!(run_with_state_one(count(100_000)), 100_000);
}

#[test]
fn a_deep_program_that_never_ran_is_dropped_whole() {
    let innermost = std::sync::Arc::new(());
    let start: Op<u64, ()> = pure(innermost.clone()).map(drop);
    drop((0..100_000).fold(start, |rest, level| match level % 2 {
        0 => get().and_then(|_| rest),
        _ => attempt(rest).map(drop),
    }));
    assert_eq!(std::sync::Arc::strong_count(&innermost), 1);
}
