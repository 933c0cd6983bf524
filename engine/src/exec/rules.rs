//! Changing one database's rules.

use std::sync::atomic::Ordering::Relaxed;

use super::Session;
use crate::args::Request;
use crate::commands::keys::dump::log_whole;
use crate::commands::keys::scan::KEYS_PER_SLICE;
use crate::shard::Rules;
use crate::tx::{Key, Tx};

impl Session<'_> {
    /// A database's rules.
    pub fn rules(&self, db: usize) -> Rules {
        *self.token.context.rules_of(db)
    }

    /// Changes a database's rules for all later commands.
    ///
    /// When it stops persisting, it is emptied in the log. When it starts, all that it holds goes
    /// into the log at once, which takes time in proportion.
    pub fn set_rules(&mut self, db: usize, rules: Rules) {
        let switches = self.rules(db).persists != rules.persists;
        for seat in self.seats() {
            seat.context.set_rules(db, rules);
            seat.shard.transient.retain(|transient| *transient != db);
            seat.shard.transient.extend((!rules.persists).then_some(db));
            // The last snapshot is out of date.
            seat.shard.changes += u64::from(switches);
        }
        self.token.context.set_rules(db, rules);
        let mut tx = self.tx(db);
        let gate = &tx.common().gates[db];
        gate.budget.set_limit(rules.max_memory_bytes);
        gate.is_transient.store(!rules.persists, Relaxed);
        if switches {
            tx.log_everywhere(&[b"FLUSHDB"]);
            if tx.is_logging() {
                log_contents(&mut tx);
            }
        }
        self.settle_all();
    }
}

fn log_contents(tx: &mut Tx<'_>) {
    let mut cursor = 0;
    loop {
        let mut keys = Request::default();
        cursor = tx.scan(cursor, KEYS_PER_SLICE, |entry| keys.push(entry.key));
        keys.args().iter().for_each(|key| log_whole(tx, Key::new(key)));
        if cursor == 0 {
            return;
        }
    }
}
