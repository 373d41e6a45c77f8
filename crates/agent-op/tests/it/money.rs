use agent_op::{Price, Rates, Tier, Usage, Usd};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn amounts_are_read_as_people_write_them() {
    for text in ["5", "$5", "5.00", " $ 5 ", "5."] {
        assert_eq!(text.parse(), Ok(Usd::dollars(5)), "{text}");
    }
    for text in ["", "five", "-1", "NaN", "inf", "1,5", "1e30"] {
        assert!(text.parse::<Usd>().is_err(), "{text}");
    }
}

#[test]
fn a_tiny_amount_is_never_shown_as_nothing() {
    assert_eq!(Usd::nanos(1).to_string(), "$0.000001");
    assert_eq!(Usd::nanos(12_300_000).to_string(), "$0.0123");
}

fn tiered() -> Price {
    let rates = |scale: u64| Rates {
        input: Usd::cents(300 * scale),
        output: Usd::cents(1500 * scale),
        cache_read: Usd::cents(30 * scale),
        cache_write: Usd::cents(375 * scale),
    };
    Price { base: rates(1), tiers: vec![Tier { above_input_tokens: 200_000, rates: rates(2) }] }
}

#[test]
fn cost_counts_the_cache_and_the_tier() {
    let usage = |input_tokens| Usage {
        input_tokens,
        output_tokens: 10_000,
        cache_read_tokens: 100_000,
        cache_write_tokens: 40_000,
        cost: None,
    };
    assert_eq!(tiered().cost(&usage(200_000)), Usd::cents(18 + 3 + 15 + 15));
    assert_eq!(tiered().cost(&usage(240_000)), Usd::cents(2 * (30 + 3 + 15 + 15)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_call_costs_more_than_its_worst_case(
        parts in [0..150_000u64, 0..150_000, 0..150_000], slack in 0..100_000u64, output in 0..99_999u64,
    ) {
        let usage = Usage {
            input_tokens: parts.iter().sum(),
            output_tokens: output,
            cache_read_tokens: parts[0],
            cache_write_tokens: parts[1],
            cost: None,
        };
        prop_assert!(tiered().cost(&usage) <= tiered().worst_case(usage.input_tokens + slack, output));
    }

    #[test]
    fn the_affordable_output_is_the_largest_that_fits(input in 0..400_000u64, nanos in 0..9_000_000_000u64) {
        let (price, funds) = (tiered(), Usd::nanos(nanos));
        let first_too_dear = price.affordable_output(input, funds).map_or(0, |output| output + 1);
        prop_assert!(price.worst_case(input, first_too_dear) > funds);
        prop_assert!(first_too_dear == 0 || price.worst_case(input, first_too_dear - 1) <= funds);
    }
}
