//! A user: its passwords and its selectors, and the rules that change them.

use std::hint::black_box;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ring::digest::{SHA256, digest};

use super::selector::SYNTAX;
use super::{DEFAULT, Selector};
use crate::commands::shown;

const BAD_HASH: &str = "The password hash must be exactly 64 characters and contain only \
    lowercase hexadecimal characters";

/// A rule that cannot be applied.
#[derive(Debug, thiserror::Error)]
pub enum BadRule {
    /// The rule, and what is wrong with it.
    #[error("Error in ACL SETUSER modifier '{0}': {1}")]
    Invalid(String, &'static str),
    /// The start of a selector that has no end.
    #[error("Unmatched parenthesis in acl selector starting at '{0}'.")]
    Unmatched(String),
}

/// See the module's description.
#[derive(Clone, PartialEq, Eq)]
pub struct User {
    /// Its name.
    pub name: String,
    /// The SHA-256 of each password, in hexadecimal.
    pub hashes: Vec<String>,
    /// Its own rights, and then each `(...)`.
    pub selectors: Vec<Selector>,
    is_on: bool,
    needs_no_password: bool,
    /// Only shown: payloads are checked for every user.
    skips_sanitizing: bool,
}

/// Bytes as lowercase hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hash(password: &[u8]) -> String {
    hex(digest(&SHA256, password).as_ref())
}

impl User {
    /// One that is off and may do nothing.
    pub fn blank(name: &[u8], all_channels: bool) -> Result<Self, &'static str> {
        if name.iter().any(|byte| byte.is_ascii_whitespace() || *byte == 0) {
            return Err("Usernames can't contain spaces or null characters");
        }
        match str::from_utf8(name) {
            Ok(name) if !name.is_empty() && !name.contains(char::is_control) => {
                Ok(Self::new(name, Selector::blank(all_channels)))
            }
            _ => Err("Usernames must be printable UTF-8"),
        }
    }

    /// The default user, where nothing declares it.
    pub fn initial(password: &str) -> Self {
        let mut user = Self { is_on: true, ..Self::new(DEFAULT, Selector::unrestricted()) };
        user.require_password(password);
        user
    }

    pub(super) fn new(name: &str, selector: Selector) -> Self {
        Self {
            name: name.into(),
            hashes: Vec::new(),
            selectors: vec![selector],
            is_on: false,
            needs_no_password: false,
            skips_sanitizing: false,
        }
    }

    pub(super) fn require_password(&mut self, password: &str) {
        self.needs_no_password = password.is_empty();
        self.hashes = Vec::from_iter((!password.is_empty()).then(|| hash(password.as_bytes())));
    }

    /// Applies rules in order. The words of a selector may be separate rules.
    pub fn apply<'a>(
        &mut self,
        mut rules: impl Iterator<Item = &'a [u8]>,
        all_channels: bool,
    ) -> Result<(), BadRule> {
        while let Some(first) = rules.next() {
            let mut rule = first.to_vec();
            while rule.starts_with(b"(") && !rule.ends_with(b")") {
                rule.push(b' ');
                rule.extend(rules.next().ok_or_else(|| BadRule::Unmatched(shown(first)))?);
            }
            let outcome = self.apply_one(&rule, all_channels);
            outcome.map_err(|problem| BadRule::Invalid(shown(&rule), problem))?;
        }
        Ok(())
    }

    fn apply_one(&mut self, rule: &[u8], all_channels: bool) -> Result<(), &'static str> {
        let text = |bytes| str::from_utf8(bytes).map_err(|_| SYNTAX);
        match (&rule.to_ascii_lowercase()[..], rule) {
            (b"", _) => {}
            (word @ (b"on" | b"off"), _) => self.is_on = word == b"on",
            (word @ (b"nopass" | b"resetpass"), _) => {
                (self.needs_no_password, self.hashes) = (word == b"nopass", Vec::new());
            }
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"clearselectors", _) => self.selectors.truncate(1),
            (b"reset", _) => *self = Self::new(&self.name, Selector::blank(all_channels)),
            (_, [b'>', password @ ..]) => self.add_hash(hash(password)),
            (_, [b'#', digits @ ..]) => self.add_hash(given_hash(digits)?),
            (_, [b'<', password @ ..]) => self.remove_hash(&hash(password))?,
            (_, [b'!', digits @ ..]) => self.remove_hash(&given_hash(digits)?)?,
            (_, [b'(', inner @ .., b')']) => {
                let mut selector = Selector::blank(all_channels);
                for rule in text(inner)?.split_ascii_whitespace() {
                    // When read back, it would end the selector early.
                    if rule.ends_with(')') {
                        return Err(SYNTAX);
                    }
                    selector.apply(rule)?;
                }
                self.selectors.push(selector);
            }
            _ => self.selectors[0].apply(text(rule)?)?,
        }
        Ok(())
    }

    fn add_hash(&mut self, hash: String) {
        self.needs_no_password = false;
        if !self.hashes.contains(&hash) {
            self.hashes.push(hash);
        }
    }

    fn remove_hash(&mut self, hash: &str) -> Result<(), &'static str> {
        let place = self.hashes.iter().position(|known| known == hash);
        let absent = "The password you are trying to remove from the user does not exist";
        self.hashes.remove(place.ok_or(absent)?);
        Ok(())
    }

    /// Whether any password will do, were it on.
    pub fn needs_no_password(&self) -> bool {
        self.needs_no_password
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_on && self.needs_no_password
    }

    /// Whether a client may log in with `password`. The time taken does not tell how near it is.
    pub fn accepts(&self, password: &[u8]) -> bool {
        let guess = hash(password);
        let is_same = |known: &String| {
            known.bytes().zip(guess.bytes()).fold(0, |all, (a, b)| black_box(all | (a ^ b))) == 0
        };
        self.is_on && (self.needs_no_password || self.hashes.iter().any(is_same))
    }

    /// The flags of ACL GETUSER.
    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.is_on { "on" } else { "off" }];
        flags.extend(self.needs_no_password.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    /// Its line in ACL LIST and in an ACL file.
    pub fn describe(&self) -> String {
        let mut parts = vec![format!("user {}", self.name), self.flags().join(" ")];
        parts.extend(self.hashes.iter().map(|hash| format!("#{hash}")));
        parts.push(self.selectors[0].describe());
        parts.extend(self.selectors[1..].iter().map(|it| format!("({})", it.describe())));
        parts.join(" ")
    }
}

