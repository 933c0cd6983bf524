//! Sockets: one small [`Driver`] trait, over io_uring or epoll.
//!
//! A driver keeps no output. Sends are borrowed for one call and take what the socket has room
//! for, so the same connection code runs on both.

mod buffer_ring;
mod epoll;
mod listen;
mod probe;
mod token;
mod transfer;
mod uring;
mod wake;

use std::io;
use std::time::Duration;

pub use epoll::Epoll;
pub use listen::listen;
use socket2::Socket;
pub use token::{Token, TokenMap};
pub use transfer::{Outgoing, Readable};
pub use uring::Uring;
pub use wake::Bell;

/// Something that happened to a socket.
#[derive(Debug)]
pub enum Event<'a> {
    /// A client connected.
    Accepted(Socket),
    /// A listener stopped accepting, until [`Driver::accept`] is called again.
    AcceptFailed(io::Error),
    /// Bytes arrived. They are gone when the handler returns.
    Received(Token, &'a [u8]),
    /// A socket with [`Intake::Direct`] has bytes, or has ended. This recurs while that holds.
    Readable(Token, Readable<'a>),
    /// No more bytes will arrive.
    Ended(Token),
    /// The outcome of a send. If it was short, `Writable` follows when there is room.
    Sent(Token, Sent),
    /// A socket that was full can be sent to again.
    Writable(Token),
}

/// How a socket's bytes are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    /// They stay in the socket.
    Paused,
    /// Through the driver's buffers.
    Buffered,
    /// The connection reads them into a buffer of its own, which spares a long value a copy.
    Direct,
}

/// How much of a send the socket took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    /// All of these bytes.
    All(usize),
    /// Only these bytes.
    Short(usize),
    /// The peer is gone.
    Failed,
}

/// One thread's sockets.
pub trait Driver {
    /// Starts accepting on each of its listeners that is not doing so.
    fn accept(&mut self) -> io::Result<()>;

    /// Takes over a connected socket, and starts receiving from it.
    fn attach(&mut self, token: Token, socket: Socket) -> io::Result<()>;

    /// Changes how it is received from. Bytes already on their way still arrive, and come first.
    fn set_intake(&mut self, token: Token, intake: Intake) -> io::Result<()>;

    /// Closes a socket. It has no further events.
    fn close(&mut self, token: Token) -> io::Result<()>;

    /// Sends, and then waits for an event, the thread's [`Bell`] or the timeout.
    /// A send that goes through whole does not end the wait.
    fn exchange<'a>(
        &mut self,
        sends: impl Iterator<Item = (Token, Outgoing<'a>)>,
        timeout: Option<Duration>,
    ) -> io::Result<()>;

    /// Visits the sockets on which the last exchange received something, or sent short.
    fn pending(&self, visit: impl FnMut(Token));

    /// Hands over what the last exchange found, the outcomes of its sends first.
    fn events(&mut self, handle: impl FnMut(Event<'_>)) -> io::Result<()>;
}

/// Whether a failed accept concerns only the one client, which has already gone.
fn is_passing(error: &io::Error) -> bool {
    use io::ErrorKind::{ConnectionAborted, Interrupted, WouldBlock};
    matches!(error.kind(), ConnectionAborted | Interrupted | WouldBlock)
}
