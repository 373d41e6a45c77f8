//! The machine's promises, over seeded random programs with injected faults.

mod generator;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use agent_interp::testing::{Simulation, World};
use agent_interp::{History, Interpreter, MemoryJournal, Outcome, Record, Report, replay};
use agent_op::{Budget, Event, Op, Spend, StopReason, Trace};
use parking_lot::Mutex;

use self::generator::{Generator, Seen, greedy_model};

/// One seed's program, with the interpreter and the budget that it runs under.
struct Case {
    program: Op<u64, u64>,
    interpreter: Interpreter,
    budget: Budget,
    seen: Arc<Mutex<Seen>>,
}

impl Case {
    fn new(world: &World) -> Self {
        let seen = Arc::default();
        let mut generator = Generator::new(world.seed(), &seen);
        let program = generator.program(4);
        let budget =
            if world.seed().is_multiple_of(3) { generator.budget() } else { Budget::UNLIMITED };
        let in_flight = [1, 2, 64, 64][world.seed() as usize % 4];
        let interpreter = Interpreter::parallel(greedy_model(&seen)).with_max_in_flight(in_flight);
        Self { program, interpreter: world.simulate(interpreter.with_budget(budget)), budget, seen }
    }
}

#[test]
fn budgets_hold_calls_end_and_clean_up_runs_once() {
    let kinds = RefCell::new(BTreeSet::new());
    let simulated = Simulation::new(0..10_000).check(async |world| {
        let Case { program, interpreter, budget, seen } = Case::new(&world);
        let report = interpreter.run(program, 0).await;

        for (budget, billed) in seen.lock().limits.values().chain([&(budget, world.billed())]) {
            assert!(is_within(billed, budget), "{billed} was billed under {budget:?}");
        }
        assert!(is_within(&report.spend, &budget));
        assert!(report.spend.cost >= world.billed().cost, "the run undercounts its spend");
        assert_every_call_ends_once(&report.trace);
        assert_clean_up_follows_aborts(&report);
        kinds.borrow_mut().extend(report.trace.events().filter_map(kind_of_trouble));
    });
    assert_eq!(simulated, Ok(()));
    assert_eq!(kinds.into_inner().len(), 7, "the programs must meet every kind of trouble");
}

fn kind_of_trouble(event: &Event) -> Option<&'static str> {
    Some(match event {
        Event::LimitReached(_) => "limit",
        Event::TimedOut(_) => "timeout",
        Event::Cancelled { .. } => "cancel",
        Event::Suspended(_) => "suspension",
        Event::CleanupFailed(_) => "failed clean-up",
        Event::ModelFailed { .. } => "failed call",
        Event::ModelFinished { spend, .. } if spend.estimated => "no usage",
        _ => return None,
    })
}

fn is_within(spend: &Spend, budget: &Budget) -> bool {
    budget.cost.is_none_or(|cost| spend.cost <= cost)
        && budget.tokens.is_none_or(|tokens| spend.tokens() <= tokens)
}

fn assert_every_call_ends_once(trace: &Trace) {
    let mut open = BTreeSet::new();
    for event in trace.events() {
        match event {
            Event::ModelStarted { call, .. } | Event::ToolStarted { call, .. } => {
                assert!(open.insert(call));
            }
            Event::ModelFinished { call, .. }
            | Event::ModelFailed { call, .. }
            | Event::ToolFinished { call, .. }
            | Event::Cancelled { call, .. } => assert!(open.remove(call)),
            _ => {}
        }
    }
    assert!(open.is_empty(), "{open:?} never ended in:\n{trace}");
}

