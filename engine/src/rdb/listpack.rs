//! The listpack: Redis's compact sequence of strings and integers.
//!
//! ```text
//! total bytes: u32 | entry count: u16 | entries | 0xFF
//! entry = encoding and data, then their size in 1 to 5 bytes, for walking backwards
//! ```

use super::entry::{Cursor, Entry};
use super::{Error, Result, Writer};

const HEADER_BYTES: usize = 6;
const END: u8 = 0xFF;
/// The count that stands for "too many to say".
const UNKNOWN_COUNT: u16 = u16::MAX;

/// Iterates over a listpack's entries, checking each.
pub struct Listpack<'a> {
    entries: Cursor<'a>,
    remaining: Option<u16>,
}

impl<'a> Listpack<'a> {
    /// Checks the listpack's frame.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let Some((&END, body)) = bytes.split_last() else {
            return Err(Error::Corrupt("a listpack has no end mark"));
        };
        let mut entries = Cursor(body);
        if u32::from_le_bytes(entries.array()?) as usize != bytes.len() {
            return Err(Error::Corrupt("a listpack has the wrong size"));
        }
        let count = u16::from_le_bytes(entries.array()?);
        Ok(Self { entries, remaining: (count != UNKNOWN_COUNT).then_some(count) })
    }

    /// The next entry, which must exist.
    pub fn expect_next(&mut self) -> Result<Entry<'a>> {
        self.next().unwrap_or(Err(Error::Corrupt("a listpack ends too early")))
    }

    fn entry(&mut self) -> Result<Entry<'a>> {
        let cursor = &mut self.entries;
        let before_bytes = cursor.0.len();
        let entry = match cursor.byte()? {
            small @ ..0x80 => Entry::Int(small.into()),
            first @ 0x80..0xC0 => cursor.string(usize::from(first & 0x3F))?,
            first @ 0xC0..0xE0 => {
                Entry::Int((i16::from_be_bytes([first, cursor.byte()?]) << 3 >> 3).into())
            }
            first @ 0xE0..0xF0 => {
                let length = u16::from_be_bytes([first & 0x0F, cursor.byte()?]);
                cursor.string(length.into())?
            }
            0xF0 => {
                let length = u32::from_le_bytes(cursor.array()?);
                cursor.string(length as usize)?
            }
            0xF1 => cursor.int(2)?,
            0xF2 => cursor.int(3)?,
            0xF3 => cursor.int(4)?,
            0xF4 => cursor.int(8)?,
            _ => return Err(Error::Corrupt("unknown listpack encoding")),
        };
        let entry_bytes = before_bytes - cursor.0.len();
        // Older releases spend one more byte, a leading zero, on the largest size of each width.
        let padding_bytes = usize::from(cursor.0.first() == Some(&0));
        cursor.take(padding_bytes + back_length_bytes(entry_bytes))?;
        Ok(entry)
    }
}

impl<'a> Iterator for Listpack<'a> {
    type Item = Result<Entry<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = match (self.entries.0, self.remaining) {
            ([], None | Some(0)) => return None,
            ([], _) | (_, Some(0)) => Err(Error::Corrupt("a listpack has the wrong count")),
            _ => self.entry(),
        };
        match entry {
            Ok(_) => self.remaining = self.remaining.map(|count| count - 1),
            Err(_) => (self.entries.0, self.remaining) = (&[], None),
        }
        Some(entry)
    }
}

/// Seven bits a byte.
fn back_length_bytes(entry_bytes: usize) -> usize {
    entry_bytes.ilog2() as usize / 7 + 1
}

/// Takes the entries of a listpack that [`Writer::listpack`] writes.
pub struct ListpackWriter<'w, 'a> {
    /// Absent while measuring.
    writer: Option<&'w mut Writer<'a>>,
    total_bytes: usize,
    count: u16,
}

