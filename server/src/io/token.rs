//! Names for a thread's connections.

const SLOT_BITS: u32 = 24;

/// A connection's slot, and the generation that tells it from the slot's earlier users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(u64);

impl Token {
    /// How many low bits of [`Token::bits`] are used.
    pub const BITS: u32 = SLOT_BITS + u32::BITS;

    /// A token for the first user of a slot.
    pub fn first(slot: usize) -> Self {
        assert!(slot < 1 << SLOT_BITS, "maxclients keeps slots in range");
        Self(slot as u64)
    }

    /// A token for the next user of this one's slot.
    pub fn successor(self) -> Self {
        Self::from_bits(self.0 + (1 << SLOT_BITS))
    }

    /// The token as a number, whose high bits are free for a tag.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// The token in the low bits of a number.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits & ((1 << Self::BITS) - 1))
    }

    fn slot(self) -> usize {
        (self.0 & ((1 << SLOT_BITS) - 1)) as usize
    }
}

/// A value for each live token. A token that has been removed finds nothing.
pub struct TokenMap<T> {
    slots: Vec<Option<(Token, T)>>,
}

impl<T> Default for TokenMap<T> {
    fn default() -> Self {
        Self { slots: Vec::new() }
    }
}

impl<T> TokenMap<T> {
    /// A token whose slot has never been used.
    pub fn unused(&self) -> Token {
        Token::first(self.slots.len())
    }

    /// Gives `token` a value.
    pub fn insert(&mut self, token: Token, value: T) {
        if token.slot() >= self.slots.len() {
            self.slots.resize_with(token.slot() + 1, || None);
        }
        self.slots[token.slot()] = Some((token, value));
    }

    /// The value of `token`.
    #[inline]
    pub fn get(&self, token: Token) -> Option<&T> {
        let (holder, value) = self.slots.get(token.slot())?.as_ref()?;
        (*holder == token).then_some(value)
    }

    /// The value of `token`, to change.
    #[inline]
    pub fn get_mut(&mut self, token: Token) -> Option<&mut T> {
        let (holder, value) = self.slots.get_mut(token.slot())?.as_mut()?;
        (*holder == token).then_some(value)
    }

    /// Takes the value of `token`.
    pub fn remove(&mut self, token: Token) -> Option<T> {
        let slot = self.slots.get_mut(token.slot())?;
        slot.take_if(|(holder, _)| *holder == token).map(|(_, value)| value)
    }

    /// The live tokens and their values.
    pub fn iter(&self) -> impl Iterator<Item = (Token, &T)> {
        self.slots.iter().flatten().map(|(token, value)| (*token, value))
    }
}
