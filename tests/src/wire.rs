//! RESP framing, written apart from the server's so that the two cannot share a fault.

use std::io::{self, BufRead, ErrorKind};

use crate::Value;

/// Appends a command to `out` as an array of bulk strings.
pub fn encode(command: &[impl AsRef<[u8]>], out: &mut Vec<u8>) {
    out.extend_from_slice(format!("*{}\r\n", command.len()).as_bytes());
    for word in command {
        out.extend_from_slice(format!("${}\r\n", word.as_ref().len()).as_bytes());
        out.extend_from_slice(word.as_ref());
        out.extend_from_slice(b"\r\n");
    }
}

pub(crate) fn decode(input: &mut impl BufRead) -> io::Result<Value> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the server closed the connection"));
    }
    let malformed = || invalid(format!("malformed reply: {}", line.escape_ascii()));
    let [kind, body @ .., b'\r', b'\n'] = &line[..] else { return Err(malformed()) };
    let text = String::from_utf8_lossy(body);
    let length = || text.parse::<usize>().map_err(|_| malformed());
    Ok(match (kind, &*text) {
        (b'+', _) => Value::Simple(text.into_owned()),
        (b'-', _) => Value::Error(text.into_owned()),
        (b':', _) => Value::Int(text.parse().map_err(|_| malformed())?),
        (b',', _) => Value::Double(text.into_owned()),
        (b'(', _) => Value::BigNumber(text.into_owned()),
        (b'#', "t" | "f") => Value::Bool(text == "t"),
        (b'_', "") => Value::Null,
        (b'$', "-1") => Value::NullBulk,
        (b'*', "-1") => Value::NullArray,
        (b'$', _) => Value::Bulk(decode_bytes(input, length()?)?),
        (b'=', _) => Value::Verbatim(decode_bytes(input, length()?)?),
        (b'*', _) => Value::Array(decode_items(input, length()?)?),
        (b'~', _) => Value::Set(decode_items(input, length()?)?),
        (b'>', _) => Value::Push(decode_items(input, length()?)?),
        (b'%', _) => Value::Map(Value::Array(decode_items(input, 2 * length()?)?).pairs()),
        _ => return Err(malformed()),
    })
}

fn decode_bytes(input: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length + 2];
    input.read_exact(&mut bytes)?;
    if !bytes.ends_with(b"\r\n") {
        return Err(invalid(format!("a string of {length} bytes does not end in CRLF")));
    }
    bytes.truncate(length);
    Ok(bytes)
}

fn decode_items(input: &mut impl BufRead, count: usize) -> io::Result<Vec<Value>> {
    (0..count).map(|_| decode(input)).collect()
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}
