//! Questions to the `genai-prices` table. The build script asks them too.
//!
//! The table prices calls and doesn't show its rates, so they are found by pricing made-up calls.

use std::time::{Duration, SystemTime};

use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};

/// No tier of any model starts above this.
const LONGEST_INPUT: u64 = 1 << 24;
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// Billionths of a dollar for a million tokens of input, output, cache reads and cache writes.
pub(crate) type Nanos = [u64; 4];
/// The rates for inputs of more than this many tokens.
pub(crate) type Step = (u64, Nanos);

/// One model's entry in the table, at one time.
#[derive(Clone, Copy)]
pub(crate) struct Listing<'a> {
    pub(crate) provider: &'a str,
    pub(crate) model: &'a str,
    pub(crate) time: SystemTime,
}

impl Listing<'_> {
    pub(crate) fn context_window(self) -> Option<u64> {
        let id = self.quote(&[])?.model_id;
        let models = |own: bool| {
            let providers = Calculator::bundled().providers();
            providers.filter(move |it| (it.id() == self.provider) == own).flat_map(|it| it.models())
        };
        // A reseller's entry may be the maker's own.
        models(true).chain(models(false)).find(|model| model.id() == id)?.context_window()
    }

    /// The base rates, then each tier's. `None` if the price is unknown.
    pub(crate) fn steps(self) -> Option<Vec<Step>> {
        let (mut low, mut rates) = (1, self.rates(1)?);
        // An entry without rates prices every call at nothing, which is not the same as free.
        if rates[1] == 0 && !self.model.ends_with(":free") {
            return None;
        }
        let mut steps = vec![(0, rates)];
        while self.rates(LONGEST_INPUT)? != rates {
            let mut high = LONGEST_INPUT;
            while high - low > 1 {
                let middle = low.midpoint(high);
                *(if self.rates(middle)? == rates { &mut low } else { &mut high }) = middle;
            }
            rates = self.rates(high)?;
            steps.push((low, rates));
            low = high;
        }
        Some(steps)
    }

    /// The price of a long call with tokens of every kind, which any change of a rate would move.
    pub(crate) fn sample(self) -> Option<u64> {
        let quote = self.quote(&[
            (UsageKey::INPUT_TOKENS, LONGEST_INPUT),
            (UsageKey::CACHE_READ_TOKENS, LONGEST_INPUT / 3),
            (UsageKey::CACHE_WRITE_TOKENS, LONGEST_INPUT / 5),
            (UsageKey::OUTPUT_TOKENS, LONGEST_INPUT / 7),
        ])?;
        Some((quote.total_price * 1e9) as u64)
    }

    /// The rates for a call with this much input.
    fn rates(self, input: u64) -> Option<Nanos> {
        let quote = |kind| self.quote(&[(UsageKey::INPUT_TOKENS, input), (kind, input)]);
        let plain = quote(UsageKey::OUTPUT_TOKENS)?;
        let read = quote(UsageKey::CACHE_READ_TOKENS)?.input_price;
        let written = quote(UsageKey::CACHE_WRITE_TOKENS)?.input_price;
        let dollars = [plain.input_price, plain.output_price, read, written];
        Some(dollars.map(|dollars| (dollars / input as f64 * 1e15).round() as u64))
    }

    fn quote(self, counts: &[(UsageKey, u64)]) -> Option<PriceCalculation> {
        let mut usage = Usage::new();
        for (key, count) in counts {
            usage.insert(key.clone(), *count as f64);
        }
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider);
        Calculator::bundled().calculate(&request.with_timestamp(self.time)).ok()
    }
}
