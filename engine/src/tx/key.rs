//! Keys, typed by what a command does with them.

use std::marker::PhantomData;
use std::ops::Deref;

/// What a command does with a key: the rights that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    /// The reply may reveal the value.
    pub reads: bool,
    /// The value may change.
    pub writes: bool,
}

/// [`Read`], [`Write`] or [`Update`].
pub trait Access: Copy + 'static {
    /// The rights that it stands for.
    const RIGHTS: Rights;
}

/// An access that may change the key.
pub trait Writable: Access {}

/// The key is only read. Looking it up counts as a hit or a miss.
#[derive(Clone, Copy, Debug)]
pub struct Read;

/// The key is changed, and the reply does not reveal its value: `LPUSH`, `DEL`, a destination.
#[derive(Clone, Copy, Debug)]
pub struct Write;

/// The key is changed, and the reply reveals its value: `LPOP`, `INCR`, the source of a move.
#[derive(Clone, Copy, Debug)]
pub struct Update;

impl Access for Read {
    const RIGHTS: Rights = Rights { reads: true, writes: false };
}

impl Access for Write {
    const RIGHTS: Rights = Rights { reads: false, writes: true };
}

impl Access for Update {
    const RIGHTS: Rights = Rights { reads: true, writes: true };
}

impl Writable for Write {}
impl Writable for Update {}

/// A key's name.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a, A>(&'a [u8], PhantomData<A>);

impl<'a, A: Access> Key<'a, A> {
    /// The key of that name.
    #[inline]
    pub fn new(name: &'a [u8]) -> Self {
        Self(name, PhantomData)
    }

    /// Its name.
    #[inline]
    pub fn name(self) -> &'a [u8] {
        self.0
    }
}

impl<A> Deref for Key<'_, A> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

impl<A> AsRef<[u8]> for Key<'_, A> {
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}
