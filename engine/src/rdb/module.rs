//! Data that belongs to Redis modules, which can be named and stepped over, but not understood.

use super::{Error, Reader, Result};

/// The nine characters that a module type's ID spells, above its ten bits of version.
pub(super) fn type_name(id: u64) -> String {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    (0..9).map(|place| char::from(ALPHABET[(id >> (58 - 6 * place)) as usize & 63])).collect()
}

/// Steps over a run of tagged values.
pub(super) fn skip_values(reader: &mut Reader<'_>) -> Result<()> {
    loop {
        match reader.length()? {
            0 => return Ok(()),
            1 | 2 => _ = reader.length()?,
            3 => _ = reader.raw(size_of::<f32>())?,
            4 => _ = reader.raw(size_of::<f64>())?,
            5 => _ = reader.string()?,
            _ => return Err(Error::Corrupt("unknown tag in a module's data")),
        }
    }
}
