//! Puts the shards' records into the one order of the history.

use std::collections::VecDeque;

use crate::persist::limits::FRAME_BYTES;
use crate::record::Records;

#[derive(Default)]
struct Turn {
    pieces: usize,
    expected_pieces: usize,
    records: Records,
}

/// Holds each turn's records until it and all earlier turns are complete.
///
/// The ring of turns in flight is bounded, and so is this.
#[derive(Default)]
pub struct Merge {
    merged: u64,
    /// The turns after `merged`. Finished slots go round to the back, to reuse their buffers.
    turns: VecDeque<Turn>,
}

impl Merge {
    /// The last sequence that was given out.
    pub fn merged(&self) -> u64 {
        self.merged
    }

    /// Takes one of a sequence's pieces, and gives out each sequence that is now due, whole.
    pub fn add(
        &mut self,
        sequence: u64,
        pieces: usize,
        records: &Records,
        mut emit: impl FnMut(u64, &Records),
    ) {
        let index =
            sequence.checked_sub(self.merged + 1).expect("a sequence is merged once") as usize;
        if self.turns.len() <= index {
            self.turns.resize_with(index + 1, Turn::default);
        }
        if index == 0 && pieces == 1 {
            emit(sequence, records);
            self.advance();
        } else {
            let turn = &mut self.turns[index];
            turn.pieces += 1;
            turn.expected_pieces = pieces;
            turn.records.extend(records);
        }
        while let Some(turn) = self.turns.front().filter(|turn| turn.is_complete()) {
            emit(self.merged + 1, &turn.records);
            self.advance();
        }
    }

    fn advance(&mut self) {
        let turn = &mut self.turns[0];
        turn.pieces = 0;
        turn.records.clear(FRAME_BYTES / 4);
        self.turns.rotate_left(1);
        self.merged += 1;
    }
}

impl Turn {
    fn is_complete(&self) -> bool {
        self.pieces > 0 && self.pieces == self.expected_pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_come_out_whole_and_in_order() {
        let (mut merge, mut out) = (Merge::default(), Vec::new());
        for (sequence, pieces, text) in [
            (2, 1, "c"),
            (1, 2, "a"),
            (4, 1, "e"),
            (1, 2, "b"),
            (3, 2, ""),
            (3, 2, "d"),
            (5, 1, "f"),
        ] {
            merge.add(sequence, pieces, &text.into(), |sequence, records| {
                out.push(format!("{sequence}{}", records.joined().escape_ascii()));
            });
        }
        assert_eq!(out, ["1ab", "2c", "3d", "4e", "5f"]);
    }
}
