//! Commands that work in slices, between other clients' commands.

use super::{WaitId, Worker};
use crate::commands::spec::Command;
use crate::exec::{Admission, Client};
use crate::tx::Job;

pub struct Working {
    pub wait: WaitId,
    pub client: Client,
    pub command: &'static Command,
    pub job: Job,
    /// Replies that the host made for the client meanwhile, which must not cut into the job's.
    pub after: Vec<Vec<u8>>,
}

impl Worker {
    pub(super) fn run_job(&mut self) {
        let Some(mut working) = self.jobs.pop_front() else { return };
        let client = working.client;
        let done = match self.job_admission(&working) {
            Admission::Go => self
                .in_session(client, |session, out| (working.job)(&mut session.tx(client.db), out)),
            Admission::Wait => return self.jobs.push_back(working),
            Admission::Refuse(error) => {
                self.router.turn.own(client).error(&error);
                true
            }
        };
        self.router.turn.own_written(client.tag, done.into(), done);
        if done {
            working
                .after
                .into_iter()
                .for_each(|reply| self.reply(client, |out| out.bytes.extend(reply)));
        } else {
            self.jobs.push_back(working);
        }
    }

    /// A job that writes is held back or refused slice by slice, as other writes are.
    pub(super) fn job_admission(&self, working: &Working) -> Admission {
        self.shared.admission(working.client.db, working.command)
    }
}
