//! The main thread's watch, and the way out.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use evenkeel_engine::Error;

use super::{Mail, Server, Stat, heap, system};
use crate::client::Deferred;
use crate::persistence;

const SAMPLE_PERIOD: Duration = Duration::from_secs(1);
/// How long clients have to take the replies that are under way.
const FAREWELL: Duration = Duration::from_secs(1);

/// A request to end the process.
#[derive(Default)]
pub struct Stop {
    /// Whether to take a last snapshot. `None` leaves it to the options.
    pub save: Option<bool>,
    /// Whether to exit even if the data cannot be saved.
    pub force: bool,
    /// Whether a script has the token and never gives it back, so that nothing can be finished.
    pub abandons_script: bool,
    /// The client to tell if the server goes on.
    pub requester: Option<Deferred>,
}

/// Takes samples until a request to stop has been carried out.
pub(super) fn supervise(server: &Server, stops: &Receiver<Stop>) -> io::Result<()> {
    let mut holes = heap::Watch::default();
    loop {
        sample(server, &mut holes);
        crate::observe::tend(server);
        let Ok(stop) = stops.recv_timeout(SAMPLE_PERIOD) else { continue };
        tracing::info!("Shutting down");
        if stop.abandons_script {
            tracing::warn!("Abandoning a busy script, none of whose writes are kept");
            return Ok(());
        }
        if let Err(error) = persistence::prepare_exit(server, stop.save) {
            tracing::error!("Cannot save the data: {error}");
            if !stop.force {
                tracing::error!("Not shutting down. SHUTDOWN FORCE would, and lose that data");
                let refusal = Error::invalid("Errors trying to SHUTDOWN. Check logs.");
                stop.requester.into_iter().for_each(|client| {
                    let refusal = refusal.clone();
                    client.answer(move |out| out.error(&refusal));
                });
                continue;
            }
        }
        // Success is answered by hanging up.
        std::mem::forget(stop.requester);
        system::notify_supervisor("STOPPING=1");
        let (unfinished, all_finished) = mpsc::channel();
        let finish = |thread: &super::Thread| thread.mailbox.post(Mail::Finish(unfinished.clone()));
        server.threads.iter().for_each(finish);
        drop(unfinished);
        let _ = all_finished.recv_timeout(FAREWELL);
        return persistence::close(server);
    }
}

fn sample(server: &Server, holes: &mut heap::Watch) {
    let fragmented_bytes = heap::fragmented_bytes();
    if holes.is_due(fragmented_bytes, server.used_bytes()) {
        server.relocate();
    }
    let mut samples = server.samples.lock();
    samples.fragmented_bytes = fragmented_bytes;
    samples.commands.sample(server.total(Stat::Commands));
    samples.input_bytes.sample(server.total(Stat::InputBytes));
    samples.output_bytes.sample(server.total(Stat::OutputBytes));
}
