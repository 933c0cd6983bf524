//! Seeded random commands go to the server and to a peer, and every reply must agree.
//!
//! The commands come from the grammars in `families/`; docs/testing.md gives their notation.

mod compare;
mod coverage;
mod events;
mod generator;
mod grammar;
mod mangle;

mod pattern;
mod report;
mod run;
mod survival;
pub mod traffic;

use evenkeel_tests::Peer;

use grammar::Grammar;
use run::{Protocol, Setup, run};

const FAMILY_SETUPS: [Setup; 3] = [
    Setup::new(1, Protocol::Resp2),
    Setup::new(2, Protocol::Resp3),
    Setup::new(5, Protocol::Resp2),
];
const NOTIFYING_SETUP: [Setup; 1] = [Setup::new(3, Protocol::Resp2).with_notifications()];

/// Declares each family's tests. Those after `building` are mixed in to give it data to work on.
macro_rules! families {
    ($($name:ident $(building $($helper:ident)+)?,)*) => {
        const FAMILIES: &[&str] = &[$(families!(@text $name)),*];

        $(#[test]
        fn $name() {
            let texts = [families!(@text $name) $($(, families!(@text $helper))+)?];
            run(&Grammar::parse(&texts), Peer::Redis, &FAMILY_SETUPS);
        })*

        mod notifications {
            use super::*;

            $(#[test]
            fn $name() {
                let texts = [families!(@text $name) $($(, families!(@text $helper))+)?];
                run(&Grammar::parse(&texts), Peer::Redis, &NOTIFYING_SETUP);
            })*
        }
    };
    (@text $name:ident) => {
        include_str!(concat!("families/", stringify!($name), ".txt"))
    };
}

families! {
    strings,
    keys,
    bitmaps,
    hyperloglogs,
    hashes,
    field_ttls,
    lists,
    sets,
    zsets,
    geo,
    streams,
    sort,
    objects,
    blocking,
    transactions building strings,
}

const VALKEY_FAMILY: &str = families!(@text valkey);

#[test]
fn valkey_commands() {
    if evenkeel_tests::binary().ends_with("redis-server") {
        return;
    }
    run(&Grammar::parse(&[VALKEY_FAMILY]), Peer::Valkey, &FAMILY_SETUPS[..2]);
}

#[test]
fn mixed() {
    let setups = [
        Setup::new(1, Protocol::Resp3).with_notifications(),
        Setup::new(2, Protocol::Resp2),
        Setup::new(4, Protocol::Resp3),
        Setup::new(8, Protocol::Resp2),
    ];
    run(&Grammar::parse(FAMILIES), Peer::Redis, &setups.map(|setup| setup.times_longer(3)));
}
