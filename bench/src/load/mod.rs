//! The load generator: one thread, many connections, no allocation per request.

mod clock;
mod connection;
mod driver;
mod outcome;
mod progress;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::timerfd::{ClockId, TimerFd, TimerFlags};

use crate::endpoint::Endpoint;
use crate::workload::{Data, Order, Workload};
use connection::Connection;
use driver::Driver;
pub use outcome::{Latencies, Outcome};

/// In an event, where the others have a connection's index.
const ALARM: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub enum Pace {
    /// Each connection sends this many requests, and waits for all their replies.
    Closed { pipeline: u32 },
    /// Requests leave on a fixed schedule whatever the server does, and latency counts from it.
    Open {
        per_second: f64,
        /// Stops the schedule and all waits while this thread is kept from its CPU.
        skips_pauses: bool,
    },
}

/// When to stop sending. Replies still due are then waited for.
#[derive(Clone, Copy)]
pub enum Until<'a> {
    Elapsed(Duration),
    Requests(u64),
    /// The time has passed and the flag is set.
    ElapsedAnd(Duration, &'a AtomicBool),
}

/// Open connections to one server, good for any number of runs that succeed.
pub struct Load {
    epoll: Epoll,
    /// Wakes an open loop, for which epoll's own timeout is too coarse.
    alarm: TimerFd,
    connections: Vec<Connection>,
    server_name: String,
}

impl Load {
    pub fn connect(endpoint: &Endpoint, connections: u32, server_name: &str) -> Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let alarm = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
        epoll.add(&alarm, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, ALARM))?;
        let interest = EpollFlags::EPOLLIN
            | EpollFlags::EPOLLOUT
            | EpollFlags::EPOLLRDHUP
            | EpollFlags::EPOLLET;
        let connect = |index: u32| {
            let stream = endpoint.connect()?.into_stream();
            epoll.add(&stream.socket, EpollEvent::new(interest, index.into()))?;
            Connection::new(stream)
        };
        let connections = (0..connections).map(connect).collect::<Result<_>>()?;
        Ok(Self { epoll, alarm, connections, server_name: server_name.into() })
    }

    /// Error replies are counted in the outcome; wrong replies fail the run.
    pub fn run(&mut self, workload: &mut Workload, pace: Pace, until: Until) -> Result<Outcome> {
        Driver::new(self, workload, pace, until)?.run()
    }

    /// Sends `requests` requests that go through the keys and elements in order.
    pub fn fill(&mut self, template: &str, data: Data, requests: u64) -> Result<Outcome> {
        const IN_FLIGHT_BYTES: usize = 256 << 10;
        let mut workload = Workload::single(template, Data { order: Order::Sequential, ..data })?;
        let request_bytes = template.len() + template.matches("{value}").count() * data.value_bytes;
        let pipeline = (IN_FLIGHT_BYTES / self.connections.len() / request_bytes).max(1) as u32;
        self.run(&mut workload, Pace::Closed { pipeline }, Until::Requests(requests))
    }
}
