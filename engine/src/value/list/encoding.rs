//! The name that `OBJECT ENCODING` gives a list, which depends on what Redis would make of it.

use super::{End, List};
use crate::value::{Limits, View, number};

const LISTPACK_OVERHEAD_BYTES: usize = 7;
/// The size limit when the option counts elements.
const SAFETY_LIMIT_BYTES: usize = 8192;

/// `listpack` if the list fits one within `list-max-listpack-size`, else `quicklist`.
pub fn name(list: View<'_, List>, limits: &Limits) -> &'static str {
    let (most, most_bytes) = match usize::try_from(limits.list_max_listpack_size) {
        Ok(most) => (most.max(1), SAFETY_LIMIT_BYTES),
        Err(_) => (usize::MAX, 2048 << limits.list_max_listpack_size.unsigned_abs().min(5)),
    };
    let mut bytes = LISTPACK_OVERHEAD_BYTES;
    let fits = |element| {
        bytes += listpack_bytes(element);
        bytes <= most_bytes
    };
    if list.len() <= most && list.walk(End::Left, 0).all(fits) { "listpack" } else { "quicklist" }
}

fn listpack_bytes(element: &[u8]) -> usize {
    let bytes = match (number::parse_int(element), element.len()) {
        (Some(0..128), _) => 1,
        (Some(-0x1000..0x1000), _) => 2,
        (Some(-0x8000..0x8000), _) => 3,
        (Some(-0x80_0000..0x80_0000), _) => 4,
        (Some(-0x8000_0000..0x8000_0000), _) => 5,
        (Some(_), _) => 9,
        (None, length @ ..64) => 1 + length,
        (None, length @ ..4096) => 2 + length,
        (None, length) => 5 + length,
    };
    bytes + crate::value::packed::varint_bytes(bytes as u64)
}
