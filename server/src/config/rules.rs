//! How a database's rules are written, in `dbconfig` lines and for DBCONFIG.

use std::collections::BTreeMap;

use evenkeel_engine::{Eviction, Rules};

use super::options::memory::SizeOrShare;
use super::syntax::{Choice, Integer, Syntax, YesNo};

/// One of a database's settings.
pub struct Rule {
    /// Its name.
    pub name: &'static str,
    set: fn(&mut Rules, &str) -> Result<(), String>,
    /// Its value, as text that it accepts.
    pub show: fn(&Rules) -> String,
}

macro_rules! rule {
    ($name:literal, $field:ident, $syntax:expr) => {
        Rule {
            name: $name,
            set: |rules, text| $syntax.update(&mut rules.$field, text, false),
            show: |rules| $syntax.show(&rules.$field),
        }
    };
}

/// Every setting.
pub static RULES: [Rule; 5] = [
    rule!("maxmemory", max_memory_bytes, SizeOrShare),
    rule!("maxmemory-policy", eviction, OwnPolicy),
    rule!("default-ttl", default_ttl_ms, Time),
    rule!("ttl-jitter", ttl_jitter_percent, Percentage),
    rule!("persist", persists, YesNo),
];

/// Checked values, by database and position in [`RULES`].
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Assignments(BTreeMap<(usize, usize), String>);

impl Assignments {
    /// Adds one, or says what is wrong with it.
    pub fn set(&mut self, db: usize, name: &str, value: &str) -> Result<(), String> {
        let Some(position) = RULES.iter().position(|rule| rule.name.eq_ignore_ascii_case(name))
        else {
            let names = RULES.each_ref().map(|rule| rule.name).join(", ");
            return Err(format!("'{}' is not one of {names}", name.escape_debug()));
        };
        let Rule { name, set, .. } = RULES[position];
        set(&mut Rules::default(), value).map_err(|problem| format!("'{name}': {problem}"))?;
        self.0.insert((db, position), value.into());
        Ok(())
    }

    /// Adds all of `newer`, which win.
    pub fn extend(&mut self, newer: &Self) {
        self.0.extend(newer.0.clone());
    }

    /// Drops those of one database.
    pub fn forget(&mut self, db: usize) {
        self.0.retain(|(of, _), _| *of != db);
    }

    /// The rules of each database that has any.
    pub fn rules(&self) -> BTreeMap<usize, Rules> {
        let mut all = BTreeMap::new();
        for (&(db, position), value) in &self.0 {
            (RULES[position].set)(all.entry(db).or_default(), value).expect("a checked value");
        }
        all
    }

    /// Each as a database, a name and a value.
    pub fn phrases(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .map(|((db, position), value)| format!("{db} {} {value}", RULES[*position].name))
    }
}

/// A database's number, then names with values, and so on for further databases.
pub struct RuleList;

impl Syntax<Assignments> for RuleList {
    fn accepts(&self) -> String {
        "a database's number, then names of rules with their values".into()
    }

    fn parse(&self, text: &str) -> Result<Assignments, String> {
        let (mut all, mut db) = (Assignments::default(), None);
        let mut words = text.split_ascii_whitespace();
        while let Some(mut name) = words.next() {
            if let Ok(number) = name.parse() {
                (db, name) = (Some(number), words.next().ok_or("a rule is missing")?);
            }
            let db = db.ok_or("the database's number must come first")?;
            let missing = || format!("'{}' needs a value", name.escape_debug());
            all.set(db, name, words.next().ok_or_else(missing)?)?;
        }
        Ok(all)
    }

    fn show(&self, value: &Assignments) -> String {
        Vec::from_iter(value.phrases()).join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }

    fn update(&self, value: &mut Assignments, text: &str, again: bool) -> Result<(), String> {
        let new = self.parse(text)?;
        if again && !new.0.is_empty() {
            value.extend(&new)
        } else {
            *value = new
        }
        Ok(())
    }
}

struct OwnPolicy;

impl OwnPolicy {
    fn named() -> Vec<(&'static str, Option<Eviction>)> {
        let own = Eviction::NAMED.map(|(name, policy)| (name, Some(policy)));
        own.into_iter().chain([("inherit", None)]).collect()
    }
}

impl Syntax<Option<Eviction>> for OwnPolicy {
    fn accepts(&self) -> String {
        Choice(&Self::named()).accepts()
    }

    fn parse(&self, text: &str) -> Result<Option<Eviction>, String> {
        Choice(&Self::named()).parse(text)
    }

    fn show(&self, value: &Option<Eviction>) -> String {
        Choice(&Self::named()).show(value)
    }
}

/// Milliseconds, written in seconds unless a unit follows.
struct Time;

impl Syntax<u64> for Time {
    fn accepts(&self) -> String {
        "seconds, or a time such as 500ms, 10m, 2h or 7d".into()
    }

    fn parse(&self, text: &str) -> Result<u64, String> {
        const UNITS_MS: Choice<'static, u64> = Choice(&[
            ("", 1000),
            ("ms", 1),
            ("s", 1000),
            ("m", 60_000),
            ("h", 3_600_000),
            ("d", 86_400_000),
        ]);
        let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let factors = digits.parse::<u64>().ok().zip(UNITS_MS.parse(unit).ok());
        let time_ms = factors.and_then(|(number, unit_ms)| number.checked_mul(unit_ms));
        time_ms.ok_or_else(|| format!("argument must be {}", self.accepts()))
    }

    fn show(&self, ms: &u64) -> String {
        if ms.is_multiple_of(1000) { (ms / 1000).to_string() } else { format!("{ms}ms") }
    }
}

struct Percentage;

impl Syntax<u8> for Percentage {
    fn accepts(&self) -> String {
        "0% to 100%".into()
    }

    fn parse(&self, text: &str) -> Result<u8, String> {
        // A bare number could as well mean seconds.
        let digits = text.strip_suffix('%').or((text == "0").then_some(text));
        let percent = digits.and_then(|digits| Integer(0, 100).parse(digits).ok());
        percent.ok_or_else(|| format!("argument must be {}", self.accepts()))
    }

    fn show(&self, percent: &u8) -> String {
        format!("{percent}%")
    }
}
