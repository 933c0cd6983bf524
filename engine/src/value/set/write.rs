//! Changing a set, and with it its form.

use super::ints::Ints;
use super::{Member, Set, flat, ints};
use crate::value::number::{Text, parse_int};
use crate::value::packed::entry_bytes;
use crate::value::{Limits, MAX_PACKED_BYTES, Value};

impl Value<Set> {
    /// A set of these members, which are distinct.
    pub fn from_distinct(members: &[Member<'_>], limits: &Limits) -> Self {
        let mut set = Self::default();
        let flat_bytes =
            flat::HEADER.len() + members.iter().map(|member| entry_bytes(member)).sum::<usize>();
        let fits_flat = members.len() <= limits.set_max_listpack_entries
            && members.iter().all(|member| member.len() <= limits.set_max_listpack_value)
            && flat_bytes <= MAX_PACKED_BYTES;
        let has_text = members.iter().any(|member| parse_int(member).is_none());
        if has_text && fits_flat {
            let mut bytes = Vec::with_capacity(flat_bytes);
            bytes.extend(flat::HEADER);
            members.iter().for_each(|member| flat::push(&mut bytes, member));
            return Self::Packed(bytes);
        }
        if has_text || members.len() > limits.set_max_intset_entries {
            set.index();
        }
        members.iter().for_each(|member| _ = set.insert(member, limits));
        set
    }

    /// Makes ready for `count` members to be added at once, `first` among them.
    pub fn expect(&mut self, first: &[u8], count: usize, limits: &Limits) {
        let Self::Packed(bytes) = self else { return };
        let is_ints =
            bytes.first().map_or_else(|| parse_int(first).is_some(), |&mark| mark != flat::MARK);
        let fits_ints = is_ints && count <= limits.set_max_intset_entries;
        let fits_flat = (!is_ints || bytes.is_empty()) && count <= limits.set_max_listpack_entries;
        if !fits_ints && fits_flat && bytes.is_empty() {
            bytes.extend(flat::HEADER);
        } else if !fits_ints && !fits_flat {
            self.index();
        }
    }

    /// Adds `member`, and tells whether it is new.
    pub fn insert(&mut self, member: &[u8], limits: &Limits) -> bool {
        let bytes = match self {
            Self::Packed(bytes) => bytes,
            Self::Large(set) => return set.0.insert(member, &[]),
        };
        let fits = if bytes.first() == Some(&flat::MARK) {
            if flat::find(bytes, member).is_some() {
                return false;
            }
            if member.len() > limits.set_max_listpack_value.min(MAX_PACKED_BYTES) {
                self.index();
                return self.insert(member, limits);
            }
            flat::push(bytes, member);
            flat::len(bytes) <= limits.set_max_listpack_entries
        } else if let Some(number) = parse_int(member) {
            if !ints::insert(bytes, number) {
                return false;
            }
            Ints::new(bytes).len() <= limits.set_max_intset_entries
        } else {
            self.spell_out(limits);
            return self.insert(member, limits);
        };
        if !fits || bytes.len() > MAX_PACKED_BYTES {
            self.index();
        }
        true
    }

    /// Removes `member`, and tells whether it was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Self::Packed(bytes) if bytes.first() == Some(&flat::MARK) => {
                flat::remove(bytes, member)
            }
            Self::Packed(bytes) => {
                parse_int(member).is_some_and(|number| ints::remove(bytes, number))
            }
            Self::Large(set) => set.0.remove(member),
        }
    }

    /// Turns a set of integers into one that can take any member.
    fn spell_out(&mut self, limits: &Limits) {
        let Self::Packed(bytes) = self else { return };
        let numbers = bytes.clone();
        bytes.clear();
        bytes.extend(flat::HEADER);
        let mut longest_bytes = 0;
        for text in Ints::new(&numbers).iter().map(Text::int) {
            longest_bytes = longest_bytes.max(text.len());
            flat::push(bytes, &text);
        }
        if longest_bytes > limits.set_max_listpack_value {
            self.index();
        }
    }

    fn index(&mut self) {
        let mut set = Box::<Set>::default();
        self.view().members().for_each(|member| _ = set.0.insert(&member, &[]));
        *self = Self::Large(set);
    }
}