impl<'w, 'a> ListpackWriter<'w, 'a> {
    pub(super) fn write(writer: &'w mut Writer<'a>, mut fill: impl FnMut(&mut Self)) {
        let mut pack = Self { writer: None, total_bytes: HEADER_BYTES + 1, count: 0 };
        fill(&mut pack);
        writer.length(pack.total_bytes as u64);
        writer.raw(&(pack.total_bytes as u32).to_le_bytes());
        writer.raw(&pack.count.to_le_bytes());
        pack.writer = Some(writer);
        fill(&mut pack);
        pack.writer.into_iter().for_each(|writer| writer.byte(END));
    }

    /// Appends an integer.
    pub fn int(&mut self, number: i64) {
        let bytes = number.to_le_bytes();
        match number {
            0..0x80 => self.entry(&bytes[..1], &[]),
            -0x1000..0x1000 => self.entry(&[0xC0 | bytes[1] & 0x1F, bytes[0]], &[]),
            -0x8000..0x8000 => self.entry(&[0xF1], &bytes[..2]),
            -0x80_0000..0x80_0000 => self.entry(&[0xF2], &bytes[..3]),
            -0x8000_0000..0x8000_0000 => self.entry(&[0xF3], &bytes[..4]),
            _ => self.entry(&[0xF4], &bytes),
        }
    }

    /// Appends a string.
    pub fn bytes(&mut self, string: &[u8]) {
        let [a, b, c, d] = (string.len() as u32).to_le_bytes();
        match string.len() {
            ..0x40 => self.entry(&[0x80 | a], string),
            0x40..0x1000 => self.entry(&[0xE0 | b, a], string),
            _ => self.entry(&[0xF0, a, b, c, d], string),
        }
    }

    fn entry(&mut self, encoding: &[u8], data: &[u8]) {
        let entry_bytes = encoding.len() + data.len();
        let width = back_length_bytes(entry_bytes);
        self.total_bytes += entry_bytes + width;
        self.count = self.count.saturating_add(1);
        let Some(writer) = &mut self.writer else { return };
        writer.raw(encoding);
        writer.raw(data);
        for place in (0..width).rev() {
            let has_more = if place + 1 == width { 0 } else { 0x80 };
            writer.byte((entry_bytes >> (7 * place)) as u8 & 0x7F | has_more);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Buffers, Reader};
    use super::*;

    #[test]
    fn both_spellings_of_the_largest_two_byte_size_are_read() {
        let text = [b'x'; 16_378];
        for back_length in [&b"\x7f\xff"[..], b"\x00\xff\xff"] {
            let body =
                [b"\x02\0\xf0\xfa\x3f\0\0", &text[..], back_length, b"\x07\x01\xff"].concat();
            let pack = [&(body.len() as u32 + 4).to_le_bytes()[..], &body].concat();
            let read: Result<Vec<_>> = Listpack::new(&pack).unwrap().collect();
            assert_eq!(read.unwrap(), [Entry::Bytes(&text), Entry::Int(7)]);
        }
    }

    #[test]
    fn entries_on_both_sides_of_every_width_come_back() {
        let text = vec![b'x'; 20_000];
        let numbers = (0..63).flat_map(|bit| [(1 << bit) - 1, 1 << bit, -1 << bit, !(1 << bit)]);
        let lengths = [0, 63, 64, 125, 126, 4095, 4096, 16_377, 16_378, 16_379];
        let entries: Vec<_> =
            numbers.map(Entry::Int).chain(lengths.map(|n| Entry::Bytes(&text[..n]))).collect();

        let mut file = Vec::new();
        let mut writer = Writer::new(&mut file, Buffers::new(true));
        writer.listpack(|pack| {
            for entry in &entries {
                match *entry {
                    Entry::Int(number) => pack.int(number),
                    Entry::Bytes(string) => pack.bytes(string),
                }
            }
        });
        writer.finish().unwrap();

        let mut source = &file[..];
        let mut reader = Reader::new(&mut source);
        let read: Result<Vec<_>> = Listpack::new(reader.string().unwrap()).unwrap().collect();
        assert_eq!(read.unwrap(), entries);
        assert_eq!(reader.checksum().to_le_bytes(), reader.array().unwrap());
    }
}
