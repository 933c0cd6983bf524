//! The mistakes that a client might make in a command.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::generator::Line;

const LEAST: &str = "-9223372036854775808";
/// No small positive number is here: as a time to live, it would make replies depend on timing.
const JUNK: [&str; 17] = [
    "",
    "junk",
    "0",
    "-1",
    "-0",
    "01",
    "+1",
    " 1",
    "1 ",
    "1.5",
    "1e3",
    "nan",
    "-inf",
    "9223372036854775807",
    "9223372036854775808",
    LEAST,
    "10000000000000000000000",
];

/// Changes one thing. Keys stay, so that each keeps holding what its family expects of it.
pub fn mangle(line: &mut Line, random: &mut SmallRng) {
    let Line { command, keys, .. } = line;
    let junk = JUNK.choose(random).unwrap().as_bytes().to_vec();
    let arguments: Vec<_> = (1..command.len()).filter(|&at| !keys.contains(&command[at])).collect();
    match (random.random_range(0..10), arguments.choose(random)) {
        (0..4, Some(&at)) => command[at] = junk,
        (4, Some(&at)) => drop(command.remove(at)),
        (5, Some(&at)) => command.insert(at, command[at].clone()),
        (6, _) => command.iter_mut().for_each(|word| word.make_ascii_lowercase()),
        (7, _) => command.push(junk),
        _ => command.truncate(random.random_range(1..=command.len())),
    }
    // Redis cuts this index to 32 bits, and then overwrites an element that was not meant.
    if let [name, _, index, _] = &mut command[..]
        && name == b"LSET"
    {
        index.truncate(9);
    }
    // Redis's range check overflows on the least integer, which then saturates to the maximum.
    if command[0] == b"BITFIELD" {
        command
            .iter_mut()
            .filter(|word| *word == LEAST.as_bytes())
            .for_each(|word| word.truncate(19));
    }
}
