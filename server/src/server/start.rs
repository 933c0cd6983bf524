//! From options to serving threads.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Barrier};
use std::task::Waker;
use std::{env, fs, io, process, thread};

use evenkeel_engine::Db;
use evenkeel_engine::exec::Worker;
use nix::sys::signal::SigSet;
use socket2::Socket;

use super::{Server, Stop, heap, loading, stop, system};
use crate::config::options::process::IoBackend;
use crate::config::{Config, Loader};
use crate::host::{Host, admit};
use crate::io::{Epoll, Uring, listen};
use crate::logging::{self, Log};
use crate::{metrics, observe, persistence};

/// Scripts and patterns recurse.
pub const STACK_BYTES: usize = 8 << 20;

fn about<E: std::fmt::Display>(subject: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{subject}: {error}"))
}

/// Serves until a signal or SHUTDOWN. It must be called before any thread starts.
pub fn run(Loader { mut config, ignored, .. }: Loader) -> io::Result<()> {
    let dir = &mut config.persistence.dir;
    env::set_current_dir(&dir).map_err(about(format!("dir {}", dir.display())))?;
    *dir = env::current_dir()?;
    if config.process.daemonize {
        nix::unistd::daemon(true, false)?;
    }
    let signals = system::hold_signals()?;
    heap::start_purging().map_err(about("the allocator's thread"))?;
    logging::set_level(config.process.log_level);
    let log_file = config.process.log_file.clone();
    let log = Log::start(log_file.as_deref()).map_err(about("logfile"))?;
    system::abort_on_panic(log.clone());

    tracing::info!(
        "Evenkeel {} is starting as process {}",
        env!("CARGO_PKG_VERSION"),
        process::id()
    );
    if !ignored.is_empty() {
        let names = Vec::from_iter(ignored).join(", ");
        tracing::info!("Ignoring directives that have no meaning here: {names}");
    }
    let outcome = serve(config, signals);
    match &outcome {
        Ok(()) => tracing::info!("Stopped"),
        // The caller prints it too, but a daemon's standard error leads nowhere.
        Err(error) if log_file.is_some() => tracing::error!("{error}"),
        Err(_) => {}
    }
    log.drain();
    outcome
}

/// A file that is removed when the server stops.
struct Transient(PathBuf);

