//! A trial run of a driver, since a kernel's version says little about what it allows.

use std::io::{self, Read, Write};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use super::{Driver, Event, Sent, Token};

/// Far more than the smallest socket buffer holds.
const OVERFLOW_BYTES: usize = 256 * 1024;

/// Checks that receives work, and that a short send is reported at once, with its true length.
pub fn check(driver: &mut impl Driver) -> io::Result<()> {
    let (near, mut far) = Socket::pair(Domain::UNIX, Type::STREAM, None)?;
    near.set_send_buffer_size(1)?;
    far.set_nonblocking(true)?;
    far.write_all(b"ping")?;
    // No connection will have this generation of the slot while the probe's events are about.
    let token = Token::from_bits(u64::MAX << u32::BITS);
    driver.attach(token, near)?;

    let (mut received, mut sent) = (false, None);
    let overflow = vec![0; OVERFLOW_BYTES];
    driver.exchange([(token, overflow[..].into())].into_iter(), Some(Duration::ZERO))?;
    driver.events(|event| match event {
        Event::Received(_, bytes) => received = bytes == b"ping",
        Event::Sent(_, outcome) => sent = Some(outcome),
        _ => {}
    })?;
    driver.close(token)?;

    let mut arrived = Vec::new();
    // It ends with `WouldBlock`, having kept what was there.
    let _ = far.read_to_end(&mut arrived);
    if !received {
        return Err(io::Error::other("the kernel has no multishot receive"));
    }
    if sent != Some(Sent::Short(arrived.len())) {
        return Err(io::Error::other("the kernel does not report short sends at once"));
    }
    Ok(())
}
