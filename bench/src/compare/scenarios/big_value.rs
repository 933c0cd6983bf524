//! What a reader feels while a huge value travels to or from someone else.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Result, ensure};

use super::stalls::RATE;
use crate::client::PATIENCE;
use crate::compare::probe::percentile;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::Server;
use crate::compare::session::Session;
use crate::workload::Workload;
use crate::{resp, shape};

/// The value moves in pieces, since the load cannot interrupt a long system call on its CPU.
const PIECE_BYTES: usize = 64 << 10;

pub fn big_value(session: &Session) -> Result<()> {
    let strings = session.options.shape.data(1000);
    let value = vec![b'v'; 100 * session.size(1_000_000) as usize];
    let (mut set, mut get) = (Vec::new(), Vec::new());
    resp::encode(&[&b"SET"[..], b"big", &value], &mut set);
    resp::encode(&["GET", "big"], &mut get);
    let bulk_bytes = format!("${}\r\n\r\n", value.len()).len() + value.len();

    let mut reader = Workload::single(shape::GET, strings)?;
    let ok_bytes = "+OK\r\n".len();
    for (name, request, reply_bytes, is_logged) in [
        ("SET", &set, ok_bytes, false),
        ("a logged SET", &set, ok_bytes, true),
        ("GET", &get, bulk_bytes, false),
    ] {
        let fleet = session.fleet(|server| {
            server.fill_strings(strings)?;
            server.client.send(&set)?;
            server.client.receive()?;
            server.await_idle()
        });
        let mut fleet = if is_logged { fleet.logged() } else { fleet };
        let rows = [
            Row::new(format!("longest wait during {name}"), Unit::Milliseconds, Goal::AtMost(2.0)),
            Row::new(format!("p99.9 during {name}"), Unit::Milliseconds, Goal::None),
        ];
        fleet.measure(rows, |server| {
            let exchange = prepare_exchange(server, request, reply_bytes as u64)?;
            let (outcome, ()) =
                server.during(&mut reader, RATE, session.turn(0.2), |_| exchange())?;
            server.await_idle()?;
            Ok([percentile(&outcome, 100.0)?, percentile(&outcome, 99.9)?])
        })?;
    }
    Ok(())
}

/// Connects, and returns what sends the request and discards a reply of that length.
fn prepare_exchange<'a>(
    server: &Server,
    request: &'a [u8],
    reply_bytes: u64,
) -> Result<impl FnOnce() -> Result<()> + use<'a>> {
    let mut stream = server.endpoint.connect()?.into_stream();
    stream.socket.set_read_timeout(Some(PATIENCE))?;
    Ok(move || {
        request.chunks(PIECE_BYTES).try_for_each(|piece| stream.write_all(piece))?;
        stream.flush()?;
        let mut reply = BufReader::with_capacity(PIECE_BYTES, stream.take(reply_bytes));
        ensure!(!reply.fill_buf()?.starts_with(b"-"), "the server replied with an error");
        ensure!(io::copy(&mut reply, &mut io::sink())? == reply_bytes, "the reply was cut short");
        Ok(())
    })
}
