//! Drawing the sweep's rows.

use std::ops::RangeInclusive;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::trial::{Trial, Twist};
use crate::compare::scenarios::cases::{Case, Family, Reach, Store};
use crate::compare::scenarios::catalogue::{FAMILIES, STRINGS};
use crate::compare::session::Session;
use crate::workload::{Data, MAX_COUNT};

/// What a row's data may come to, so that loading it takes less time than measuring it.
const MAX_ITEMS: u64 = 200_000;
const MAX_BYTES: u64 = 48 << 20;
/// Collections of more elements come alone.
const MAX_SIBLING_ELEMENTS: u64 = 1000;

const TWISTS: [Twist; 8] = [
    Twist::Resp3,
    Twist::Tls,
    Twist::Unix,
    Twist::Multi,
    Twist::Script,
    Twist::TwoShards,
    Twist::Epoll,
    Twist::Log,
];

pub fn draw(session: &Session) -> Vec<Trial> {
    let rng = SmallRng::seed_from_u64(session.options.shape.seed);
    let mut plan = Plan { session, rng, trials: Vec::new() };
    FAMILIES.into_iter().for_each(|family| plan.add_family(family));
    plan.add_value_sizes();
    plan.add_connection_counts();
    FAMILIES.into_iter().for_each(|family| plan.add_crate_calls(family));
    plan.trials
}

struct Plan<'a> {
    session: &'a Session,
    rng: SmallRng,
    trials: Vec<Trial>,
}

impl Plan<'_> {
    /// Each command once, then a command drawn for each twist and for the extremes of size.
    fn add_family(&mut self, family: &'static Family) {
        let cases = || family.common.iter().chain(family.others);
        cases().for_each(|case| self.add(family, case, Twist::None, None));
        for twist in TWISTS {
            let case = self.pick(cases());
            self.add(family, case, twist, None);
        }
        let points = || family.common.iter().filter(|case| case.reach == Reach::Point);
        if !matches!(family.store, Store::Subscribers) {
            let case = self.pick(points());
            self.add(family, case, Twist::HotKey, None);
        }
        if matches!(family.store, Store::Collections(_)) {
            for elements in [1, self.session.size(1_000_000)] {
                let case = self.pick(points());
                self.add(family, case, Twist::None, Some(elements));
            }
        }
    }

    fn add_crate_calls(&mut self, family: &'static Family) {
        if !matches!(family.store, Store::Subscribers) {
            for cases in [family.common, family.others].into_iter().filter(|it| !it.is_empty()) {
                // That one is the server's own.
                let case = self.pick(cases.iter().filter(|case| case.template != "PING"));
                self.add(family, case, Twist::Crate, None);
            }
        }
    }

    /// GET and SET at both ends of the range, and once in each power of ten between them.
    fn add_value_sizes(&mut self) {
        let largest = 10 * self.session.size(1_000_000);
        for case in &STRINGS.common[..2] {
            let between = (2..largest.ilog10()).map(|power| self.in_decade(power));
            for value_bytes in [vec![8], between.collect(), vec![largest]].concat() {
                let data = self.strings(value_bytes);
                self.push(Trial { group: "values", ..Trial::new(&STRINGS, case, data) });
            }
        }
    }

    fn add_connection_counts(&mut self) {
        let most = (self.session.size(1_000_000) / 200).min(5000);
        for count in [1, self.in_decade(0), self.in_decade(1), self.in_decade(2), most] {
            let (case, value_bytes) = (self.pick(&STRINGS.common[..2]), self.spread(8..=200));
            let trial = Trial::new(&STRINGS, case, self.strings(value_bytes));
            let twist = Twist::Connections(count.min(most) as u32);
            self.push(Trial { group: "connections", twist, ..trial });
        }
    }

    fn add(&mut self, family: &'static Family, case: &Case, twist: Twist, elements: Option<u64>) {
        let mut data = match family.store {
            Store::Strings => {
                let value_bytes = self.spread(8..=1000);
                self.strings(value_bytes)
            }
            Store::Collections(_) => {
                let drawn = self.spread(match case.reach {
                    Reach::Point => 1..=self.session.size(MAX_ITEMS),
                    Reach::Whole => 1..=MAX_SIBLING_ELEMENTS,
                    Reach::Algebra => 2..=200,
                });
                self.collections(elements.unwrap_or(drawn))
            }
            Store::Subscribers => Data {
                elements: self.spread(1..=10),
                value_bytes: self.spread(8..=200) as usize,
                ..self.session.options.shape.data(1)
            },
        };
        if twist == Twist::HotKey {
            data.keys = 1;
        }
        self.push(Trial { twist, ..Trial::new(family, case, data) });
    }

    fn push(&mut self, trial: Trial) {
        if self.trials.iter().all(|other| other.name() != trial.name()) {
            self.trials.push(trial);
        }
    }

    /// Here `{element}` names a key that no other request uses.
    fn strings(&self, value_bytes: u64) -> Data {
        let keys = (MAX_BYTES / value_bytes).clamp(1, self.session.size(MAX_ITEMS));
        let value_bytes = value_bytes as usize;
        Data { elements: MAX_COUNT, value_bytes, ..self.session.options.shape.data(keys) }
    }

    fn collections(&mut self, elements: u64) -> Data {
        let siblings = self.session.size(MAX_ITEMS / 2).div_ceil(elements);
        let keys = if elements > MAX_SIBLING_ELEMENTS { 1 } else { siblings };
        let value_bytes = self.spread(8..=100) as usize;
        Data { elements, value_bytes, ..self.session.options.shape.data(keys) }
    }

    fn pick(&mut self, cases: impl IntoIterator<Item = &'static Case>) -> &'static Case {
        let cases: Vec<_> = cases.into_iter().collect();
        cases[self.rng.random_range(0..cases.len())]
    }

    fn in_decade(&mut self, power: u32) -> u64 {
        self.spread(10u64.pow(power)..=10u64.pow(power + 1))
    }

    /// A number of two significant digits, as likely in one power of ten as in another.
    fn spread(&mut self, range: RangeInclusive<u64>) -> u64 {
        let (low, high) = (*range.start() as f64, *range.end() as f64);
        let number = (low * (high / low).powf(self.rng.random())).round() as u64;
        number - number % 10u64.pow(number.ilog10().saturating_sub(1))
    }
}
