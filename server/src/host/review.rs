//! What a change of users does to the connections that wait and listen.

use super::Host;
use super::mail::Ending;
use crate::client::WaitFor;
use crate::commands::Found;

impl Host {
    /// Ends the connections, subscriptions and waits that their users' rights no longer cover.
    #[cold]
    pub(super) fn review_clients(&mut self) {
        let checked =
            self.slots.all.iter().filter(|(_, it)| it.connection.client.login.is_checked());
        for token in Vec::from_iter(checked.map(|(token, _)| token)) {
            let Some(slot) = self.slots.touch(token) else { continue };
            let client = &mut slot.connection.client;
            let was_leaving = client.is_leaving;
            client.refresh_user(&self.dispatcher.server.acl);
            let user = client.login.user();
            client.is_leaving |= client.subscriber.as_ref().is_some_and(|it| !user.may_keep(it));
            let Some(wait) = &client.wait else { continue };
            let args = wait.request.args();
            let is_denied = |found: Found| user.check(found.name(), args, client.db).is_err();
            if client.is_leaving && !was_leaving {
                self.unblock(token, Ending::HangUp, None);
            } else if matches!(wait.what, WaitFor::Keys(_))
                && Found::lookup(args).is_ok_and(is_denied)
            {
                self.unblock(token, Ending::Denied, None);
            }
        }
    }
}
