//! The thread that changes the server's role, starts the other threads, and keeps time.
//!
//! Shard threads are pinned, and a thread that one of them started would share its CPU.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use std::{io, thread};

use evenkeel_engine::exec::{Session, Tap};

use super::dump::Dump;
use super::{Link, Replica, Stage, follow, random_id, update_ban};
use crate::client::Deferred;
use crate::server::{Mail, STACK_BYTES, Server};

const TICK: Duration = Duration::from_secs(1);
/// How long a primary that is stopping waits for its replicas.
const CATCH_UP: Duration = Duration::from_secs(2);

/// Work for the control thread.
pub enum Event {
    /// The option `replicaof` has changed. The client is answered once the role has.
    Role(Option<Deferred>),
    /// A replica needs a full sync.
    Dump(Dump),
}

/// Takes up the configured role. No client is served yet.
pub fn start(server: &Arc<Server>) -> io::Result<()> {
    let replication = &server.replication;
    server.db.attach_tap(replication.feed.clone());
    replication.feed.lock().configure(&server.config());
    change_role(server);
    let (events, server) = (replication.unheard.lock().take().expect("one start"), server.clone());
    thread::Builder::new().name("replication".into()).spawn(move || run(&server, &events)).map(drop)
}

fn run(server: &Arc<Server>, events: &Receiver<Event>) {
    let [mut ticked_at, mut pinged_at, mut followed_at] = [Instant::now(); 3];
    loop {
        match events.recv_timeout(TICK.saturating_sub(ticked_at.elapsed())) {
            Ok(Event::Role(client)) => {
                // Writes are banned by now, and this lets those that were admitted take their place.
                server.end_turns();
                change_role(server);
                followed_at = Instant::now();
                client.into_iter().for_each(|client| client.answer(|out| out.ok()));
            }
            Ok(Event::Dump(dump)) => {
                let (record, shared) = (dump.record.clone(), server.clone());
                let thread = thread::Builder::new().name("dump".into());
                if let Err(error) = thread.spawn(move || dump.run(&shared)) {
                    tracing::warn!("Cannot start a full sync: {error}");
                    record.post(Mail::Kill(record.token));
                }
            }
            Err(_) => {}
        }
        if ticked_at.elapsed() >= TICK {
            ticked_at = Instant::now();
            tick(server, &mut pinged_at, &mut followed_at);
        }
    }
}

fn change_role(server: &Arc<Server>) {
    let (replication, feed) = (&server.replication, &server.replication.feed);
    let _applying = replication.applying.lock();
    let (wanted, old) = (server.config().replication.primary.clone(), replication.link());
    let is_unchanged = old.as_ref().map(|link| &link.primary) == wanted.as_ref();
    if is_unchanged && old.as_ref().is_none_or(|link| !link.has_halted()) {
        return update_ban(server);
    }
    old.iter().for_each(|link| link.cancel());
    let link = wanted.map(|primary| Arc::new(Link::new(primary)));
    server.db.session(|session| {
        let is_kept = feed.lock().is_kept;
        feed.set_tapping(session, link.is_none() && is_kept);
        session.set_following(link.is_some());
        if link.is_none() {
            let mut state = feed.lock();
            state.rename(random_id());
            (state.selected, state.written) = (None, state.backlog.end());
        } else if old.is_none() {
            feed.lock().fail_waiters();
            close_blocked_clients(server, session);
        }
        replication.link.lock().clone_from(&link);
    });
    replication.is_loading.store(false, Relaxed);
    update_ban(server);
    let Some(link) = link else { return tracing::info!("This server is now a primary") };
    tracing::info!("Following the primary at {}", link.primary);
    let (shared, followed) = (server.clone(), link.clone());
    let thread = thread::Builder::new().name("follow".into()).stack_size(STACK_BYTES);
    if let Err(error) = thread.spawn(move || follow::run(&shared, &followed)) {
        link.halt(format!("cannot start a thread: {error}"));
    }
}

/// They would take elements that the primary still has.
fn close_blocked_clients(server: &Server, session: &mut Session) {
    let records: Vec<_> = server.clients.lock().values().cloned().collect();
    for record in records {
        let key_wait = record.activity.lock().key_wait;
        if key_wait.is_some_and(|wait| session.cancel(wait)) {
            record.post(Mail::Kill(record.token));
        }
    }
}

fn tick(server: &Server, pinged_at: &mut Instant, followed_at: &mut Instant) {
    let (feed, config) = (&server.replication.feed, server.config());
    let options = &config.replication;
    let has_passed = |since: Instant, seconds| since.elapsed().as_secs() >= seconds;
    let mut state = feed.lock();
    state.drop_replicas("it was silent for repl-timeout", |replica| {
        // While it loads, it sends only newlines.
        let heard_at = replica.acked_at.max(replica.record.activity.lock().at);
        replica.acknowledges
            && matches!(replica.stage, Stage::Loading | Stage::Online)
            && has_passed(heard_at, options.timeout_s)
    });
    state.trim();
    if !state.replicas.is_empty() {
        *followed_at = Instant::now();
        if has_passed(*pinged_at, options.ping_period_s) {
            *pinged_at = Instant::now();
            feed.signal(&mut state, &["PING"]);
        }
    }
    let served = state.take_served();
    drop(state);
    served.into_iter().for_each(|waiter| waiter.answer());
    feed.submit();
    update_ban(server);

    let ttl_s = options.backlog_ttl_s;
    if feed.is_tapping() && ttl_s > 0 && has_passed(*followed_at, ttl_s) {
        server.db.session(|session| {
            // Replicas are listed under the token.
            if feed.lock().replicas.is_empty() {
                feed.set_tapping(session, false);
                let mut state = feed.lock();
                let offset = state.backlog.end();
                state.begin(random_id(), offset, false);
            }
        });
    }
}

/// Gives replicas a moment to take the last writes of a primary that is stopping.
pub fn let_replicas_catch_up(server: &Server) {
    let (feed, started) = (&server.replication.feed, Instant::now());
    if !feed.is_tapping() || server.db.common().scripts.is_slow() {
        return;
    }
    server.db.session(|session| drop(session.shards()));
    let written = feed.lock().written;
    feed.ask(written);
    let is_behind = |replica: &Replica| replica.stage == Stage::Online && replica.acked < written;
    while feed.lock().replicas.iter().any(is_behind) && started.elapsed() < CATCH_UP {
        thread::sleep(Duration::from_millis(2));
    }
}
