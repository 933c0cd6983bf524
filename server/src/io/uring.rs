//! The io_uring driver: one system call a turn.
//!
//! Accepts and receives are multishot. A send is tried once, inside the call that submits it, and
//! posts a completion only if it falls short. So one call can send a turn's replies and then sleep.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, IntoRawFd};
use std::sync::Arc;
use std::time::Duration;

use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use socket2::Socket;

use super::buffer_ring::{BUFFERS, BufferRing, GROUP};
use super::{
    Bell, Driver, Event, Intake, Outgoing, Readable, Sent, Token, TokenMap, is_passing, probe,
};

/// Small, as some kernels charge the rings to the memlock limit.
const SUBMISSIONS: u32 = 128;
const COMPLETIONS: u32 = 512;

// What an operation is, in the top byte of its user data.
const RECEIVE: u64 = 1;
const SEND: u64 = 2;
const WRITABLE: u64 = 3;
const ACCEPT: u64 = 4;
const BELL: u64 = 5;
const UNHEEDED: u64 = 6;
const READABLE: u64 = 7;

fn user_data(operation: u64, subject: u64) -> u64 {
    operation << Token::BITS | subject
}

struct Stream {
    socket: Socket,
    intake: Intake,
    /// Whether a receive or a poll for bytes is in the kernel, or waits in `lapsed`.
    receiving: bool,
    awaits_room: bool,
}

/// See the module's description.
pub struct Uring {
    ring: IoUring,
    buffers: BufferRing,
    bell: Arc<Bell>,
    /// Each with whether it is accepting.
    listeners: Vec<(Arc<Socket>, bool)>,
    streams: TokenMap<Stream>,
    /// Streams whose receive ended, mostly for want of buffers. They take turns to start again.
    lapsed: VecDeque<Token>,
    sent: Vec<(Token, Sent)>,
    completions: Vec<cqueue::Entry>,
}

impl Uring {
    /// A driver for the calling thread, if the kernel does all that it relies on.
    pub fn new(bell: Arc<Bell>, listeners: &[Arc<Socket>]) -> io::Result<Self> {
        let ring = IoUring::builder()
            .dontfork()
            .setup_cqsize(COMPLETIONS)
            .setup_submit_all()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .build(SUBMISSIONS)?;
        ring.submitter().register_ring_fd()?;
        let mut driver = Self {
            // SAFETY: the ring and its buffers are fields of one struct, and are dropped together.
            buffers: unsafe { BufferRing::register(&ring)? },
            ring,
            bell,
            listeners: listeners.iter().map(|listener| (listener.clone(), false)).collect(),
            streams: TokenMap::default(),
            lapsed: VecDeque::new(),
            sent: Vec::new(),
            completions: Vec::new(),
        };
        probe::check(&mut driver)?;
        driver.watch_bell();
        Ok(driver)
    }

    /// Queues an operation that points at no memory of ours.
    fn push(&mut self, entry: &squeue::Entry) {
        // SAFETY: there is nothing for the kernel to outlive.
        unsafe { self.push_borrowing(entry) }
    }

