//! The grammars' commands as a load for other tests.

use evenkeel_tests::{Command, Peer, Server};

use super::generator::Generator;
use super::{FAMILIES, Grammar, coverage, survival};

/// Runs of random commands of all families that every one of `servers` has. No run ends inside a
/// transaction. `peer` makes the payloads for RESTORE.
pub fn random_runs(
    servers: &[&Server],
    peer: Peer,
    runs: usize,
    steps: usize,
) -> Vec<Vec<Command>> {
    let grammar = Grammar::parse(FAMILIES);
    let names = grammar.command_names();
    let lacking = |server: &&Server| &names - &coverage::command_names(server);
    let mut missing: std::collections::BTreeSet<_> = servers.iter().flat_map(lacking).collect();
    // They would keep the data small, and hide what differed before them.
    missing.extend(["flushall".into(), "flushdb".into()]);
    let seed = evenkeel_tests::setting("EVENKEEL_DIFF_SEED").unwrap_or(1);
    let mut generator = Generator::new(&grammar, seed, &missing, survival::sample_payloads(peer));
    let run = |_| {
        let mut run: Vec<_> = (0..steps).map(|_| generator.plain_step()).collect();
        run.extend(generator.chance_steps());
        run.concat().into_iter().map(|line| line.command).filter(|it| !it.is_empty()).collect()
    };
    (0..runs).map(run).collect()
}
