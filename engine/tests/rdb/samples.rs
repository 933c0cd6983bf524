//! One small value in each layout. The first byte of a body names the layout.

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub version: u16,
    pub contents: &'a str,
    pub body: &'a [u8],
}

impl Sample<'_> {
    /// A DUMP payload. Its checksum is zero, which lets damage through to the decoder.
    pub fn payload(&self) -> Vec<u8> {
        [self.body, &self.version.to_le_bytes(), &[0; 8]].concat()
    }
}

const fn sample(version: u16, contents: &'static str, body: &'static [u8]) -> Sample<'static> {
    Sample { version, contents, body }
}

pub const SAMPLES: &[Sample<'_>] = &[
    sample(11, "string -1000", b"\0\xc1\x18\xfc"),
    sample(11, "string abababababab", b"\0\xc3\x06\x0c\x01ab\xe0\x01\x01"),
    sample(11, "list b 7", b"\x01\x02\x01b\xc0\x07"),
    sample(
        6,
        "list b 7 -70000",
        b"\x0a\x15\x15\0\0\0\x0f\0\0\0\x03\0\0\x01b\x03\xf8\x02\xf0\x90\xee\xfe\xff",
    ),
    sample(
        7,
        "list b 7",
        b"\x0e\x02\x0e\x0e\0\0\0\x0a\0\0\0\x01\0\0\x01b\xff\x0d\x0d\0\0\0\x0a\0\0\0\x01\0\0\
          \xf8\xff",
    ),
    sample(11, "list b 7 a", b"\x12\x02\x02\x0c\x0c\0\0\0\x02\0\x81b\x02\x07\x01\xff\x01\x01a"),
    sample(11, "set a b", b"\x02\x02\x01a\x01b"),
    sample(11, "set -5 300", b"\x0b\x0c\x02\0\0\0\x02\0\0\0\xfb\xff\x2c\x01"),
    sample(11, "set 7 a", b"\x14\x0c\x0c\0\0\0\x02\0\x81a\x02\x07\x01\xff"),
    sample(6, "zset a=1.5 b=-inf", b"\x03\x02\x01a\x03\x31.\x35\x01b\xff"),
    sample(11, "zset a=1.5", b"\x05\x01\x01a\0\0\0\0\0\0\xf8?"),
    sample(
        6,
        "zset a=1.5 b=2",
        b"\x0c\x18\x18\0\0\0\x15\0\0\0\x04\0\0\x01a\x03\x03\x31.\x35\x05\x01b\x03\xf3\xff",
    ),
    sample(
        11,
        "zset a=2 b=inf",
        b"\x11\x14\x14\0\0\0\x04\0\x81a\x02\x02\x01\x81b\x02\x83inf\x04\xff",
    ),
    sample(11, "hash a=x", b"\x04\x01\x01a\x01x"),
    sample(2, "hash a=x", b"\x09\x09\x01\x01a\x01\x02x??\xff"),
    sample(6, "hash a=1", b"\x0d\x10\x10\0\0\0\x0d\0\0\0\x02\0\0\x01a\x03\xf2\xff"),
    sample(11, "hash a=1", b"\x10\x0c\x0c\0\0\0\x02\0\x81a\x02\x01\x01\xff"),
    sample(
        12,
        "hash a=1@4000000000000 b=x",
        b"\x16\x02\x81\0\0\x03\xa3\x52\x94\x40\0\x01a\x01\x31\0\x01b\x01x",
    ),
    sample(
        12,
        "hash a=1@4000000000000 b=x",
        b"\x17\x1e\x1e\0\0\0\x06\0\x81a\x02\x01\x01\xf4\0\x40\x94\x52\xa3\x03\0\0\x09\x81b\x02\
          \x81x\x02\0\x01\xff",
    ),
    sample(
        12,
        "hash a=1@4000000000000 b=x",
        b"\x18\0\x40\x94\x52\xa3\x03\0\0\x02\x01\x01a\x01\x31\0\x01b\x01x",
    ),
    sample(
        12,
        "hash a=1@4000000000000 b=x",
        b"\x19\0\x40\x94\x52\xa3\x03\0\0\x1e\x1e\0\0\0\x06\0\x81a\x02\x01\x01\xf4\0\x40\x94\
          \x52\xa3\x03\0\0\x09\x81b\x02\x81x\x02\0\x01\xff",
    ),
    sample(
        80,
        "hash a=1@4000000000000 b=x",
        b"\x16\x02\x01a\x01\x31\0\x40\x94\x52\xa3\x03\0\0\x01b\x01x\xff\xff\xff\xff\xff\xff\
          \xff\xff",
    ),
    sample(
        14,
        "stream",
        b"\x1b\x01\x10\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\x3d\x3d\0\0\0\x18\0\x02\x01\x01\x01\
          \x01\x01\x81a\x02\0\x01\x02\x01\0\x01\0\x01\x81b\x02\x04\x01\x01\x01\x01\x01\0\x01\
          \x02\x01\x81a\x02\x05\x01\x81c\x02\x81d\x02\x08\x01\x02\x01\x02\x01\0\x01\x81e\x02\
          \x04\x01\xff\x02\x03\x01\x01\x01\x02\x01\x03\x01\x01g\x01\x01\x81\xff\xff\xff\xff\
          \xff\xff\xff\xff\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\xbb\x09\x3c\xd7\xa2\x01\0\
          \0\x01\x01\x01c\xbb\x09\x3c\xd7\xa2\x01\0\0\xbb\x09\x3c\xd7\xa2\x01\0\0\x01\0\0\0\
          \0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\x40d\x40d\0\0\0",
    ),
];
