//! What a store costs: `cargo bench -p agent-journal`.

mod echo;

use agent_interp::{Journal, MemoryJournal, Record};
use agent_journal::{NewRun, Run, Store};
use divan::Bencher;
use tempfile::TempDir;

fn main() {
    divan::main();
}

#[divan::bench(args = [200, 2000], sample_count = 10)]
fn append_turns(bencher: Bencher<'_, '_>, turns: usize) {
    let records = records(turns);
    bencher.with_inputs(store).bench_local_refs(|(_, store)| stored(store, &records));
}

/// From opening the store to where the next call would go out.
#[divan::bench(args = [200, 2000], sample_count = 10)]
fn resume_turns(bencher: Bencher<'_, '_>, turns: usize) {
    let (folder, store) = store();
    drop(stored(&store, &records(turns)));
    drop(store);
    bencher.bench_local(|| {
        let store = Store::open(&folder).expect("the store");
        let mut run = store.find("last").and_then(|id| store.claim(&id)).expect("the run");
        let report = block_on(echo::interpreter().run_journaled(echo::turns(turns), (), &mut run));
        report.outcome.into_result().expect("the same program");
    });
}

#[divan::bench(args = [100, 10_000], sample_count = 10)]
fn list_runs(bencher: Bencher<'_, '_>, runs: usize) {
    let ((_folder, store), records) = (store(), records(1));
    (0..runs).for_each(|_| drop(stored(&store, &records)));
    bencher.bench_local(|| store.list().expect("the runs"));
}

fn records(turns: usize) -> Vec<Record> {
    let mut journal = MemoryJournal::new();
    let _ = block_on(echo::interpreter().run_journaled(echo::turns(turns), (), &mut journal));
    journal.records()
}

fn store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let store = Store::open(&folder).expect("a new store");
    (folder, store)
}

fn stored(store: &Store, records: &[Record]) -> Run {
    let mut run = store.create(NewRun::new("bench", "Echo.")).expect("a new run");
    block_on(async {
        for record in records {
            run.append(record, false).await.expect("room on the disk");
        }
    });
    run
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.expect("a runtime").block_on(future)
}
