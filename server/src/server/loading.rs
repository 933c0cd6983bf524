//! Answering clients while the data is being loaded.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{io, thread};

use evenkeel_engine::Error;
use evenkeel_engine::args::Args;
use evenkeel_engine::persist::Progress;
use evenkeel_engine::reply::Reply;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, recv, send};
use socket2::Socket;

use super::{REDIS_VERSION, system};
use crate::commands::Found;
use crate::config::Config;
use crate::resp::{Limits, Parser};

/// A load that ends this soon refuses nobody: its clients just wait.
const GRACE: Duration = Duration::from_millis(100);
const ROUND_PAUSE: Duration = Duration::from_millis(10);
/// A longer request waits for the end of the load.
const REQUEST_BYTES: usize = 16 << 10;
/// The server's own commands whose refusal does not change what later ones mean.
const STATELESS: [&str; 5] = ["PING", "ECHO", "TIME", "CLIENT|SETINFO", "COMMAND|DOCS"];

struct Visitor {
    socket: Socket,
    /// It was refused something like SELECT or MULTI, so its next commands must never run.
    is_out_of_step: bool,
}

struct Greeter<'a> {
    progress: &'a Progress,
    started: Instant,
    visitors: Vec<Visitor>,
}

/// Runs `load`, and refuses commands meanwhile. Also returns the connections that are to be served.
pub fn refuse_during<T>(
    listeners: &[Arc<Socket>],
    config: &Config,
    load: impl FnOnce(Arc<Progress>) -> io::Result<T>,
) -> io::Result<(T, Vec<Socket>)> {
    let (progress, (loading, ended)) = (Arc::default(), mpsc::channel::<()>());
    // Other ports speak TLS, and their clients wait.
    let is_plain = |listener: &&Arc<Socket>| {
        let place = listener.local_addr().ok().and_then(|address| address.as_socket());
        place.is_none_or(|place| place.port() == config.network.port)
    };
    let mut greeter =
        Greeter { progress: &progress, started: Instant::now(), visitors: Vec::new() };
    let greet = move || {
        let (mut pause, mut reported) = (GRACE, None);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            pause = ROUND_PAUSE;
            listeners
                .iter()
                .filter(is_plain)
                .for_each(|it| greeter.accept(it, config.clients.max_clients));
            greeter.serve_all();
            let percent = greeter.percent() as u8;
            if reported.replace(percent) != Some(percent) {
                system::notify_supervisor(&format!("STATUS=Loading the data: {percent}%"));
            }
        }
        if reported.is_some() {
            system::notify_supervisor("STATUS=");
        }
        greeter.visitors.into_iter().filter(|it| !it.is_out_of_step).map(|it| it.socket).collect()
    };
    thread::scope(|scope| {
        let greeting = thread::Builder::new().name("loading".into()).spawn_scoped(scope, greet)?;
        let loaded = load(progress.clone());
        drop(loading);
        Ok((loaded?, greeting.join().unwrap_or_default()))
    })
}

impl Greeter<'_> {
    fn accept(&mut self, listener: &Socket, max_clients: usize) {
        while self.visitors.len() < max_clients
            && poll(&mut [PollFd::new(listener.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO)
                == Ok(1)
            && let Ok((socket, _)) = listener.accept()
        {
            self.visitors.push(Visitor { socket, is_out_of_step: false });
        }
    }

    fn serve_all(&mut self) {
        let (mut visitors, mut input) = (std::mem::take(&mut self.visitors), [0; REQUEST_BYTES]);
        visitors.retain_mut(|visitor| self.serve(visitor, &mut input));
        self.visitors = visitors;
    }

    /// Answers whole requests, and leaves the rest in the socket. False if it is to be closed.
    fn serve(&self, visitor: &mut Visitor, input: &mut [u8]) -> bool {
        let (socket, flags) = (visitor.socket.as_raw_fd(), MsgFlags::MSG_DONTWAIT);
        let length = match recv(socket, input, flags | MsgFlags::MSG_PEEK) {
            Ok(length @ 1..) => length,
            outcome => return matches!(outcome, Err(Errno::EAGAIN | Errno::EINTR)),
        };
        let limits = Limits { max_bulk_bytes: REQUEST_BYTES, authenticated: true };
        let (mut parser, mut out, mut taken) = (Parser::default(), Reply::default(), 0);
        while let Ok(Some(request)) = parser.parse(&input[taken..length], limits) {
            if !request.spans.is_empty() {
                visitor.is_out_of_step |=
                    !self.answer(Args::new(request.bytes, request.spans), &mut out);
            }
            taken += request.wire_bytes;
        }
        taken == 0
            || (recv(socket, &mut input[..taken], flags) == Ok(taken)
                && send(socket, &out.bytes, flags | MsgFlags::MSG_NOSIGNAL) == Ok(out.bytes.len()))
    }

    /// False if the connection is out of step afterwards.
    fn answer(&self, args: Args<'_>, out: &mut Reply) -> bool {
        let found = Found::lookup(args);
        if found.as_ref().is_ok_and(|found| found.name() == "INFO") {
            out.bulk(self.info());
            return true;
        }
        let text = format!(
            "LOADING Evenkeel is loading the dataset in memory: {:.0}% done",
            self.percent()
        );
        out.error(&Error::coded(text));
        found
            .is_ok_and(|found| matches!(found, Found::Data(_)) || STATELESS.contains(&found.name()))
    }

    fn percent(&self) -> f64 {
        (100.0 * self.progress.loaded_bytes() as f64 / self.progress.total_bytes().max(1) as f64)
            .min(100.0)
    }

    fn info(&self) -> String {
        let (elapsed, percent) = (self.started.elapsed(), self.percent());
        let start_s = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(elapsed).as_secs();
        let eta_s =
            if percent > 0.0 { elapsed.as_secs_f64() * (100.0 / percent - 1.0) } else { 1.0 };
        format!(
            "# Server\r\nredis_version:{REDIS_VERSION}\r\nredis_mode:standalone\r\n\r\n\
             # Persistence\r\nloading:1\r\nasync_loading:0\r\nloading_start_time:{start_s}\r\n\
             loading_total_bytes:{}\r\nloading_loaded_bytes:{}\r\nloading_loaded_perc:{percent:.2}\r\n\
             loading_eta_seconds:{eta_s:.0}\r\n",
            self.progress.total_bytes(),
            self.progress.loaded_bytes(),
        )
    }
}
