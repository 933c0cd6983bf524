//! Finding a command by its name.

use super::Command;
use crate::args::{Args, Request};
use crate::error::{Error, Result};
use crate::reply::Reply;

const SLOT_BITS: u32 = 10;
/// The most bytes of a client's words that an error quotes.
const QUOTED_BYTES: usize = 128;

/// The commands whose names start with one word.
struct Named<H: 'static> {
    word: &'static [u8],
    /// Its first eight bytes in small letters, and the bits in which capitals differ.
    small: u64,
    case_bits: u64,
    alone: Option<&'static Command<H>>,
    subcommands: Vec<&'static Command<H>>,
}

/// Commands by name, in any letter case.
pub struct Table<H: 'static> {
    slots: Box<[Option<Box<Named<H>>>; 1 << SLOT_BITS]>,
    commands: Vec<&'static Command<H>>,
}

impl<H> Table<H> {
    /// A table of these families' commands.
    pub fn new(families: &[&'static [Command<H>]]) -> Self {
        let commands: Vec<_> = families.iter().copied().flatten().collect();
        let mut table = Self { slots: Box::new([const { None }; _]), commands: commands.clone() };
        for command in commands {
            command.draw_number();
            let word = command.name.split('|').next().unwrap_or_default().as_bytes();
            let named = table.slots[table.slot_of_word(word)].get_or_insert_with(|| {
                let eight = |map: fn(&u8) -> u8| {
                    word.iter()
                        .take(8)
                        .rev()
                        .fold(0, |eight, byte| eight << 8 | u64::from(map(byte)))
                };
                let (small, capital) =
                    (eight(u8::to_ascii_lowercase), eight(u8::to_ascii_uppercase));
                Box::new(Named {
                    word,
                    small,
                    case_bits: small ^ capital,
                    alone: None,
                    subcommands: Vec::new(),
                })
            });
            if command.name_words == 1 {
                assert!(
                    named.alone.replace(command).is_none(),
                    "{} is declared twice",
                    command.name
                );
            } else {
                named.subcommands.push(command);
            }
        }
        table
    }

    /// Every command and subcommand, in the order of declaration.
    pub fn commands(&self) -> &[&'static Command<H>] {
        &self.commands
    }

    /// The command that `args` call, or the error for a wrong subcommand or arity.
    /// None if the first word is not in this table.
    #[inline(always)]
    pub fn lookup(&self, args: Args<'_>) -> Option<Result<&'static Command<H>>> {
        let named = self.slots[self.slot_of(args)?].as_ref()?;
        Some(match named.alone {
            Some(alone) if named.subcommands.is_empty() && alone.takes(args.len()) => Ok(alone),
            _ => named.choose(args),
        })
    }

    /// Writes the reply to `WORD HELP`: each subcommand with its parameters and what it does.
    pub fn help(&self, word: &str, out: &mut Reply) {
        let named = self.slots[self.slot_of_word(word.as_bytes())].as_ref();
        let subcommands = named.map_or(&[][..], |named| &named.subcommands);
        out.array(1 + subcommands.len() * 2);
        out.status(&format!("{word} <subcommand> [<argument> ...]. The subcommands:"));
        for command in subcommands {
            let params: String =
                command.params.iter().map(|(name, _)| format!(" <{name}>")).collect();
            out.status(&format!("{}{params}", &command.name[word.len() + 1..]));
            out.status(&format!("    {}", command.doc));
        }
    }

    fn slot_of_word(&self, word: &[u8]) -> usize {
        self.slot_of(Request::from_iter([word]).args()).unwrap_or_default()
    }

    /// The slot that holds the first argument, or the free one that would.
    #[inline(always)]
    fn slot_of(&self, args: Args<'_>) -> Option<usize> {
        let (eight, length) = args.first_word()?;
        let caseless = eight | 0x2020_2020_2020_2020;
        let mut slot = (caseless.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        while let Some(named) = &self.slots[slot]
            && !(eight | named.case_bits == named.small
                && length == named.word.len()
                && (length <= 8 || named.word.eq_ignore_ascii_case(&args[0])))
        {
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        Some(slot)
    }
}

impl<H> Named<H> {
    #[inline(never)]
    fn choose(&self, args: Args<'_>) -> Result<&'static Command<H>> {
        let command = match self.alone {
            Some(alone) if self.subcommands.is_empty() || args.len() == 1 => alone,
            _ => self.subcommand(args)?,
        };
        if command.takes(args.len()) { Ok(command) } else { Err(Error::arity(command.name)) }
    }

    fn subcommand(&self, args: Args<'_>) -> Result<&'static Command<H>> {
        let word = String::from_utf8_lossy(self.word);
        let wanted = args.get(1).ok_or_else(|| Error::arity(&word))?;
        let is_wanted = |command: &&Command<H>| {
            command.name.as_bytes()[word.len() + 1..].eq_ignore_ascii_case(wanted)
        };
        self.subcommands.iter().copied().find(is_wanted).ok_or_else(|| {
            Error::invalid(format!(
                "unknown subcommand '{}'. Try {word} HELP.",
                quote(wanted, QUOTED_BYTES)
            ))
        })
    }
}

fn quote(word: &[u8], most_bytes: usize) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&word[..word.len().min(most_bytes)])
}

impl Error {
    /// No table has the command that `args` call.
    #[cold]
    pub fn unknown_command(mut args: Args<'_>) -> Self {
        let name = quote(args.pop().unwrap_or_default(), QUOTED_BYTES);
        let mut quoted = String::new();
        for argument in args.iter() {
            let Some(room @ 1..) = QUOTED_BYTES.checked_sub(quoted.len()) else { break };
            quoted += &format!("'{}' ", quote(argument, room));
        }
        let introduction = if args.is_empty() { "" } else { ", with args beginning with: " };
        Self::invalid(format!("unknown command '{name}'{introduction}{quoted}"))
    }
}
