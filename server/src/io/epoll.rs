//! The epoll driver, for where io_uring is blocked.

use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::epoll::{self, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use socket2::Socket;

use super::{Bell, Driver, Event, Intake, Outgoing, Readable, Sent, Token, TokenMap, is_passing};

const EVENTS: usize = 256;
const BUFFER_BYTES: usize = 64 * 1024;
const ACCEPTS_PER_TURN: usize = 64;

// What a descriptor is, in the top byte of its event's data.
const STREAM: u64 = 0;
const LISTENER: u64 = 1;
const BELL: u64 = 2;

struct Stream {
    socket: Socket,
    token: Token,
    interest: EpollFlags,
    is_direct: bool,
}

impl Stream {
    /// A stream with no interest leaves the set, which would keep reporting its hang-up.
    fn want(&mut self, set: &epoll::Epoll, flags: EpollFlags, wanted: bool) -> io::Result<()> {
        let before = self.interest;
        self.interest.set(flags, wanted);
        let mut event = EpollEvent::new(self.interest, self.token.bits());
        Ok(match (before.is_empty(), self.interest.is_empty()) {
            _ if before == self.interest => Ok(()),
            (true, _) => set.add(&self.socket, event),
            (_, true) => set.delete(&self.socket),
            _ => set.modify(&self.socket, &mut event),
        }?)
    }
}

/// Level-triggered, with one read for each ready socket a turn.
pub struct Epoll {
    set: epoll::Epoll,
    /// Each with whether it is accepting.
    listeners: Vec<(Arc<Socket>, bool)>,
    streams: TokenMap<Stream>,
    sent: Vec<(Token, Sent)>,
    ready: Vec<EpollEvent>,
    ready_count: usize,
    buffer: Vec<u8>,
}

impl Epoll {
    /// A driver with no connections.
    pub fn new(bell: &Bell, listeners: &[Arc<Socket>]) -> io::Result<Self> {
        let set = epoll::Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let edges = EpollFlags::EPOLLIN | EpollFlags::EPOLLET;
        set.add(bell, EpollEvent::new(edges, BELL << Token::BITS))?;
        Ok(Self {
            set,
            listeners: listeners.iter().map(|listener| (listener.clone(), false)).collect(),
            streams: TokenMap::default(),
            sent: Vec::new(),
            ready: vec![EpollEvent::empty(); EVENTS],
            ready_count: 0,
            buffer: vec![0; BUFFER_BYTES],
        })
    }

    fn stream_ready(
        &mut self,
        token: Token,
        flags: EpollFlags,
        handle: &mut impl FnMut(Event<'_>),
    ) -> io::Result<()> {
        let Some(stream) = self.streams.get_mut(token) else { return Ok(()) };
        let broken = flags.intersects(EpollFlags::EPOLLERR | EpollFlags::EPOLLHUP);
        let ready = if broken { stream.interest } else { stream.interest & flags };
        if ready.contains(EpollFlags::EPOLLOUT) {
            stream.want(&self.set, EpollFlags::EPOLLOUT, false)?;
            handle(Event::Writable(token));
        }
        if ready.contains(EpollFlags::EPOLLIN) && stream.is_direct {
            handle(Event::Readable(token, Readable(&stream.socket)));
        } else if ready.contains(EpollFlags::EPOLLIN) {
            match stream.socket.read(&mut self.buffer) {
                Ok(length @ 1..) => handle(Event::Received(token, &self.buffer[..length])),
                Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
                Ok(0) | Err(_) => {
                    stream.want(&self.set, EpollFlags::EPOLLIN, false)?;
                    handle(Event::Ended(token));
                }
            }
        }
        Ok(())
    }

    fn listener_ready(
        &mut self,
        index: usize,
        handle: &mut impl FnMut(Event<'_>),
    ) -> io::Result<()> {
        let (listener, accepting) = &mut self.listeners[index];
        for _ in 0..ACCEPTS_PER_TURN {
            match listener.accept() {
                Ok((socket, _)) => handle(Event::Accepted(socket)),
                Err(error) if is_passing(&error) => break,
                Err(error) => {
                    *accepting = false;
                    handle(Event::AcceptFailed(error));
                    return Ok(self.set.delete(&**listener)?);
                }
            }
        }
        Ok(())
    }
}

impl Driver for Epoll {
    fn accept(&mut self) -> io::Result<()> {
        for (index, (listener, accepting)) in self.listeners.iter_mut().enumerate() {
            if !std::mem::replace(accepting, true) {
                listener.set_nonblocking(true)?;
                let data = LISTENER << Token::BITS | index as u64;
                self.set.add(&**listener, EpollEvent::new(EpollFlags::EPOLLIN, data))?;
            }
        }
        Ok(())
    }

    fn attach(&mut self, token: Token, socket: Socket) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        let mut stream = Stream { socket, token, interest: EpollFlags::empty(), is_direct: false };
        stream.want(&self.set, EpollFlags::EPOLLIN, true)?;
        self.streams.insert(token, stream);
        Ok(())
    }

    fn set_intake(&mut self, token: Token, intake: Intake) -> io::Result<()> {
        let Some(stream) = self.streams.get_mut(token) else { return Ok(()) };
        stream.is_direct = intake == Intake::Direct;
        stream.want(&self.set, EpollFlags::EPOLLIN, intake != Intake::Paused)
    }

    fn close(&mut self, token: Token) -> io::Result<()> {
        let Some(mut stream) = self.streams.remove(token) else { return Ok(()) };
        // Closing would leave it in the set while a snapshot's child still has a copy.
        stream.want(&self.set, stream.interest, false)
    }

    fn exchange<'a>(
        &mut self,
        sends: impl Iterator<Item = (Token, Outgoing<'a>)>,
        mut timeout: Option<Duration>,
    ) -> io::Result<()> {
        for (token, outgoing) in sends {
            let Some(stream) = self.streams.get_mut(token) else { continue };
            let outcome = match outgoing.send_to(&stream.socket) {
                Ok(length) if length == outgoing.bytes() => Sent::All(length),
                Ok(length) => Sent::Short(length),
                Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => Sent::Short(0),
                Err(_) => Sent::Failed,
            };
            if let Sent::Short(_) = outcome {
                stream.want(&self.set, EpollFlags::EPOLLOUT, true)?;
            }
            if !matches!(outcome, Sent::All(_)) {
                timeout = Some(Duration::ZERO);
            }
            self.sent.push((token, outcome));
        }
        // Rounded up: waking early would spin until the deadline.
        let timeout_ms = timeout.map(|timeout| timeout.as_nanos().div_ceil(1_000_000));
        let timeout_ms = timeout_ms.map(|ms| u16::try_from(ms).unwrap_or(u16::MAX));
        self.ready_count = match self.set.wait(&mut self.ready, EpollTimeout::from(timeout_ms)) {
            Err(Errno::EINTR) => 0,
            count => count?,
        };
        Ok(())
    }

    fn pending(&self, visit: impl FnMut(Token)) {
        let short = self.sent.iter().filter(|(_, outcome)| !matches!(outcome, Sent::All(_)));
        let ready = self.ready[..self.ready_count].iter().map(EpollEvent::data);
        let ready = ready.filter(|data| data >> Token::BITS == STREAM).map(Token::from_bits);
        short.map(|(token, _)| *token).chain(ready).for_each(visit);
    }

    fn events(&mut self, mut handle: impl FnMut(Event<'_>)) -> io::Result<()> {
        self.sent.drain(..).for_each(|(token, outcome)| handle(Event::Sent(token, outcome)));
        for index in 0..std::mem::take(&mut self.ready_count) {
            let (data, flags) = (self.ready[index].data(), self.ready[index].events());
            let subject = Token::from_bits(data);
            match data >> Token::BITS {
                STREAM => self.stream_ready(subject, flags, &mut handle)?,
                LISTENER => self.listener_ready(subject.bits() as usize, &mut handle)?,
                _ => {}
            }
        }
        Ok(())
    }
}
