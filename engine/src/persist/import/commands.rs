//! Reads the commands of one append-only file: RESP arrays, between which `#` lines may stand.

use std::io::{self, BufRead, Read};

use crate::value::number::parse_int;

/// Longer than any count, length or annotation that Redis writes.
const MAX_LINE_BYTES: u64 = 4096;

/// Why the next command cannot be read.
pub(super) enum Fault {
    /// The file stops in mid-command, perhaps with zeros after that, as a crash leaves it.
    Torn,
    Damaged,
    Io(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) struct Commands<R> {
    source: R,
    line: Vec<u8>,
    /// How far into the file the source is.
    pub(super) offset: u64,
}

impl<R: BufRead> Commands<R> {
    pub(super) fn new(source: R, offset: u64) -> Self {
        Self { source, line: Vec::new(), offset }
    }

    /// The next command, which has at least its name, or `None` at a clean end.
    pub(super) fn next(&mut self) -> Result<Option<Vec<Vec<u8>>>, Fault> {
        loop {
            match self.source.fill_buf()?.first() {
                None => return Ok(None),
                Some(b'#') => self.read_line()?,
                Some(_) => break,
            }
        }
        let count = self.number_after(b'*')?;
        if count == 0 {
            return Err(Fault::Damaged);
        }
        (0..count).map(|_| self.argument()).collect::<Result<_, _>>().map(Some)
    }

    fn argument(&mut self) -> Result<Vec<u8>, Fault> {
        let length = self.number_after(b'$')?;
        let mut argument = Vec::with_capacity(length.min(MAX_LINE_BYTES) as usize);
        self.offset += self.source.by_ref().take(length).read_to_end(&mut argument)? as u64;
        self.read_line()?;
        if self.line == b"\r\n" { Ok(argument) } else { Err(Fault::Damaged) }
    }

    fn number_after(&mut self, mark: u8) -> Result<u64, Fault> {
        self.read_line()?;
        let digits = self.line.strip_prefix(&[mark]).and_then(|line| line.strip_suffix(b"\r\n"));
        digits.and_then(|digits| parse_int(digits)?.try_into().ok()).ok_or(Fault::Damaged)
    }

    fn read_line(&mut self) -> Result<(), Fault> {
        self.line.clear();
        let mut limited = self.source.by_ref().take(MAX_LINE_BYTES);
        self.offset += limited.read_until(b'\n', &mut self.line)? as u64;
        if self.line.ends_with(b"\n") {
            return Ok(());
        }
        for byte in self.source.by_ref().bytes() {
            if byte? != 0 {
                return Err(Fault::Damaged);
            }
        }
        Err(Fault::Torn)
    }
}
