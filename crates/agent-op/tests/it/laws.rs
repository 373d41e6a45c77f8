//! The functor and monad laws, over generated programs.

use agent_op::{
    Event, Op, OpF, Opaque, Response, Step, attempt, emit, fail, get, infer, modify, par, program,
    pure, put,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Describes a function from a number to a program, which can be built any number of times.
#[derive(Clone, Debug)]
enum Arrow {
    Add(i64),
    Get,
    Put,
    Modify(i64),
    Emit,
    Infer,
    Fail,
    Attempt(Box<Arrow>),
    Par(Vec<Arrow>),
    Then(Box<Arrow>, Box<Arrow>),
    Block(Vec<Arrow>),
}

impl Arrow {
    fn apply(self, n: i64) -> Op<i64, i64> {
        match self {
            Self::Add(k) => pure(n.wrapping_add(k)),
            Self::Get => get(),
            Self::Put => put(n).map(move |()| n),
            Self::Modify(k) => modify(move |state: &mut i64| std::mem::replace(state, *state ^ k)),
            Self::Emit => emit(Event::Note(n.to_string())).map(move |()| n),
            Self::Infer => infer("m", n.to_string()).map(|reply| reply.content.len() as i64),
            Self::Fail => fail(n.to_string()),
            Self::Attempt(inner) => attempt(inner.apply(n)).map(|result| result.unwrap_or(-1)),
            Self::Par(all) => par(all.into_iter().map(|arrow| arrow.apply(n)))
                .map(|results| results.into_iter().fold(0, i64::wrapping_add)),
            Self::Then(first, second) => first.apply(n).and_then(|n| second.apply(n)),
            Self::Block(steps) => program(move |mut cx| async move {
                let mut n = n;
                for step in steps {
                    n = cx.run(step.apply(n)).await;
                }
                n
            }),
        }
    }
}

fn arrow() -> impl Strategy<Value = Arrow> {
    let leaf = prop_oneof![
        3 => any::<i64>().prop_map(Arrow::Add),
        3 => any::<i64>().prop_map(Arrow::Modify),
        3 => Just(Arrow::Get),
        3 => Just(Arrow::Put),
        3 => Just(Arrow::Emit),
        3 => Just(Arrow::Infer),
        1 => Just(Arrow::Fail),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            inner.clone().prop_map(|a| Arrow::Attempt(a.into())),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| Arrow::Then(a.into(), b.into())),
            prop::collection::vec(inner.clone(), 0..4).prop_map(Arrow::Par),
            prop::collection::vec(inner, 0..4).prop_map(Arrow::Block),
        ]
    })
}

/// All that can be seen of a program: its result, its final state and its operations in order.
fn observe(op: Op<i64, i64>) -> (Option<i64>, i64, Vec<String>) {
    let (mut state, mut log) = (7, Vec::new());
    let result = interpret(op.erase(), &mut state, &mut log);
    (result.and_then(Opaque::downcast), state, log)
}

fn interpret(mut op: Op<i64, Opaque>, state: &mut i64, log: &mut Vec<String>) -> Option<Opaque> {
    loop {
        let operation = match op.step() {
            Step::Done(value) => return Some(value),
            Step::Next(operation) => operation,
        };
        log.push(format!("{:?} at {state}", std::mem::discriminant(&operation)));
        op = match operation {
            OpF::Get { next } => next.resume(*state),
            OpF::Put { state: new, next } => {
                *state = *new;
                next.resume(())
            }
            OpF::Modify { update, next } => next.resume(update(state)),
            OpF::Emit { event, next } => {
                log.push(event.to_string());
                next.resume(())
            }
            OpF::Infer { prompt, next, .. } => next.resume(Response::says(format!("{prompt:?}"))),
            OpF::Attempt { body, next } => {
                next.resume(interpret(*body, state, log).ok_or("failed".into()))
            }
            OpF::Par { branches, next } => {
                let results = branches.into_iter().map(|op| interpret(op, state, log));
                next.resume(results.collect::<Option<_>>()?)
            }
            OpF::Fail(failure) => {
                log.push(failure.to_string());
                return None;
            }
            _ => unreachable!("no other operation is generated"),
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mapping_the_identity_changes_nothing(m in arrow(), n: i64) {
        prop_assert_eq!(observe(m.clone().apply(n).map(|x| x)), observe(m.apply(n)));
    }

    #[test]
    fn maps_compose(m in arrow(), n: i64, a: i64, b: i64) {
        let (f, g) = (move |x: i64| x.wrapping_mul(a), move |x: i64| x.wrapping_add(b));
        let twice = m.clone().apply(n).map(f).map(g);
        prop_assert_eq!(observe(twice), observe(m.apply(n).map(move |x| g(f(x)))));
    }

    #[test]
    fn pure_is_a_left_identity(f in arrow(), n: i64) {
        let direct = f.clone().apply(n);
        prop_assert_eq!(observe(pure(n).and_then(|n| f.apply(n))), observe(direct));
    }

    #[test]
    fn pure_is_a_right_identity(m in arrow(), n: i64) {
        prop_assert_eq!(observe(m.clone().apply(n).and_then(pure)), observe(m.apply(n)));
    }

    #[test]
    fn binds_associate(m in arrow(), f in arrow(), g in arrow(), n: i64) {
        let (f2, g2) = (f.clone(), g.clone());
        let left = m.clone().apply(n).and_then(|x| f.apply(x)).and_then(|y| g.apply(y));
        let right = m.apply(n).and_then(|x| f2.apply(x).and_then(|y| g2.apply(y)));
        prop_assert_eq!(observe(left), observe(right));
    }

    #[test]
    fn a_block_is_a_chain_of_binds(f in arrow(), g in arrow(), n: i64) {
        let block = Arrow::Block(vec![f.clone(), g.clone()]).apply(n);
        prop_assert_eq!(observe(block), observe(Arrow::Then(f.into(), g.into()).apply(n)));
    }
}
