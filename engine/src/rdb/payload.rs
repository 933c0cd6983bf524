//! The payloads of DUMP and FUNCTION DUMP: `body | RDB version: u16 | CRC-64 of both`.

use crc_fast::CrcAlgorithm;

use super::decode::read_value;
use super::format::{Version, opcode};
use super::{Buffers, Error, Reader, Result, Writer, earliest_field_deadline_ms};
use crate::value::{AnyValue, AnyView, Limits};

/// For a smaller value, setting up the compressor takes longer than all the rest.
const COMPRESSED_BYTES: usize = 1024;

/// What DUMP replies for `value`, in the oldest version that can hold it.
pub fn dump(value: AnyView<'_>) -> Vec<u8> {
    let has_field_ttls = earliest_field_deadline_ms(value).is_some();
    let version = if has_field_ttls { Version::REDIS_FIELD_TTLS } else { Version::SHARED };
    seal(version, value.bytes() >= COMPRESSED_BYTES, |writer| writer.value(None, value, version))
}

/// The value in a DUMP payload. A bad footer is [`Error::Checksum`] or [`Error::NewerVersion`].
pub fn restore(payload: &[u8], limits: &Limits) -> Result<AnyValue> {
    let (mut body, version) = unseal(payload)?;
    let mut reader = Reader::new(&mut body);
    let layout = reader.byte()?;
    let value = read_value(&mut reader, layout, version, limits)?.into_owned();
    if value.is_empty() { Err(Error::Corrupt("an empty collection")) } else { Ok(value) }
}

/// What FUNCTION DUMP replies for libraries with these sources.
pub fn dump_functions<'a>(sources: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    seal(Version::SHARED, true, |writer| {
        sources.into_iter().for_each(|source| writer.function(source))
    })
}

/// The sources of the libraries in a FUNCTION DUMP payload.
pub fn restore_functions(payload: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (mut body, _) = unseal(payload)?;
    let body_bytes = body.len() as u64;
    let mut reader = Reader::new(&mut body);
    let mut sources = Vec::new();
    while reader.offset() < body_bytes {
        if reader.byte()? != opcode::FUNCTION {
            return Err(Error::Corrupt("a record is not a function"));
        }
        sources.push(reader.string()?.to_vec());
    }
    Ok(sources)
}

fn seal(version: Version, compresses: bool, write_body: impl FnOnce(&mut Writer<'_>)) -> Vec<u8> {
    let mut payload = Vec::new();
    let mut writer = Writer::new(&mut payload, Buffers::new(compresses));
    write_body(&mut writer);
    writer.raw(&version.0.to_le_bytes());
    writer.finish().expect("writing to memory cannot fail");
    payload
}

fn unseal(payload: &[u8]) -> Result<(&[u8], Version)> {
    let (sealed, checksum) = payload.split_last_chunk().ok_or(Error::Checksum)?;
    let (body, version) = sealed.split_last_chunk().ok_or(Error::Checksum)?;
    // As in a file, zero means that the writer computed no checksum.
    let stored = u64::from_le_bytes(*checksum);
    if stored != 0 && stored != crc_fast::checksum(CrcAlgorithm::Crc64Redis, sealed) {
        return Err(Error::Checksum);
    }
    Ok((body, Version::readable(u16::from_le_bytes(*version).max(1))?))
}
