//! One client's subscriptions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Waker;

use super::{Inbox, PubSub, Scope};
use crate::reply::Protocol;

/// One client's subscriptions, which end when it is dropped.
pub struct Subscriber {
    hub: Arc<PubSub>,
    id: u64,
    inbox: Arc<Inbox>,
    names: [BTreeSet<Box<[u8]>>; 3],
}

impl Subscriber {
    /// A subscriber to nothing, with an `id` that no other has. `waker` hears when its inbox stops
    /// being empty.
    pub fn new(hub: Arc<PubSub>, id: u64, protocol: Protocol, waker: Waker) -> Self {
        Self { hub, id, inbox: Arc::new(Inbox::new(protocol, waker)), names: Default::default() }
    }

    /// Where its messages wait.
    pub fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    /// What it has subscribed to.
    pub fn names(&self, scope: Scope) -> &BTreeSet<Box<[u8]>> {
        &self.names[scope as usize]
    }

    /// Whether it has no subscription.
    pub fn is_empty(&self) -> bool {
        self.names.iter().all(BTreeSet::is_empty)
    }

    /// Subscribes, unless it has already.
    pub fn subscribe(&mut self, scope: Scope, name: &[u8]) {
        if self.names[scope as usize].insert(name.into()) {
            let audiences = &mut self.hub.scopes.write()[scope as usize];
            audiences.entry(name.into()).or_default().insert(self.id, Arc::clone(&self.inbox));
        }
    }

    /// Ends a subscription, if there is one. No message for it enters the inbox afterwards.
    pub fn unsubscribe(&mut self, scope: Scope, name: &[u8]) {
        if self.names[scope as usize].remove(name) {
            self.leave(scope, name);
        }
    }

    fn leave(&self, scope: Scope, name: &[u8]) {
        let audiences = &mut self.hub.scopes.write()[scope as usize];
        let inboxes = audiences.get_mut(name).expect("a subscribed name has an audience");
        inboxes.remove(&self.id);
        if inboxes.is_empty() {
            audiences.remove(name);
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        for scope in Scope::ALL {
            self.names(scope).iter().for_each(|name| self.leave(scope, name));
        }
    }
}
