//! The machine's own cost, with no IO: `cargo bench -p agent-interp`.

use agent_interp::Interpreter;
use agent_interp::testing::ScriptedModel;
use agent_op::{Budget, Op, Response, get, infer, modify, par, program, pure};
use divan::Bencher;
use divan::counter::ItemsCount;

fn main() {
    divan::main();
}

fn measure<A: Send + 'static>(bencher: Bencher, items: u64, program: impl Fn() -> Op<u64, A>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.expect("a runtime can be made");
    bencher.counter(ItemsCount::new(items)).bench_local(|| {
        let model = ScriptedModel::from_fn(|_| Ok(Response::says("Yes.")));
        let interpreter = Interpreter::parallel(model).with_budget(Budget::tokens(20_000_000));
        let report = runtime.block_on(interpreter.run(program(), 0));
        report.outcome.into_result().expect("the program succeeds")
    });
}

/// An item is one operation of the machine, from an `async` block.
#[divan::bench(sample_count = 10)]
fn pure_steps(bencher: Bencher) {
    measure(bencher, 1_000_000, || {
        program(|mut cx| async move {
            for _ in 0..500_000 {
                cx.run(modify(|n: &mut u64| *n += 1)).await;
                cx.run(get()).await;
            }
        })
    });
}

#[divan::bench(args = [100_000, 1_000_000], sample_count = 5)]
fn binds_nested_left(bencher: Bencher, binds: u64) {
    measure(bencher, binds, || (0..binds).fold(pure(0), |op, _| op.and_then(|_| get())));
}

#[divan::bench(args = [100_000, 1_000_000], sample_count = 5)]
fn binds_nested_right(bencher: Bencher, binds: u64) {
    measure(bencher, binds, || (0..binds).fold(pure(0), |rest, _| get().and_then(|_| rest)));
}

/// Each branch is a model call under one budget.
#[divan::bench(args = [1_000, 10_000, 100_000], sample_count = 5)]
fn par_branches(bencher: Bencher, branches: u64) {
    measure(bencher, branches, || par((0..branches).map(|_| infer("scripted", "Ready?"))));
}
