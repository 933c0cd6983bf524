//! Reads an RDB file record by record.

use std::io::Read;

use super::decode::{Decoded, read_value};
use super::format::{Version, opcode};
use super::{Error, Reader, Result, module};
use crate::value::Limits;

/// What a file says, in the order that it says it.
pub enum Record<'a> {
    /// A named fact about the file.
    Aux(&'a [u8], &'a [u8]),
    /// The source code of a function library.
    Function(&'a [u8]),
    /// State of the named module type that belongs to no key. It has been stepped over.
    ModuleAux(String),
    /// How many keys a database claims to have.
    Size {
        /// The database.
        db: u64,
        /// The claim, which nothing checks.
        keys: u64,
    },
    /// A key.
    Key {
        /// Its database.
        db: u64,
        /// Its name.
        key: &'a [u8],
        /// Its value.
        value: Decoded<'a>,
        /// When it expires, as Unix time. That may be in the past.
        deadline_ms: Option<u64>,
    },
}

/// Reads an RDB file of any version up to Redis 8.8's and Valkey 9.1's.
pub struct Parser<'a> {
    reader: Reader<'a>,
    version: Version,
    limits: &'a Limits,
    db: u64,
    name: Vec<u8>,
}

impl<'a> Parser<'a> {
    /// Checks the file's first bytes. Collections will be packed as `limits` say.
    pub fn new(source: &'a mut dyn Read, limits: &'a Limits) -> Result<Self> {
        let mut reader = Reader::new(source);
        let version = Version::from_magic(&reader.array()?)?;
        Ok(Self { reader, version, limits, db: 0, name: Vec::new() })
    }

    /// How many bytes have been consumed.
    pub fn offset(&self) -> u64 {
        self.reader.offset()
    }

    /// Bytes that were taken from the source but not consumed.
    pub fn unread(&self) -> &[u8] {
        self.reader.unread()
    }

    /// The next record, if it is one of the aux fields and functions that start a file.
    pub fn next_header_record(&mut self) -> Result<Option<Record<'_>>> {
        match self.reader.peek()? {
            opcode::AUX | opcode::FUNCTION | opcode::MODULE_AUX => self.next_record(),
            _ => Ok(None),
        }
    }

    /// The next record, or `None` at the end of a file whose checksum matches.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let reader = &mut self.reader;
        let (mut deadline_ms, mut has_module_notes) = (None, false);
        let layout = loop {
            match reader.byte()? {
                layout @ ..opcode::KEY_META_OR_SLOT_IMPORT => break layout,
                opcode::DEADLINE_MS => deadline_ms = Some(reader.millis()?),
                opcode::DEADLINE_S => {
                    deadline_ms = Some(i64::from(i32::from_le_bytes(reader.array()?)) * 1000);
                }
                opcode::SELECT_DB => self.db = reader.length()?,
                opcode::FREQUENCY => _ = reader.byte()?,
                opcode::IDLE => skip_lengths(reader, 1)?,
                opcode::RESIZE_DB => {
                    let keys = reader.length()?;
                    skip_lengths(reader, 1)?;
                    return Ok(Some(Record::Size { db: self.db, keys }));
                }
                opcode::SLOT_INFO => skip_lengths(reader, 3)?,
                opcode::AUX => {
                    reader.string_into(&mut self.name)?;
                    return Ok(Some(Record::Aux(&self.name, reader.string()?)));
                }
                opcode::FUNCTION => return Ok(Some(Record::Function(reader.string()?))),
                opcode::FUNCTION_PRERELEASE => {
                    return Err(unsupported("functions saved by a release candidate of Redis 7.0"));
                }
                opcode::MODULE_AUX => {
                    let name = module::type_name(reader.length()?);
                    module::skip_values(reader)?;
                    return Ok(Some(Record::ModuleAux(name)));
                }
                opcode::KEY_META_OR_SLOT_IMPORT if self.version.is_valkey() => {
                    return Err(unsupported("a cluster's unfinished slot migration"));
                }
                opcode::KEY_META_OR_SLOT_IMPORT => {
                    for _ in 0..reader.length()? {
                        reader.raw(size_of::<u32>())?;
                        module::skip_values(reader)?;
                        has_module_notes = true;
                    }
                }
                opcode::END => return check_end(reader, self.version).map(|()| None),
            }
        };
        reader.string_into(&mut self.name)?;
        let (db, key) = (self.db, &self.name[..]);
        let value = match has_module_notes {
            false => read_value(reader, layout, self.version, self.limits),
            true => Err(unsupported("a module's metadata")),
        };
        let value = value.map_err(|cause| cause.in_key(db, key))?;
        // Redis reads -1 as no deadline. Any other time before 1970 has simply passed.
        let deadline_ms = deadline_ms.filter(|&time_ms| time_ms != -1).map(|t| t.max(1) as u64);
        Ok(Some(Record::Key { db, key, value, deadline_ms }))
    }
}

fn unsupported(what: &str) -> Error {
    Error::Unsupported(what.into())
}

fn skip_lengths(reader: &mut Reader<'_>, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| reader.length().map(drop))
}

fn check_end(reader: &mut Reader<'_>, version: Version) -> Result<()> {
    if !version.has_checksum() {
        return Ok(());
    }
    let computed = reader.checksum();
    match u64::from_le_bytes(reader.array()?) {
        // Zero is what `rdbchecksum no` writes.
        stored if stored == computed || stored == 0 => Ok(()),
        _ => Err(Error::Checksum),
    }
}
