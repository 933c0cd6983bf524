//! A connection's user, and the checks on each of its commands.

use std::sync::Arc;

use evenkeel_engine::args::Args;
use evenkeel_engine::value::number::parse_int;
use evenkeel_engine::{Error, Result};

use super::{Account, Acl, Context, Denial, Reason, Selector, User};
use crate::client::Client;
use crate::server::{Server, Stat};

/// Who a connection is.
pub struct Login {
    account: Arc<Account>,
    /// The database that the open transaction will be in after its queued commands.
    queued_db: Option<usize>,
}

impl Login {
    /// A connection that has just become this user.
    pub fn new(account: Arc<Account>) -> Self {
        Self { account, queued_db: None }
    }

    /// Whether its commands must be checked.
    #[inline]
    pub fn is_checked(&self) -> bool {
        !self.account.skips_checks()
    }

    /// Its user, as of its last check.
    pub fn user(&self) -> &User {
        &self.account
    }
}

impl Client {
    /// Makes it this user.
    pub fn log_in(&mut self, account: Arc<Account>) {
        self.record.labels.lock().user.clone_from(&account.name);
        self.login = Login::new(account);
    }

    /// Catches up with changes to its user. If that was removed, it loses all rights and leaves.
    pub fn refresh_user(&mut self, acl: &Acl) {
        let account = &mut self.login.account;
        if account.is_outdated() {
            let successor = acl.find(account.name.as_bytes());
            let successor = successor.filter(|it| it.identity == account.identity);
            self.is_leaving |= successor.is_none();
            let nobody = || User::new(&account.name, Selector::blank(false));
            *account = successor.unwrap_or_else(|| Account::succeeding(None, nobody()));
        }
    }

    /// Checks a command that has just arrived, to be run or queued.
    #[inline(never)]
    pub fn authorize_request(
        &mut self,
        server: &Server,
        name: &str,
        args: Args<'_>,
        is_queued: bool,
    ) -> Result<()> {
        if !is_queued {
            self.login.queued_db.take_if(|_| !self.transaction.is_open());
            return self.authorize(server, name, args, Context::TopLevel);
        }
        self.check(server, name, args, self.login.queued_db.unwrap_or(self.db), Context::TopLevel)?;
        if name == "SELECT" {
            let db = parse_int(&args[1]).and_then(|db| usize::try_from(db).ok());
            self.login.queued_db = db.or(self.login.queued_db);
        }
        Ok(())
    }

    /// Checks a command that is about to run, and logs a refusal.
    #[inline]
    pub fn authorize(
        &mut self,
        server: &Server,
        name: &str,
        args: Args<'_>,
        context: Context,
    ) -> Result<()> {
        if self.login.is_checked() {
            self.check(server, name, args, self.db, context)?;
            self.login.account.check_patterns(name, args, self.db)?;
        }
        Ok(())
    }

    fn check(
        &mut self,
        server: &Server,
        name: &str,
        args: Args<'_>,
        db: usize,
        context: Context,
    ) -> Result<()> {
        self.refresh_user(&server.acl);
        let user = &self.login.account;
        user.check(name, args, db).map_err(|denial| {
            let context_in_log = self.context_in_log(context);
            self.report(server, denial.reason, context_in_log, &denial.object(), &user.name);
            refusal(&denial, &user.name, context)
        })
    }

    /// Logs in with a password, or logs the failure of `command`.
    pub fn authenticate(
        &mut self,
        server: &Server,
        command: &str,
        name: &[u8],
        password: &[u8],
    ) -> Result<()> {
        let Some(account) = server.acl.find(name).filter(|it| it.accepts(password)) else {
            let (context, name) = (self.context_in_log(Context::TopLevel), super::log::clip(name));
            let name = String::from_utf8_lossy(name);
            self.report(server, Reason::Password, context, command.as_bytes(), &name);
            return Err(Error::coded(
                "WRONGPASS invalid username-password pair or user is disabled.",
            ));
        };
        self.log_in(account);
        self.authenticated = true;
        Ok(())
    }

    fn context_in_log(&self, context: Context) -> Context {
        if self.transaction.is_open() { Context::Multi } else { context }
    }

    #[cold]
    fn report(&self, server: &Server, reason: Reason, context: Context, object: &[u8], user: &str) {
        let stat = match reason {
            Reason::Database => Stat::DeniedDatabases,
            Reason::Command => Stat::DeniedCommands,
            Reason::Key => Stat::DeniedKeys,
            Reason::Channel => Stat::DeniedChannels,
            Reason::Password => Stat::FailedAuthentications,
        };
        server.shared_counters().add(stat, 1);
        let mut client = String::new();
        self.describe(&mut self.record.activity.lock());
        self.record.describe(&mut client);
        let max_entries = server.config().access.max_log_entries;
        server.acl.log.lock().add((reason, context, object, user), client.trim_end(), max_entries);
    }
}

fn refusal(denial: &Denial<'_>, user: &str, context: Context) -> Error {
    let lacking = match denial.reason {
        Reason::Database => "access the database",
        Reason::Key => "touch the specified keys",
        Reason::Channel => "access one of the channels used as arguments",
        Reason::Command | Reason::Password => "execute the command or subcommand",
    };
    Error::coded(match context {
        Context::TopLevel => format!("NOPERM {}", denial.summary(user)),
        Context::Script => format!("ERR ACL failure in script: {}", denial.summary(user)),
        Context::Multi => format!(
            "NOPERM ACLs rules changed between the moment the transaction was accumulated and the \
             EXEC call. This command is no longer allowed for the following reason: no permission \
             to {lacking}"
        ),
    })
}
