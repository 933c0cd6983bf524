//! The bytes of one key and its value in a slab slot.
//!
//! ```text
//! | header | key length | value length | deadline | key | value |
//!      1      1 or 2        1 or 2       0 or 8
//!
//! header bit:  7   6        5           4           3       2..0
//!              -  wide  deadline   key handle  value handle  kind
//! ```
//!
//! A header of zero marks a free slot. A handle is four bytes that name something too long to
//! stand here.

const KIND: u8 = 0b111;
/// The value is a handle.
pub const VALUE_HANDLE: u8 = 1 << 3;
/// The key is a handle.
pub const KEY_HANDLE: u8 = 1 << 4;
const DEADLINE: u8 = 1 << 5;
const WIDE: u8 = 1 << 6;

/// An item's parts.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// A kind from 1 to 7, with [`KEY_HANDLE`] and [`VALUE_HANDLE`] where they apply.
    pub form: u8,
    /// When it expires, as Unix time.
    pub deadline_ms: Option<u64>,
    /// Its key.
    pub key: &'a [u8],
    /// Its value.
    pub value: &'a [u8],
}

impl<'a> Item<'a> {
    /// Reads the item in a slot that is in use.
    #[inline(always)]
    pub fn decode(slot: &'a [u8]) -> Self {
        let layout = Layout::of(slot);
        let deadline = slot[..layout.key_start].last_chunk().filter(|_| slot[0] & DEADLINE != 0);
        Self {
            form: slot[0] & (KIND | KEY_HANDLE | VALUE_HANDLE),
            deadline_ms: deadline.map(|bytes| u64::from_le_bytes(*bytes)),
            key: &slot[layout.key_start..layout.value_start],
            value: &slot[layout.value_start..layout.end],
        }
    }

    /// The kind in its form.
    #[inline]
    pub fn kind(&self) -> u8 {
        self.form & KIND
    }

    /// The bytes that it needs.
    #[inline]
    pub fn bytes(&self) -> usize {
        key_start(self.header()) + self.key.len() + self.value.len()
    }

    /// Writes it at the start of `slot`.
    #[inline(always)]
    pub fn encode(&self, slot: &mut [u8]) {
        let header = self.header();
        let ([key_low, key_high], [value_low, value_high]) =
            ((self.key.len() as u16).to_le_bytes(), (self.value.len() as u16).to_le_bytes());
        // A narrow item writes over the last two of these, or does not reach them.
        slot[..5].copy_from_slice(&[header, key_low, value_low, key_high, value_high]);
        let (front, back) = slot.split_at_mut(key_start(header));
        if let (Some(deadline_ms), Some(bytes)) = (self.deadline_ms, front.last_chunk_mut()) {
            *bytes = deadline_ms.to_le_bytes();
        }
        let (key, value) = back.split_at_mut(self.key.len());
        key.copy_from_slice(self.key);
        value[..self.value.len()].copy_from_slice(self.value);
    }

    #[inline]
    fn header(&self) -> u8 {
        let wide = if (self.key.len() | self.value.len()) > 0xff { WIDE } else { 0 };
        self.form | wide | if self.deadline_ms.is_some() { DEADLINE } else { 0 }
    }
}

/// The value of the item in `slot`, to be changed in place.
pub fn value_mut(slot: &mut [u8]) -> &mut [u8] {
    let layout = Layout::of(slot);
    &mut slot[layout.value_start..layout.end]
}

struct Layout {
    key_start: usize,
    value_start: usize,
    end: usize,
}

impl Layout {
    #[inline(always)]
    fn of(slot: &[u8]) -> Self {
        let front = &slot[..5];
        let (mut key_bytes, mut value_bytes) = (usize::from(front[1]), usize::from(front[2]));
        if front[0] & WIDE != 0 {
            key_bytes |= usize::from(front[3]) << 8;
            value_bytes |= usize::from(front[4]) << 8;
        }
        let key_start = key_start(front[0]);
        Self {
            key_start,
            value_start: key_start + key_bytes,
            end: key_start + key_bytes + value_bytes,
        }
    }
}

#[inline(always)]
fn key_start(header: u8) -> usize {
    3 + if header & WIDE != 0 { 2 } else { 0 } + if header & DEADLINE != 0 { 8 } else { 0 }
}
