//! A pass that moves every large value, so that the allocator can fill its holes with them.

use super::Shard;
use crate::value::Piece;

/// How far such a pass has come. It starts as the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Relocation {
    db: usize,
    handle: usize,
    piece: Piece,
}

impl Shard {
    /// Moves a small value, or a piece of a big one. False once the pass is over.
    pub fn relocate_some(&mut self, pass: &mut Relocation) -> bool {
        let Relocation { db, handle, piece } = *pass;
        let Some(keyspace) = self.keyspaces.get_mut(db) else { return false };
        *pass = if handle >= keyspace.handles() {
            Relocation { db: db + 1, ..Relocation::default() }
        } else if let Some(piece) = keyspace.relocate(handle, piece) {
            Relocation { db, handle, piece }
        } else {
            Relocation { db, handle: handle + 1, piece: 0 }
        };
        true
    }
}
