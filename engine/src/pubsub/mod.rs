//! For hosts: publish and subscribe.
//!
//! A publisher copies its message into each subscriber's bounded [`Inbox`] and goes on, so a slow
//! subscriber holds nobody up. Publishers hold the token, so all subscribers see one order.

mod inbox;
mod notify;
mod subscriber;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub use inbox::{Inbox, Overflow};
pub use notify::Notifications;
use parking_lot::RwLock;
pub use subscriber::Subscriber;

use crate::reply::Reply;
use crate::value::glob;

/// What a subscription names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One channel.
    Channel,
    /// The channels that match a pattern.
    Pattern,
    /// One channel of `SPUBLISH`, whose names are separate from the others.
    Shard,
}

impl Scope {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

/// Each name's inboxes, by their subscribers' ids.
type Audiences = HashMap<Box<[u8]>, BTreeMap<u64, Arc<Inbox>>, foldhash::fast::RandomState>;

/// Who listens to what.
#[derive(Default)]
pub struct PubSub {
    scopes: RwLock<[Audiences; 3]>,
    inbox_limit_bytes: AtomicUsize,
    announces_keyspace: AtomicBool,
    announces_keyevent: AtomicBool,
}

impl PubSub {
    /// Sets how much an inbox may hold before it overflows. Zero is no limit.
    pub fn set_inbox_limit_bytes(&self, bytes: usize) {
        self.inbox_limit_bytes.store(bytes, Relaxed);
    }

    /// Publishes to a channel's subscribers and to matching patterns. Returns how many got it.
    pub fn publish(&self, channel: &[u8], message: &[u8]) -> usize {
        let [channels, patterns, _] = &*self.scopes.read();
        let direct = self.deliver(channels.get(channel), &[b"message", channel, message]);
        let matching = patterns.iter().filter(|(pattern, _)| glob::matches(pattern, channel));
        matching.fold(direct, |count, (pattern, inboxes)| {
            count + self.deliver(Some(inboxes), &[b"pmessage", pattern, channel, message])
        })
    }

    /// Publishes to a shard channel's subscribers. Returns how many got it.
    pub fn publish_sharded(&self, channel: &[u8], message: &[u8]) -> usize {
        let channels = &self.scopes.read()[Scope::Shard as usize];
        self.deliver(channels.get(channel), &[b"smessage", channel, message])
    }

    fn deliver(&self, inboxes: Option<&BTreeMap<u64, Arc<Inbox>>>, parts: &[&[u8]]) -> usize {
        let Some(inboxes) = inboxes else { return 0 };
        let mut body = Reply::default();
        body.bytes.reserve(parts.iter().map(|part| part.len() + 16).sum());
        parts.iter().for_each(|part| body.bulk(part));
        let limit_bytes = self.inbox_limit_bytes.load(Relaxed);
        inboxes.values().filter(|inbox| inbox.put(parts.len(), &body.bytes, limit_bytes)).count()
    }

    /// The names that have a subscriber, and match `pattern` if one is given.
    pub fn names(&self, scope: Scope, pattern: Option<&[u8]>) -> Vec<Vec<u8>> {
        let scopes = self.scopes.read();
        let names = scopes[scope as usize].keys();
        let matching = names.filter(|name| pattern.is_none_or(|glob| glob::matches(glob, name)));
        matching.map(|name| name.to_vec()).collect()
    }

    /// How many names have a subscriber.
    pub fn name_count(&self, scope: Scope) -> usize {
        self.scopes.read()[scope as usize].len()
    }

    /// How many subscribers a name has.
    pub fn subscriber_count(&self, scope: Scope, name: &[u8]) -> usize {
        self.scopes.read()[scope as usize].get(name).map_or(0, BTreeMap::len)
    }
}