impl Drop for Transient {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

fn serve(mut config: Config, signals: SigSet) -> io::Result<()> {
    let cpus = system::place_shards(&config.process)?;
    fit_clients(&mut config, cpus.len())?;
    let listeners = listen(&config.network, config.tls.port)?;
    let _socket_file = config.network.unix_socket.clone().map(Transient);

    let metrics_listener = metrics::listen(&config)?;
    let (stops, requested_stops) = mpsc::channel();
    watch_signals(signals, stops.clone())?;
    let builder = Db::builder()
        .shards(cpus.len())
        .databases(config.memory.databases)
        .settings(config.engine_settings());
    let open = |progress| persistence::open(builder, &config, progress);
    let ((db, workers), early_sockets) = loading::refuse_during(&listeners, &config, open)?;
    db.common().observer.get_or_init(|| db.common().pubsub.clone());
    config.configure_pubsub(&db.common().pubsub);
    let _pid_file = config.process.pid_file.clone().and_then(write_pid_file);

    let server = Arc::new(Server::new(db, cpus.len(), listeners, config, stops)?);
    observe::attach(&server);
    for socket in early_sockets.into_iter().filter(|it| admit::may_enter(&server, it, 0)) {
        admit::assign(&server, socket, None);
    }
    crate::replication::start(&server)?;
    start_threads(&server, workers, &cpus)?;
    metrics_listener.map(|listener| metrics::start(&server, listener)).transpose()?;
    tracing::info!("Ready to accept connections: {} shards on {}", cpus.len(), server.io_backend());
    system::notify_supervisor("READY=1");
    stop::supervise(&server, &requested_stops)
}

fn fit_clients(config: &mut Config, shards: usize) -> io::Result<()> {
    let fitting = system::allow_clients(config.clients.max_clients, shards)?;
    if fitting == 0 {
        return Err(io::Error::other("the limit on open files leaves no room for a client"));
    }
    if fitting < config.clients.max_clients {
        tracing::warn!("The limit on open files lowers maxclients to {fitting}");
        config.clients.max_clients = fitting;
    }
    Ok(())
}

fn write_pid_file(path: PathBuf) -> Option<Transient> {
    // Stock files name a directory that only root may write to.
    let warn = |error| tracing::warn!("Cannot write pidfile {}: {error}", path.display());
    fs::write(&path, format!("{}\n", process::id())).map_err(warn).ok()?;
    Some(Transient(path))
}

fn watch_signals(signals: SigSet, stops: Sender<Stop>) -> io::Result<()> {
    let watch = move || {
        while let Ok(signal) = signals.wait() {
            tracing::info!("Received {signal}");
            let _ = stops.send(Stop::default());
        }
    };
    thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}

/// Returns once every thread has its driver. The first one accepts for all.
fn start_threads(server: &Arc<Server>, workers: Vec<Worker>, cpus: &[usize]) -> io::Result<()> {
    let (report, reports) = mpsc::channel();
    let agreed = Arc::new(Barrier::new(cpus.len()));
    for (index, (worker, &cpu)) in workers.into_iter().zip(cpus).enumerate() {
        let (server, agreed, report) = (server.clone(), agreed.clone(), report.clone());
        let listeners = if index == 0 { server.listeners.clone() } else { Vec::new() };
        let builder = thread::Builder::new().name(format!("shard-{index}")).stack_size(STACK_BYTES);
        builder.spawn(move || {
            let pinned = system::pin(cpu).map_err(about(format!("cpus: cannot run on CPU {cpu}")));
            evenkeel_engine::exec::wake_promptly();
            let driver = choose_driver(&server, index, &listeners, &agreed);
            let driver = match pinned.and(driver) {
                Ok(driver) => driver,
                Err(error) => return drop(report.send(error)),
            };
            server.threads[index].id.get_or_init(nix::unistd::gettid);
            drop(report);
            let waker = Waker::from(server.threads[index].mailbox.bell.clone());
            let Err(error) = match driver {
                Chosen::Uring(driver) => Host::new(server, index, worker, waker).run(*driver),
                Chosen::Epoll(driver) => Host::new(server, index, worker, waker).run(driver),
            };
            panic!("shard {index} lost its sockets: {error}");
        })?;
    }
    drop(report);
    reports.recv().map_or(Ok(()), Err)
}

enum Chosen {
    Uring(Box<Uring>),
    Epoll(Epoll),
}

/// All threads use io_uring, or none: a memlock limit may have room for only some rings.
fn choose_driver(
    server: &Server,
    index: usize,
    listeners: &[Arc<Socket>],
    agreed: &Barrier,
) -> io::Result<Chosen> {
    let (wanted, bell) = (server.config().process.io_backend, &server.threads[index].mailbox.bell);
    let uring = match wanted {
        IoBackend::Epoll => Err(io::Error::other("io-backend is epoll")),
        _ => Uring::new(bell.clone(), listeners),
    };
    if let Err(error) = &uring {
        server.io_uring_refusal.get_or_init(|| explain(error));
    }
    let speaks = agreed.wait().is_leader();
    match (server.io_uring_refusal.get(), wanted) {
        (None, _) => return Ok(Chosen::Uring(Box::new(uring?))),
        (Some(reason), IoBackend::IoUring) => return Err(about("io-backend io_uring")(reason)),
        (Some(reason), IoBackend::Auto) if speaks => {
            tracing::warn!("Using epoll, as io_uring is not available: {reason}");
        }
        _ => {}
    }
    Epoll::new(bell, listeners).map(Chosen::Epoll)
}

fn explain(error: &io::Error) -> String {
    let cause = match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES) => {
            "a seccomp profile or kernel.io_uring_disabled blocks it"
        }
        Some(libc::ENOSYS) => "the kernel lacks it, or a seccomp profile hides it",
        Some(libc::EINVAL) => "the kernel lacks a feature of Linux 6.1",
        Some(libc::ENOMEM) => "its rings do not fit the memlock limit",
        _ => return error.to_string(),
    };
    format!("{cause}: {error}")
}
