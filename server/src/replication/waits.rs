//! Clients that wait for replicas to acknowledge.

use std::sync::Weak;

use evenkeel_engine::Error;
use evenkeel_engine::exec::Tap;

use super::{Feed, Replica, Stage, State};
use crate::client::Deferred;
use crate::server::Answer;

/// What a replica must have done with a write.
#[derive(Clone, Copy)]
pub enum Proof {
    /// Applied it.
    Applied,
    /// Synced it to its log.
    Synced,
}

/// What a client waits for.
#[derive(Clone, Copy)]
pub struct Want {
    /// The stream up to here.
    pub offset: u64,
    /// On so many replicas.
    pub replicas: usize,
    /// In this state.
    pub proof: Proof,
}

pub(super) struct Waiter {
    want: Want,
    client: Deferred,
    report: Answer,
    /// Dead once the client has timed out or gone.
    interest: Weak<Want>,
}

impl Waiter {
    pub(super) fn answer(self) {
        self.client.answer(self.report);
    }
}

impl Want {
    /// How many replicas have got there.
    pub fn count(&self, replicas: &[Replica]) -> usize {
        let reached = |replica: &Replica| match self.proof {
            Proof::Applied => replica.acked >= self.offset,
            // Replicas without a log say zero.
            Proof::Synced => replica.synced >= self.offset.max(1),
        };
        replicas.iter().filter(|it| it.stage == Stage::Online && reached(it)).count()
    }
}

impl Feed {
    /// Answers `client` with `report` once the replicas have got there, if it still has `interest`.
    pub fn wait(&self, interest: Weak<Want>, client: Deferred, report: Answer) {
        let Some(want) = interest.upgrade().map(|want| *want) else { return };
        let mut state = self.lock();
        state.waiters.push(Waiter { want, client, report, interest });
        let served = state.take_served();
        drop(state);
        served.into_iter().for_each(Waiter::answer);
        self.ask(want.offset);
    }

    /// Has replicas acknowledge at once when they reach `offset`.
    pub(super) fn ask(&self, offset: u64) {
        let mut state = self.lock();
        if state.asked <= offset {
            self.signal(&mut state, &["REPLCONF", "GETACK", "*"]);
            state.asked = state.backlog.end();
        }
        drop(state);
        self.submit();
    }
}

impl State {
    pub(super) fn take_served(&mut self) -> Vec<Waiter> {
        let is_over = |waiter: &mut Waiter| {
            waiter.interest.strong_count() == 0
                || waiter.want.count(&self.replicas) >= waiter.want.replicas
        };
        self.waiters.extract_if(.., is_over).collect()
    }

    /// This server's writes may now be lost, and its offsets mean something else.
    pub(super) fn fail_waiters(&mut self) {
        let text = "UNBLOCKED force unblock from blocking operation, instance state changed \
                    (master -> replica?)";
        for waiter in self.waiters.drain(..) {
            waiter.client.answer(move |out| out.error(&Error::coded(text)));
        }
    }
}