fn given_hash(digits: &[u8]) -> Result<String, &'static str> {
    let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let is_hash = digits.len() == 64 && digits.iter().all(is_digit);
    is_hash.then(|| String::from_utf8_lossy(digits).into()).ok_or(BAD_HASH)
}

/// A user as connections hold it. It never changes: a new one succeeds it, and marks it outdated.
pub struct Account {
    user: User,
    /// The same in its successors, but not in a later user of the same name.
    pub(super) identity: u64,
    /// It is current, and may do everything.
    skips_checks: AtomicBool,
    is_outdated: AtomicBool,
}

impl Account {
    pub(super) fn succeeding(old: Option<&Self>, user: User) -> Arc<Self> {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        old.into_iter().for_each(Self::outdate);
        Arc::new(Self {
            identity: old.map_or_else(|| IDENTITIES.fetch_add(1, Relaxed), |old| old.identity),
            skips_checks: user.selectors.iter().any(Selector::is_unrestricted).into(),
            is_outdated: false.into(),
            user,
        })
    }

    pub(super) fn outdate(&self) {
        self.is_outdated.store(true, Relaxed);
        self.skips_checks.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn skips_checks(&self) -> bool {
        self.skips_checks.load(Relaxed)
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.is_outdated.load(Relaxed)
    }
}

impl Deref for Account {
    type Target = User;

    fn deref(&self) -> &User {
        &self.user
    }
}
