//! Access control: the users, what each may do, and the record of what was refused.

mod check;
mod commands;
pub mod file;
mod log;
mod login;
mod selector;
mod user;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

pub use check::{Denial, Reason};
pub use commands::CATEGORIES;
pub use log::{Context, Log};
pub use login::Login;
use parking_lot::{Mutex, RwLock};
pub use selector::Selector;
pub use user::{Account, BadRule, User, hex};

use crate::config::Config;

/// The user that a connection starts as.
pub const DEFAULT: &str = "default";

/// Users by name.
pub type Users = BTreeMap<String, User>;

/// The users in force, and the log of refusals.
pub struct Acl {
    accounts: RwLock<BTreeMap<String, Arc<Account>>>,
    /// What ACL LOG shows.
    pub log: Mutex<Log>,
}

impl Acl {
    /// The users that the options and the ACL file give.
    pub fn new(config: &Config) -> io::Result<Self> {
        let acl = Self { accounts: RwLock::default(), log: Mutex::default() };
        acl.replace_all(file::configured(config).map_err(io::Error::other)?);
        if acl.is_open() && !config.network.password.is_empty() {
            tracing::warn!("requirepass has no effect: the default user is declared with nopass");
        }
        Ok(acl)
    }

    /// The user of this name.
    pub fn find(&self, name: &[u8]) -> Option<Arc<Account>> {
        self.accounts.read().get(str::from_utf8(name).ok()?).cloned()
    }

    /// The user that a connection starts as.
    pub fn default_user(&self) -> Arc<Account> {
        self.find(DEFAULT.as_bytes()).expect("the default user is never removed")
    }

    /// Every user, in the order of their names.
    pub fn all(&self) -> Vec<Arc<Account>> {
        self.accounts.read().values().cloned().collect()
    }

    /// Whether a connection needs no password.
    pub fn is_open(&self) -> bool {
        self.default_user().is_open()
    }

    /// Changes a user, or a `blank` one if the name is new. Nothing changes if `change` fails.
    /// True if the user existed.
    pub fn edit<E>(
        &self,
        blank: User,
        change: impl FnOnce(&mut User) -> Result<(), E>,
    ) -> Result<bool, E> {
        let mut accounts = self.accounts.write();
        let old = accounts.get(&blank.name).cloned();
        let mut user = old.as_ref().map_or(blank, |old| User::clone(old));
        change(&mut user)?;
        accounts.insert(user.name.clone(), Account::succeeding(old.as_deref(), user));
        Ok(old.is_some())
    }

    /// Makes this the default user's only password. With an empty one it needs none.
    pub fn require_password(&self, password: &str) {
        let Ok(_) = self.edit(User::initial(password), |user| {
            user.require_password(password);
            Ok::<_, std::convert::Infallible>(())
        });
    }

    /// Removes a user other than the default one. False if there is none.
    pub fn remove(&self, name: &str) -> bool {
        let removed = self.accounts.write().remove(name);
        removed.inspect(|account| account.outdate()).is_some()
    }

    /// Puts `users`, which include the default one, in place of all.
    pub fn replace_all(&self, users: Users) {
        let mut accounts = self.accounts.write();
        let old = std::mem::take(&mut *accounts);
        for (name, user) in users {
            let account = Account::succeeding(old.get(&name).map(Arc::as_ref), user);
            accounts.insert(name, account);
        }
        old.values().for_each(|account| account.outdate());
    }
}
