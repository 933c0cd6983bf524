//! Faults huge pages in ahead of the shards, since the first touch of one can take milliseconds.

use std::io;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use super::HugePage;
use crate::sys::mapping::Advice;

/// Requests past this many are dropped, and the shard takes the fault itself.
const QUEUE_LIMIT: usize = 128;

/// A handle to the thread that does it. The default handle has no thread, and does nothing.
#[derive(Clone, Default)]
pub struct Prefaulter(Option<SyncSender<Option<HugePage>>>);

impl Prefaulter {
    /// Starts the thread, which runs until [`Self::stop`].
    pub fn spawn() -> io::Result<(Self, JoinHandle<()>)> {
        let (sender, requests) = sync_channel::<Option<HugePage>>(QUEUE_LIMIT);
        let thread = thread::Builder::new().name("prefault".into()).spawn(move || {
            requests.iter().map_while(|page| page).for_each(|page| page.advise(Advice::Populate));
        })?;
        Ok((Self(Some(sender)), thread))
    }

    /// Ends the thread. Later requests are dropped.
    pub fn stop(&self) {
        if let Some(sender) = &self.0 {
            let _already_stopped = sender.send(None);
        }
    }

    pub(super) fn request(&self, page: HugePage) {
        if let Some(sender) = &self.0 {
            let _dropped_when_behind = sender.try_send(Some(page));
        }
    }
}
