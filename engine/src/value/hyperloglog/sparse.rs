//! Registers as runs of equal rank.
//!
//! ```text
//! 00llllll            l + 1 zeros
//! 01llllll llllllll   l + 1 zeros
//! 1rrrrrll            l + 1 registers of rank r + 1
//! ```

use std::hint::select_unpredictable;

use super::{Corrupt, HEADER_BYTES, REGISTERS, Registers};

pub(super) const MAX_RANK: u8 = 32;
const MAX_RANKED_RUN: usize = 4;
const MAX_SHORT_RUN: usize = 64;
/// How many runs around a change are looked at for joining. Redis's bytes depend on this number.
const JOIN_STEPS: usize = 5;

/// Registers of one rank, side by side.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub rank: u8,
    pub len: usize,
    pub bytes: usize,
}

impl Run {
    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        let run = Self::of([*bytes.first()?, bytes.get(1).copied().unwrap_or(0)]);
        (run.bytes <= bytes.len()).then_some(run)
    }

    #[inline]
    const fn of([first, second]: [u8; 2]) -> Self {
        let low_bits = first as usize & 63;
        match first {
            0..0x40 => Self { rank: 0, len: low_bits + 1, bytes: 1 },
            0x40..0x80 => Self { rank: 0, len: (low_bits << 8 | second as usize) + 1, bytes: 2 },
            0x80.. => Self { rank: (first >> 2 & 31) + 1, len: (low_bits & 3) + 1, bytes: 1 },
        }
    }
}

/// The bytes of a run, of which an empty one has none.
pub(super) fn encode(rank: u8, len: usize) -> impl Iterator<Item = u8> + Clone {
    let more = len.wrapping_sub(1);
    let (bytes, count) = match (rank, len) {
        (_, 0) => ([0, 0], 0),
        (0, ..=MAX_SHORT_RUN) => ([more as u8, 0], 1),
        (0, _) => ([0x40 | (more >> 8) as u8, more as u8], 2),
        _ => ([0x80 | (rank - 1) << 2 | more as u8, 0], 1),
    };
    bytes.into_iter().take(count)
}

pub(super) fn runs(mut body: &[u8]) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || Run::read(body).inspect(|run| body = &body[run.bytes..]))
}

/// Raises each of `registers` to its rank in `body`.
pub(super) fn merge_into(body: &[u8], registers: &mut Registers) -> Result<(), Corrupt> {
    let mut rest = &mut registers[..];
    for run in runs(body) {
        let span = rest.split_off_mut(..run.len).ok_or(Corrupt)?;
        if run.rank > 0 {
            span.iter_mut().for_each(|register| *register = run.rank.max(*register));
        }
    }
    if rest.is_empty() { Ok(()) } else { Err(Corrupt) }
}

/// Whether the runs cover the registers exactly.
pub(super) fn is_whole(body: &[u8]) -> bool {
    runs(body).map(|run| run.len).sum::<usize>() == REGISTERS
}

/// A run's place in the whole string.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    offset: usize,
    first_register: usize,
}

impl Cursor {
    pub const START: Self = Self { offset: HEADER_BYTES, first_register: 0 };
}

/// The run that holds a register.
pub(super) struct Found {
    pub run: Run,
    at: Cursor,
    /// The run before it. No change to this one moves it.
    pub before: Cursor,
}

/// Looks for `register`, from a run that starts before it, or the first.
pub(super) fn find(string: &[u8], from: Cursor, register: usize) -> Result<Found, Corrupt> {
    let from = skip_blocks(string, from, register);
    let (mut at, mut before) = (from, from);
    loop {
        let run = Run::read(&string[at.offset..]).ok_or(Corrupt)?;
        if register < at.first_register + run.len {
            return Ok(Found { run, at, before });
        }
        before = at;
        at = Cursor { offset: at.offset + run.bytes, first_register: at.first_register + run.len };
    }
}

/// Moves towards `register` without a branch for each run, and stops short of the run that holds it.
fn skip_blocks(string: &[u8], mut at: Cursor, register: usize) -> Cursor {
    /// The length of the run that each byte begins, but for what a second byte adds.
    const LENGTHS: [u16; 256] = {
        let (mut lengths, mut first) = ([0; 256], 0);
        while first < 256 {
            lengths[first] = Run::of([first as u8, 0]).len as u16;
            first += 1;
        }
        lengths
    };
    let mut before = at;
    while let Some([block @ .., next]) = string[at.offset..].first_chunk::<17>() {
        let (mut end, mut is_second) = (at.first_register, false);
        for &byte in block {
            end += usize::from(select_unpredictable(
                is_second,
                byte.into(),
                LENGTHS[usize::from(byte)],
            ));
            is_second = !is_second & (byte >> 6 == 1);
        }
        end += usize::from(is_second) * usize::from(*next);
        if register < end {
            break;
        }
        before = at;
        at = Cursor {
            offset: at.offset + block.len() + usize::from(is_second),
            first_register: end,
        };
    }
    let is_short = |run: Run| at.first_register + run.len <= register;
    if Run::read(&string[at.offset..]).is_some_and(is_short) { at } else { before }
}

/// Gives a register a higher rank, unless the string would grow past `max_bytes`.
pub(super) fn raise(
    string: &mut Vec<u8>,
    found: &Found,
    register: usize,
    rank: u8,
    max_bytes: usize,
) -> bool {
    let Found { run, at, before } = *found;
    let ahead = register - at.first_register;
    let runs =
        encode(run.rank, ahead).chain(encode(rank, 1)).chain(encode(run.rank, run.len - ahead - 1));
    let growth = runs.clone().count().saturating_sub(run.bytes);
    if growth > 0 && string.len() + growth > max_bytes {
        return false;
    }
    string.splice(at.offset..at.offset + run.bytes, runs);
    join(string, before.offset);
    true
}

fn join(string: &mut Vec<u8>, mut offset: usize) {
    for _ in 0..JOIN_STEPS {
        let Some(run) = Run::read(&string[offset..]) else { return };
        let joins = |next: &Run| {
            run.rank > 0 && next.rank == run.rank && run.len + next.len <= MAX_RANKED_RUN
        };
        match Run::read(&string[offset + run.bytes..]).filter(joins) {
            Some(next) => {
                _ = string.splice(offset..offset + 2, encode(run.rank, run.len + next.len))
            }
            None => offset += run.bytes,
        }
    }
}