    /// # Safety
    /// The memory that `entry` points at must last as long as the operation.
    #[inline]
    unsafe fn push_borrowing(&mut self, entry: &squeue::Entry) {
        // SAFETY: passed on to the caller.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.enter(Some(Duration::ZERO));
        }
    }

    /// Submits all that is queued, waits, and collects every completion.
    fn enter(&mut self, mut timeout: Option<Duration>) {
        loop {
            let queued = self.ring.submission().len() as u32;
            let waits = timeout != Some(Duration::ZERO) && self.completions.is_empty();
            let limit = timeout.filter(|_| waits).map(Timespec::from);
            let args = limit.iter().fold(SubmitArgs::new(), SubmitArgs::timespec);
            // Completions are deferred until asked for, so ask even when not waiting.
            let flags = (EnterFlags::GETEVENTS | EnterFlags::EXT_ARG).bits();
            // SAFETY: `SubmitArgs` is the argument that `EXT_ARG` announces.
            let result =
                unsafe { self.ring.submitter().enter(queued, waits.into(), flags, Some(&args)) };
            if let Err(error) = result {
                use libc::{EAGAIN, EBUSY, EINTR, ETIME};
                // Returning would leave sends queued past their borrow. The ring is never entered
                // again after a panic.
                let passing = matches!(error.raw_os_error(), Some(EAGAIN | EBUSY | EINTR | ETIME));
                assert!(passing, "io_uring_enter failed: {error}");
            }
            self.completions.extend(self.ring.completion());
            let queue = self.ring.submission();
            if queue.is_empty() && !queue.cq_overflow() {
                return;
            }
            timeout = Some(Duration::ZERO);
        }
    }

    fn watch_bell(&mut self) {
        let poll = opcode::PollAdd::new(Fd(self.bell.as_fd().as_raw_fd()), libc::POLLIN as u32);
        self.push(&poll.multi(true).build().user_data(user_data(BELL, 0)));
    }

    fn cancel(&mut self, operation: u64, token: Token) {
        self.push_unheeded(opcode::AsyncCancel::new(user_data(operation, token.bits())).build());
    }

    fn cancel_intake(&mut self, intake: Intake, token: Token) {
        match intake {
            Intake::Paused => {}
            Intake::Buffered => self.cancel(RECEIVE, token),
            Intake::Direct => self.cancel(READABLE, token),
        }
    }

    fn push_unheeded(&mut self, entry: squeue::Entry) {
        self.push(&entry.flags(squeue::Flags::SKIP_SUCCESS).user_data(user_data(UNHEEDED, 0)));
    }

    fn restart_receives(&mut self) {
        for _ in 0..BUFFERS {
            let Some(token) = self.lapsed.pop_front() else { return };
            let Some(stream) = self.streams.get_mut(token) else { continue };
            stream.receiving = stream.intake != Intake::Paused;
            let socket = Fd(stream.socket.as_raw_fd());
            let (operation, entry) = match stream.intake {
                Intake::Paused => continue,
                Intake::Buffered => (RECEIVE, opcode::RecvMulti::new(socket, GROUP).build()),
                Intake::Direct => {
                    (READABLE, opcode::PollAdd::new(socket, libc::POLLIN as u32).build())
                }
            };
            self.push(&entry.user_data(user_data(operation, token.bits())));
        }
    }

    fn fell_short(&mut self, index: usize, result: i32) {
        let (token, outcome) = &mut self.sent[index];
        *outcome = match usize::try_from(result) {
            Ok(bytes) => Sent::Short(bytes),
            Err(_) if result == -libc::EAGAIN => Sent::Short(0),
            Err(_) => Sent::Failed,
        };
        if let (Sent::Short(_), Some(stream)) = (*outcome, self.streams.get_mut(*token)) {
            stream.awaits_room = true;
            let poll = opcode::PollAdd::new(Fd(stream.socket.as_raw_fd()), libc::POLLOUT as u32);
            let poll = poll.build().user_data(user_data(WRITABLE, token.bits()));
            self.push(&poll);
        }
    }

    #[inline]
    fn received(&mut self, completion: &cqueue::Entry, handle: &mut impl FnMut(Event<'_>)) {
        let (token, result) = (Token::from_bits(completion.user_data()), completion.result());
        let stream = self.streams.get_mut(token);
        if let Some(id) = cqueue::buffer_select(completion.flags()) {
            let read = |bytes: &[u8]| {
                if stream.is_some() && !bytes.is_empty() {
                    handle(Event::Received(token, bytes));
                }
            };
            // SAFETY: this completion names the buffer, and each completion is handled once.
            unsafe { self.buffers.consume(id, result.max(0) as usize, read) };
        }
        if stream.is_none() || cqueue::more(completion.flags()) {
            return;
        }
        if result > 0 || matches!(-result, libc::ENOBUFS | libc::ECANCELED) {
            self.lapsed.push_back(token);
        } else {
            handle(Event::Ended(token));
        }
    }

    fn accepted(&mut self, completion: &cqueue::Entry, handle: &mut impl FnMut(Event<'_>)) {
        let listener = Token::from_bits(completion.user_data()).bits() as usize;
        self.listeners[listener].1 = cqueue::more(completion.flags());
        match completion.result() {
            // SAFETY: the kernel has just opened this descriptor, and nothing else knows of it.
            fd @ 0.. => handle(Event::Accepted(unsafe { Socket::from_raw_fd(fd) })),
            code => match io::Error::from_raw_os_error(-code) {
                error if is_passing(&error) => {}
                error => return handle(Event::AcceptFailed(error)),
            },
        }
        self.start_accepting(listener);
    }

    fn start_accepting(&mut self, index: usize) {
        let (listener, accepting) = &mut self.listeners[index];
        if !std::mem::replace(accepting, true) {
            let accept = opcode::AcceptMulti::new(Fd(listener.as_raw_fd()));
            let accept = accept.flags(libc::SOCK_CLOEXEC).build();
            self.push(&accept.user_data(user_data(ACCEPT, index as u64)));
        }
    }
}

impl Driver for Uring {
    fn accept(&mut self) -> io::Result<()> {
        (0..self.listeners.len()).for_each(|index| self.start_accepting(index));
        Ok(())
    }

    fn attach(&mut self, token: Token, socket: Socket) -> io::Result<()> {
        let stream =
            Stream { socket, intake: Intake::Paused, receiving: false, awaits_room: false };
        self.streams.insert(token, stream);
        self.set_intake(token, Intake::Buffered)
    }

    fn set_intake(&mut self, token: Token, intake: Intake) -> io::Result<()> {
        let Some(stream) = self.streams.get_mut(token) else { return Ok(()) };
        let before = std::mem::replace(&mut stream.intake, intake);
        // The new kind starts once the old one has lapsed, so that bytes keep their order.
        if !std::mem::replace(&mut stream.receiving, true) {
            self.lapsed.push_back(token);
        } else if before != intake {
            self.cancel_intake(before, token);
        }
        Ok(())
    }

    fn close(&mut self, token: Token) -> io::Result<()> {
        let Some(stream) = self.streams.remove(token) else { return Ok(()) };
        self.cancel_intake(stream.intake, token);
        if stream.awaits_room {
            self.cancel(WRITABLE, token);
        }
        // Through the ring, so that no queued operation meets the descriptor's next owner.
        self.push_unheeded(opcode::Close::new(Fd(stream.socket.into_raw_fd())).build());
        Ok(())
    }

    fn exchange<'a>(
        &mut self,
        sends: impl Iterator<Item = (Token, Outgoing<'a>)>,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        // DONTWAIT keeps the kernel from retrying later; WAITALL makes a short send a failure.
        const FLAGS: i32 = libc::MSG_DONTWAIT | libc::MSG_WAITALL | libc::MSG_NOSIGNAL;
        let mut messages = Vec::new();
        for (token, outgoing) in sends {
            let Some(stream) = self.streams.get(token) else { continue };
            let (socket, length) = (Fd(stream.socket.as_raw_fd()), outgoing.bytes());
            let send = match outgoing {
                Outgoing::Whole(bytes) => {
                    let length = u32::try_from(length).expect("a send of less than 4 GiB");
                    opcode::Send::new(socket, bytes.as_ptr(), length).flags(FLAGS).build()
                }
                Outgoing::Pieces(mut pieces) => {
                    // SAFETY: all zeros is a message without address, pieces or control data.
                    let mut header: Box<libc::msghdr> = Box::new(unsafe { std::mem::zeroed() });
                    // An `IoSlice` is laid out as an `iovec`.
                    (header.msg_iov, header.msg_iovlen) =
                        (pieces.as_mut_ptr().cast(), pieces.len() as _);
                    let (header, _) = messages.push_mut((header, pieces));
                    opcode::SendMsg::new(socket, &**header).flags(FLAGS as u32).build()
                }
            };
            let data = user_data(SEND, self.sent.len() as u64);
            self.sent.push((token, Sent::All(length)));
            // SAFETY: the send ends within the `enter` that submits it, which the probe has
            // checked. The bytes and `messages` last beyond the one below.
            unsafe {
                self.push_borrowing(&send.flags(squeue::Flags::SKIP_SUCCESS).user_data(data))
            };
        }
        self.restart_receives();
        self.enter(if self.lapsed.is_empty() { timeout } else { Some(Duration::ZERO) });
        Ok(())
    }

    fn pending(&self, mut visit: impl FnMut(Token)) {
        for data in self.completions.iter().map(cqueue::Entry::user_data) {
            match data >> Token::BITS {
                RECEIVE | READABLE => visit(Token::from_bits(data)),
                SEND => visit(self.sent[Token::from_bits(data).bits() as usize].0),
                _ => {}
            }
        }
    }

    fn events(&mut self, mut handle: impl FnMut(Event<'_>)) -> io::Result<()> {
        // Queueing an operation may collect more completions, so these loops go by index.
        for index in 0..self.completions.len() {
            let (data, result) =
                (self.completions[index].user_data(), self.completions[index].result());
            if data >> Token::BITS == SEND {
                self.fell_short(Token::from_bits(data).bits() as usize, result);
            }
        }
        self.sent.drain(..).for_each(|(token, outcome)| handle(Event::Sent(token, outcome)));

        let mut next = 0;
        while let Some(completion) = self.completions.get(next).cloned() {
            next += 1;
            let token = Token::from_bits(completion.user_data());
            match completion.user_data() >> Token::BITS {
                RECEIVE => self.received(&completion, &mut handle),
                READABLE if let Some(stream) = self.streams.get(token) => {
                    self.lapsed.push_back(token);
                    if stream.intake == Intake::Direct {
                        handle(Event::Readable(token, Readable(&stream.socket)));
                    }
                }
                WRITABLE if let Some(stream) = self.streams.get_mut(token) => {
                    stream.awaits_room = false;
                    handle(Event::Writable(token));
                }
                ACCEPT => self.accepted(&completion, &mut handle),
                BELL if !cqueue::more(completion.flags()) => self.watch_bell(),
                _ => {}
            }
        }
        self.completions.clear();
        Ok(())
    }
}
