//! The numbers that give RDB's bytes their meaning.

// The first byte of a length or a string, where it is not the length itself.
pub(super) const LENGTH_32: u8 = 0x80;
pub(super) const LENGTH_64: u8 = 0x81;
pub(super) const STRING_I8: u8 = 0xC0;
pub(super) const STRING_I16: u8 = 0xC1;
pub(super) const STRING_I32: u8 = 0xC2;
pub(super) const STRING_LZF: u8 = 0xC3;
