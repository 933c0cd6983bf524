//! Each database's own rules, and the warning about big values.

use crate::config::rules::{Assignments, RuleList};
use crate::config::spec::options;
use crate::config::syntax::Size;

options! { caching: Caching, "Caching";
    /// Rules for one database, such as `1 maxmemory 2gb persist no`. Lines add up. What
    /// `DBCONFIG SET` has saved overrides them, and `DBCONFIG GET` shows the rules in force.
    "dbconfig" => rules: Assignments = "", RuleList, AtStart;
    /// A write that leaves a value this big is logged, at most once in ten seconds. 0 is never.
    "big-value-threshold" => big_value_bytes: usize = "10mb", Size::ANY, Engine;
}
