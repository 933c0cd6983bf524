//! TLS between a connection's socket and its parser.

use std::io::{self, BufRead, Write};

use rustls::ServerConnection;

use super::{Connection, Outlet, Pool, Queue, Runner};

/// The most that is encrypted in one turn.
const SEAL_BYTES: usize = 256 << 10;

/// A session, and the records that it has made.
pub struct Tls {
    session: ServerConnection,
    /// What the socket has yet to take.
    pub(super) records: Queue,
    has_said_goodbye: bool,
}

/// Lets rustls write to a queue.
struct Sink<'a>(&'a mut Queue, &'a mut Pool);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes, self.1);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Tls {
    /// Wraps a session that has not begun.
    pub fn new(mut session: ServerConnection) -> Box<Self> {
        // The connection limits what it hands over.
        session.set_buffer_limit(None);
        Box::new(Self { session, records: Queue::default(), has_said_goodbye: false })
    }

    /// Appends what `received` decrypts to. True if the peer has said that it sends no more.
    fn open(
        &mut self,
        mut received: &[u8],
        plain: &mut Queue,
        pool: &mut Pool,
    ) -> io::Result<bool> {
        while !received.is_empty() {
            self.session.read_tls(&mut received)?;
            let state = self.session.process_new_packets().map_err(io::Error::other)?;
            let mut reader = self.session.reader();
            while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                plain.push(chunk, pool);
                let length = chunk.len();
                reader.consume(length);
            }
            if state.peer_has_closed() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Connection {
    /// Whether it speaks TLS.
    pub fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    /// Decrypts into the input, and runs what can run.
    #[inline(never)]
    pub(super) fn receive_records(
        &mut self,
        received: &[u8],
        runner: &mut impl Runner,
        pool: &mut Pool,
    ) -> usize {
        let Some(tls) = &mut self.tls else { return 0 };
        let outcome = tls.open(received, &mut self.input, pool);
        let requests = self.receive_plain(&[], runner, pool);
        match outcome {
            Ok(has_ended) => self.has_ended |= has_ended,
            Err(error) => {
                let record = &self.client.record;
                tracing::debug!(
                    "TLS with client {} at {}: {error}",
                    record.id,
                    record.place.address
                );
                self.client.is_leaving = true;
                self.has_ended = true;
            }
        }
        requests
    }

    /// Under TLS, encrypts the next send. It is called once a turn, so that a pipeline's replies
    /// share a record, and takes one send's worth, so that a long reply does not hold the thread.
    #[inline]
    pub fn seal(&mut self, pool: &mut Pool) {
        if self.tls.is_some() {
            self.seal_records(pool);
        }
    }

    #[inline(never)]
    fn seal_records(&mut self, pool: &mut Pool) {
        let is_done = self.is_done();
        let Some(tls) = &mut self.tls else { return };
        if self.outlet == Outlet::Broken {
            return self.output.clear(pool);
        }
        if !tls.records.is_empty() {
            return;
        }
        if !self.output.is_empty() {
            match tls.session.writer().write_vectored(self.output.outgoing(SEAL_BYTES).slices()) {
                Ok(length) => self.output.advance(length, pool),
                Err(_) => self.client.is_leaving = true,
            }
        }
        if is_done && self.output.is_empty() && !std::mem::replace(&mut tls.has_said_goodbye, true)
        {
            tls.session.send_close_notify();
        }
        let mut sink = Sink(&mut tls.records, pool);
        while tls.session.wants_write() && tls.session.write_tls(&mut sink).is_ok() {}
    }
}
