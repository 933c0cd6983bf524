//! memcached's commands as the engine's. An item is a string: four bytes of flags, then its data.

use std::io::Write;
use std::rc::Rc;
use std::str::FromStr;

use evenkeel_engine::Response;
use futures_lite::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use glommio::net::TcpStream;

use crate::shard::Shard;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_LINE_BYTES: u64 = 64 << 10;
const MAX_DATA_BYTES: usize = 1 << 20;
/// A later expiry is a Unix time.
const MAX_RELATIVE_S: i64 = 30 * 24 * 3600;

/// Serves one client. A malformed request ends the conversation, as its data may be unread.
pub async fn converse(shard: Rc<Shard>, client: TcpStream) -> Result<()> {
    client.set_nodelay(true)?;
    let mut client = client.buffered();
    loop {
        let mut line = Vec::new();
        (&mut client).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
        let mut words: Vec<_> =
            line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        if !line.ends_with(b"\n") || words == [b"quit"] {
            return Ok(());
        }
        let is_quiet = words.len() > 1
            && !words[0].starts_with(b"get")
            && words.pop_if(|last| *last == b"noreply").is_some();
        match answer(&shard, &words, &mut client).await {
            Ok(_) if is_quiet => {}
            Ok(reply) => client.write_all(&[&reply[..], b"\r\n"].concat()).await?,
            Err(error) => {
                return Ok(client
                    .write_all(format!("CLIENT_ERROR {error}\r\n").as_bytes())
                    .await?);
            }
        }
    }
}

async fn answer(
    shard: &Shard,
    words: &[&[u8]],
    input: &mut (impl AsyncBufRead + Unpin),
) -> Result<Vec<u8>> {
    let either = |response, yes: &str, no: &str| match response {
        Response::Null | Response::Int(0) => no.into(),
        _ => yes.into(),
    };
    Ok(match *words {
        [b"get", ref keys @ ..] if !keys.is_empty() => get(shard, keys).await?,
        [verb @ (b"set" | b"add" | b"replace"), key, flags, expiry, length] => {
            let item = read_item(input, number(flags)?, number(length)?).await?;
            let deadline = deadline(expiry)?;
            let mut command = vec![&b"SET"[..], key, &item];
            command.extend(
                deadline.iter().flat_map(|(unit, time)| [unit.as_bytes(), time.as_bytes()]),
            );
            command.extend((verb != b"set").then_some(if verb == b"add" {
                &b"NX"[..]
            } else {
                b"XX"
            }));
            either(shard.call(&command).await?, "STORED", "NOT_STORED")
        }
        [b"touch", key, expiry] => {
            let response = match deadline(expiry)? {
                Some((unit, time)) => {
                    shard.call(&[b"GETEX", key, unit.as_bytes(), time.as_bytes()]).await?
                }
                None => shard.call(&[b"GETEX", key, b"PERSIST"]).await?,
            };
            either(response, "TOUCHED", "NOT_FOUND")
        }
        [b"delete", key] => either(shard.call(&[b"DEL", key]).await?, "DELETED", "NOT_FOUND"),
        [b"incr", key, step] => count(shard, key, number(step)?, u64::wrapping_add).await?,
        [b"decr", key, step] => count(shard, key, number(step)?, u64::saturating_sub).await?,
        [b"flush_all"] | [b"flush_all", b"0"] => {
            shard.call(&[b"FLUSHDB"]).await.map(|_| "OK".into())?
        }
        [b"version"] => concat!("VERSION ", env!("CARGO_PKG_VERSION")).into(),
        _ => "ERROR".into(),
    })
}

async fn get(shard: &Shard, keys: &[&[u8]]) -> Result<Vec<u8>> {
    let mut reply = Vec::new();
    for key in keys {
        if let Response::Bytes(item) = shard.call(&[b"GET", key]).await?
            && let Some((flags, data)) = item.split_first_chunk()
        {
            reply.extend([b"VALUE ", *key].concat());
            write!(reply, " {} {}\r\n", u32::from_le_bytes(*flags), data.len())?;
            reply.extend([data, b"\r\n"].concat());
        }
    }
    reply.extend(b"END");
    Ok(reply)
}

/// Tries again whenever another client has changed the item in between.
async fn count(
    shard: &Shard,
    key: &[u8],
    step: u64,
    apply: fn(u64, u64) -> u64,
) -> Result<Vec<u8>> {
    while let Response::Bytes(old) = shard.call(&[b"GET", key]).await? {
        let (flags, data) = old.split_at(size_of::<u32>());
        let Ok(before) = number(data) else {
            return Ok("CLIENT_ERROR cannot increment or decrement non-numeric value".into());
        };
        let after = apply(before, step).to_string().into_bytes();
        let new = [flags, &after].concat();
        if shard.call(&[b"SET", key, &new, b"IFEQ", &old, b"KEEPTTL"]).await? != Response::Null {
            return Ok(after);
        }
    }
    Ok("NOT_FOUND".into())
}

async fn read_item(
    input: &mut (impl AsyncBufRead + Unpin),
    flags: u32,
    length: usize,
) -> Result<Vec<u8>> {
    if length > MAX_DATA_BYTES {
        return Err("object too large for cache".into());
    }
    let mut block = vec![0; length + 2];
    input.read_exact(&mut block).await?;
    Ok([&flags.to_le_bytes(), block.strip_suffix(b"\r\n").ok_or("bad data chunk")?].concat())
}

/// The option of `SET` and `GETEX` that an expiry means.
fn deadline(expiry: &[u8]) -> Result<Option<(&'static str, String)>> {
    Ok(match number::<i64>(expiry)? {
        0 => None,
        time_s @ 1..=MAX_RELATIVE_S => Some(("EX", time_s.to_string())),
        time_s => Some(("EXAT", time_s.max(1).to_string())),
    })
}

fn number<T: FromStr>(text: &[u8]) -> Result<T> {
    let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    Ok(number.ok_or("bad command line format")?)
}
