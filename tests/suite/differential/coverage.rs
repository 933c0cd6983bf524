//! No data command may be left out of the grammar.

use std::collections::BTreeSet;

use evenkeel_tests::{Server, Value, testing_a_peer};

use super::{FAMILIES, Grammar, VALKEY_FAMILY};

const DATA_CATEGORIES: [&str; 3] = ["@read", "@write", "@transaction"];

/// Redis 8.8's data commands that Evenkeel does not have, by the start of their names.
const ONLY_IN_REDIS: [&str; 13] = [
    "ar",
    "digest",
    "increx",
    "lolwut",
    "migrate",
    "pfdebug",
    "restore-asking",
    "trimslots",
    "xackdel",
    "xcfgset",
    "xdelex",
    "xidmprecord",
    "xnack",
];

/// No peer has these to compare with.
const ONLY_IN_EVENKEEL: [&str; 2] = ["delmatch", "getlease"];

pub fn command_names(server: &Server) -> BTreeSet<String> {
    server.client().run("COMMAND").items().iter().map(|command| command.items()[0].text()).collect()
}

#[test]
fn the_grammar_has_every_data_command() {
    let covered = Grammar::parse(&[FAMILIES, &[VALKEY_FAMILY]].concat()).command_names();
    let server = Server::builder().in_memory().start();
    let commands = server.client().run("COMMAND");
    let is_data = |command: &&Value| {
        command.items()[6].items().iter().any(|name| DATA_CATEGORIES.contains(&&*name.text()))
    };
    let mut names: Vec<_> =
        commands.items().iter().filter(is_data).map(|command| command.items()[0].text()).collect();
    assert!(names.contains(&"get".to_owned()), "COMMAND gives GET no category");
    names.retain(|name| !covered.contains(name) && name != "lolwut");
    names.retain(|name| !ONLY_IN_EVENKEEL.contains(&&**name));
    names.retain(|name| !(testing_a_peer() && ONLY_IN_REDIS.iter().any(|n| name.starts_with(n))));
    assert!(names.is_empty(), "no rule in differential/families for {names:?}");
}
