//! The numbers that give RDB's bytes their meaning.

use super::{Error, Result};

// The first byte of a length or a string, where it is not the length itself.
pub(super) const LENGTH_32: u8 = 0x80;
pub(super) const LENGTH_64: u8 = 0x81;
pub(super) const STRING_I8: u8 = 0xC0;
pub(super) const STRING_I16: u8 = 0xC1;
pub(super) const STRING_I32: u8 = 0xC2;
pub(super) const STRING_LZF: u8 = 0xC3;

/// The first byte of a record that is not a key.
pub(super) mod opcode {
    /// Redis: a module's notes on the next key. Valkey: a slot that a cluster node is importing.
    pub const KEY_META_OR_SLOT_IMPORT: u8 = 243;
    pub const SLOT_INFO: u8 = 244;
    pub const FUNCTION: u8 = 245;
    pub const FUNCTION_PRERELEASE: u8 = 246;
    pub const MODULE_AUX: u8 = 247;
    pub const IDLE: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const AUX: u8 = 250;
    pub const RESIZE_DB: u8 = 251;
    pub const DEADLINE_MS: u8 = 252;
    pub const DEADLINE_S: u8 = 253;
    pub const SELECT_DB: u8 = 254;
    pub const END: u8 = 255;
}

/// The first byte of a key's record, and of a DUMP payload: how the value is laid out.
pub(super) mod layout {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const ZSET_TEXT_SCORES: u8 = 3;
    pub const HASH: u8 = 4;
    pub const ZSET: u8 = 5;
    pub const MODULE_PRERELEASE: u8 = 6;
    pub const MODULE: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_INTSET: u8 = 11;
    pub const ZSET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_ZIPLISTS: u8 = 14;
    pub const STREAM_1: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const ZSET_LISTPACK: u8 = 17;
    pub const LIST_LISTPACKS: u8 = 18;
    pub const STREAM_2: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    pub const STREAM_3: u8 = 21;

    /// From here on, Redis and Valkey give the same numbers different meanings.
    pub const FIRST_UNSHARED: u8 = 22;
    pub const VALKEY_HASH_TTL: u8 = 22;
    pub const HASH_TTL_PRERELEASE: u8 = 22;
    pub const HASH_TTL_LISTPACK_PRERELEASE: u8 = 23;
    pub const HASH_TTL: u8 = 24;
    pub const HASH_TTL_LISTPACK: u8 = 25;
    pub const STREAM_4: u8 = 26;
    pub const STREAM_5: u8 = 27;
    pub const ARRAY: u8 = 28;
}

/// An RDB version. Valkey's own versions start at 80.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(super) u16);

impl Version {
    /// The last version that Redis and Valkey share. It has no deadlines on hash fields.
    pub const SHARED: Self = Self(11);
    /// Redis 7.4's version, which adds deadlines on hash fields.
    pub const REDIS_FIELD_TTLS: Self = Self(12);
    /// Valkey 9's version, which adds deadlines on hash fields.
    pub const VALKEY_FIELD_TTLS: Self = Self(80);

    /// Accepts the versions up to Redis 8.8's and Valkey 9.1's.
    pub(super) fn readable(number: u16) -> Result<Self> {
        match number {
            0 => Err(Error::NotRdb),
            1..=14 | 80 => Ok(Self(number)),
            _ => Err(Error::NewerVersion(number)),
        }
    }

    /// Reads a file's first nine bytes.
    pub(super) fn from_magic(magic: &[u8; 9]) -> Result<Self> {
        let digits = magic.strip_prefix(b"REDIS").or(magic.strip_prefix(b"VALKEY"));
        let number = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let version = Self::readable(number.ok_or(Error::NotRdb)?)?;
        if version.magic() == *magic { Ok(version) } else { Err(Error::NewerVersion(version.0)) }
    }

    /// A file's first nine bytes.
    pub(super) fn magic(self) -> [u8; 9] {
        let mut magic = if self.is_valkey() { *b"VALKEY000" } else { *b"REDIS0000" };
        magic[7] += (self.0 / 10) as u8;
        magic[8] += (self.0 % 10) as u8;
        magic
    }

    pub(super) fn is_valkey(self) -> bool {
        self >= Self::VALKEY_FIELD_TTLS
    }

    pub(super) fn has_checksum(self) -> bool {
        self.0 >= 5
    }
}
