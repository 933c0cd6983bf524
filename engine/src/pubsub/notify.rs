//! Keyspace notifications: events, published as messages.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use super::PubSub;
use crate::event::{Class, Event, Observer};

/// The classes that `A` stands for, in the order that Redis shows them. Modules have no events.
const USUAL: [(char, u16); 10] = [
    ('g', Class::Generic as u16),
    ('$', Class::String as u16),
    ('l', Class::List as u16),
    ('s', Class::Set as u16),
    ('h', Class::Hash as u16),
    ('z', Class::SortedSet as u16),
    ('x', Class::Expired as u16),
    ('e', Class::Evicted as u16),
    ('t', Class::Stream as u16),
    ('d', 1 << 13),
];
const KEYSPACE: u16 = 1 << 14;
const KEYEVENT: u16 = 1 << 15;
const OTHERS: [(char, u16); 4] =
    [('n', Class::New as u16), ('K', KEYSPACE), ('E', KEYEVENT), ('m', Class::Miss as u16)];

/// A value of `notify-keyspace-events`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notifications(u16);

impl Notifications {
    /// Reads Redis's letters.
    pub fn parse(letters: &str) -> Option<Self> {
        let bits = |letter| match letter {
            'A' => Some(USUAL.iter().map(|(_, bit)| bit).sum()),
            _ => USUAL.iter().chain(&OTHERS).find(|(known, _)| *known == letter).map(|it| it.1),
        };
        letters.chars().try_fold(0, |mask, letter| Some(mask | bits(letter)?)).map(Self)
    }

    /// The [`Class`] bits whose events are published on some channel.
    pub fn classes(self) -> u16 {
        if self.0 & (KEYSPACE | KEYEVENT) == 0 { 0 } else { self.0 & ((Class::New as u16) * 2 - 1) }
    }
}

impl fmt::Display for Notifications {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = |table: &[(char, u16)]| -> String {
            table.iter().filter(|(_, bit)| self.0 & bit != 0).map(|(letter, _)| letter).collect()
        };
        let usual = letters(&USUAL);
        write!(out, "{}{}", if usual.len() == USUAL.len() { "A" } else { &usual }, letters(&OTHERS))
    }
}

impl PubSub {
    /// Chooses the channels that events go to. The engine's settings choose their classes.
    pub fn set_notifications(&self, notifications: Notifications) {
        self.announces_keyspace.store(notifications.0 & KEYSPACE != 0, Relaxed);
        self.announces_keyevent.store(notifications.0 & KEYEVENT != 0, Relaxed);
    }
}

impl Observer for PubSub {
    fn key_event(&self, Event(_, name): Event, db: usize, key: &[u8]) {
        if self.scopes.read().iter().all(|audiences| audiences.is_empty()) {
            return;
        }
        let mut digits = itoa::Buffer::new();
        let (db, name) = (digits.format(db).as_bytes(), name.as_bytes());
        if self.announces_keyspace.load(Relaxed) {
            self.publish(&[b"__keyspace@", db, b"__:", key].concat(), name);
        }
        if self.announces_keyevent.load(Relaxed) {
            self.publish(&[b"__keyevent@", db, b"__:", name].concat(), key);
        }
    }
}