/// Each guarded body that is entered is either left or cleaned up, once, unless the run is paused.
fn assert_clean_up_follows_aborts(report: &Report<u64, u64>) {
    let mut guards = BTreeMap::<_, Vec<_>>::new();
    for event in report.trace.events() {
        if let Event::Note(note) = event
            && let Some((step @ ("enter" | "leave" | "cleanup"), id)) = note.split_once(' ')
        {
            guards.entry(id).or_default().push(step);
        }
    }
    for steps in guards.values() {
        match steps[..] {
            // A body may be cancelled before its first step.
            ["enter", "leave" | "cleanup"] | ["cleanup"] => {}
            ["enter"] if matches!(report.outcome, Outcome::Suspended(_)) => {}
            _ => panic!("a guard took the steps {steps:?} in:\n{}", report.trace),
        }
    }
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    let traces = RefCell::new(BTreeMap::new());
    for _pass in 0..2 {
        let simulated = Simulation::new(0..10_000).check(async |world| {
            let Case { program, interpreter, .. } = Case::new(&world);
            let trace = interpreter.run(program, 0).await.trace;
            let earlier = traces.borrow_mut().insert(world.seed(), trace.clone());
            assert!(earlier.is_none_or(|earlier| earlier == trace));
        });
        assert_eq!(simulated, Ok(()));
    }
}

#[test]
fn both_interpreters_agree_when_timing_does_not_matter() {
    let simulated = Simulation::new(0..2_000).with_fault_rate(0.0).check(async |world| {
        let run = async |interpreter| {
            let program = Generator::new(world.seed(), &Arc::default()).timeless().program(4);
            let Report { outcome, state, spend, .. } =
                world.simulate(interpreter).run(program, 0).await;
            (outcome.into_result().expect("nothing fails"), state, spend)
        };
        let model = greedy_model(&Arc::default());
        let in_sequence = run(Interpreter::sequential(model.clone())).await;
        assert_eq!(in_sequence, run(Interpreter::parallel(model)).await);
    });
    assert_eq!(simulated, Ok(()));
}

#[test]
fn a_crash_at_any_record_repeats_nothing_that_finished_and_replay_is_exact() {
    let run = async |world: &World, records: Vec<Record>| {
        let Case { program, interpreter, budget, seen } = Case::new(world);
        let mut journal = MemoryJournal::from(records);
        let report = interpreter.run_journaled(program, 0, &mut journal).await;
        assert!(is_within(&report.spend, &budget));
        assert_every_call_ends_once(&report.trace);
        assert_clean_up_follows_aborts(&report);

        let replayed =
            replay(Case::new(world).program, 0, journal.records()).expect("no divergence");
        assert_eq!((&replayed.outcome, replayed.state), (&report.outcome, report.state));
        assert_eq!(replayed.trace, report.trace);
        assert_eq!(History(&journal.records()).trace(), report.trace);
        (journal.records(), std::mem::take(&mut seen.lock().calls))
    };
    let simulated = Simulation::new(0..400).check(async |world| {
        let (records, _) = run(&world, Vec::new()).await;
        let stored = serde_json::to_string(&records).unwrap();
        let records: Vec<Record> = serde_json::from_str(&stored).unwrap();
        for survived in 1..=records.len() {
            let done = must_not_run_again(&History(&records[..survived]).trace());
            let (_, calls) = run(&world, records[..survived].to_vec()).await;
            assert!(calls.iter().all(|id| !done.contains(id)), "after record {survived}");
        }
    });
    assert_eq!(simulated, Ok(()));
}

/// The ids of calls that finished, or that began and are unsafe to repeat.
fn must_not_run_again(trace: &Trace) -> Vec<u64> {
    let ids = trace.events().filter_map(|event| match event {
        Event::ModelFinished { response, .. } if response.stop != StopReason::MaxTokens => {
            response.content.parse().ok()
        }
        Event::ToolStarted { name, args, .. } if &**name == "unsafe" => args.parse().ok(),
        Event::ToolFinished { result: Ok(id), .. } => id.as_u64(),
        _ => None,
    });
    ids.collect()
}

#[test]
fn a_simulation_names_the_seed_that_fails_or_hangs() {
    let failed =
        Simulation::new(0..9).check(async |world| assert_ne!(world.seed(), 4)).unwrap_err();
    assert_eq!(failed.seed, 4);
    let stuck = Simulation::new(7..9).check(async |_| std::future::pending().await).unwrap_err();
    assert!(stuck.to_string().starts_with("seed 7 failed: it was still waiting"), "{stuck}");
}
