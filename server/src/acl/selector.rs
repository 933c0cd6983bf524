//! One set of rights: commands, keys, channels and databases.

use std::collections::BTreeSet;

use evenkeel_engine::tx::Rights;
use evenkeel_engine::value::glob;
use evenkeel_engine::value::number::parse_int;

use super::commands::Commands;

pub(super) const SYNTAX: &str = "Syntax error";
const AFTER_ALL_KEYS: &str = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not \
    valid and does not have any effect. Try 'resetkeys' to start with an empty list of patterns";
const AFTER_ALL_CHANNELS: &str = "Adding a pattern after the * pattern (or the 'allchannels' flag) \
    is not valid and does not have any effect. Try 'resetchannels' to start with an empty list of \
    channels";

#[derive(Clone, PartialEq, Eq)]
struct KeyPattern {
    pattern: String,
    reads: bool,
    writes: bool,
}

impl KeyPattern {
    fn grants(&self, needed: Rights) -> bool {
        (self.reads || !needed.reads) && (self.writes || !needed.writes)
    }
}

/// A command runs if one selector allows all that it does. In each list, `None` means all.
#[derive(Clone, PartialEq, Eq)]
pub struct Selector {
    pub(super) commands: Commands,
    keys: Option<Vec<KeyPattern>>,
    channels: Option<Vec<String>>,
    databases: Option<BTreeSet<i64>>,
}

impl Selector {
    /// One that allows no command and no key.
    pub(super) fn blank(all_channels: bool) -> Self {
        let (keys, channels) = (Some(Vec::new()), (!all_channels).then(Vec::new));
        Self { commands: Commands::all(false), keys, channels, databases: None }
    }

    pub(super) fn unrestricted() -> Self {
        Self { commands: Commands::all(true), keys: None, channels: None, databases: None }
    }

    pub(super) fn is_unrestricted(&self) -> bool {
        let has_lists = self.keys.is_some() || self.channels.is_some() || self.databases.is_some();
        !has_lists && self.commands.is_all()
    }

    pub(super) fn apply(&mut self, rule: &str) -> Result<(), &'static str> {
        // A description is split at spaces when it is read back.
        if rule.contains(|it: char| it.is_ascii_whitespace() || it == '\0') {
            return Err(SYNTAX);
        }
        let lowered = rule.to_ascii_lowercase();
        match lowered.as_str() {
            "allkeys" | "~*" => self.keys = None,
            "resetkeys" => self.keys = Some(Vec::new()),
            "allchannels" | "&*" => self.channels = None,
            "resetchannels" => self.channels = Some(Vec::new()),
            "alldbs" => self.databases = None,
            "resetdbs" => self.databases = Some(BTreeSet::new()),
            "allcommands" => self.commands = Commands::all(true),
            "nocommands" => self.commands = Commands::all(false),
            _ if let Some(list) = lowered.strip_prefix("db=") => {
                self.databases = Some(list.split(',').map(database).collect::<Result<_, _>>()?);
            }
            _ => match rule.split_at_checked(1).ok_or(SYNTAX)? {
                ("~", pattern) => self.add_keys("RW", pattern)?,
                ("%", rest) => {
                    let (letters, pattern) = rest.split_once('~').unwrap_or((rest, ""));
                    self.add_keys(&letters.to_ascii_uppercase(), pattern)?;
                }
                ("&", pattern) => {
                    let channels = self.channels.as_mut().ok_or(AFTER_ALL_CHANNELS)?;
                    if channels.iter().all(|known| known != pattern) {
                        channels.push(pattern.into());
                    }
                }
                (sign @ ("+" | "-"), subject) => self.commands.apply(sign == "+", subject)?,
                _ => return Err(SYNTAX),
            },
        }
        Ok(())
    }

    fn add_keys(&mut self, letters: &str, pattern: &str) -> Result<(), &'static str> {
        let keys = self.keys.as_mut().ok_or(AFTER_ALL_KEYS)?;
        if !matches!(letters, "R" | "W" | "RW" | "WR") {
            return Err(SYNTAX);
        }
        let (reads, writes) = (letters.contains('R'), letters.contains('W'));
        match keys.iter_mut().find(|known| known.pattern == pattern) {
            Some(known) => {
                (known.reads, known.writes) = (known.reads | reads, known.writes | writes)
            }
            None => keys.push(KeyPattern { pattern: pattern.into(), reads, writes }),
        }
        // Its description would be `~*`, after which no other pattern can be read back.
        if keys.iter().any(|it| it.pattern == "*" && it.reads && it.writes) {
            self.keys = None;
        }
        Ok(())
    }

    pub(super) fn allows_key(&self, key: &[u8], needed: Rights) -> bool {
        let covers =
            |it: &KeyPattern| it.grants(needed) && glob::matches(it.pattern.as_bytes(), key);
        self.keys.as_ref().is_none_or(|keys| keys.iter().any(covers))
    }

    pub(super) fn allows_all_keys(&self, needed: Rights) -> bool {
        let covers = |it: &KeyPattern| it.grants(needed) && it.pattern == "*";
        self.keys.as_ref().is_none_or(|keys| keys.iter().any(covers))
    }

    /// A subscriber's pattern must be one of the selector's, letter for letter.
    pub(super) fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        let covers = |known: &String| match is_pattern {
            true => known.as_bytes() == name,
            false => glob::matches(known.as_bytes(), name),
        };
        self.channels.as_ref().is_none_or(|channels| channels.iter().any(covers))
    }

    pub(super) fn databases(&self) -> Option<&BTreeSet<i64>> {
        self.databases.as_ref()
    }

    /// The fields of ACL GETUSER. As Redis has no `databases`, that is there only if it limits.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let mut fields = vec![
            ("commands", self.commands.describe()),
            ("keys", self.describe_keys()),
            ("channels", self.describe_channels()),
        ];
        fields.extend(self.describe_databases().map(|text| ("databases", text)));
        fields
    }

    /// Rules that make it out of a blank one.
    pub(super) fn describe(&self) -> String {
        let reset = if self.channels.is_some() { "resetchannels" } else { "" };
        let databases = self.describe_databases();
        let databases =
            databases.map(|text| if text.is_empty() { "resetdbs".into() } else { text });
        let mut parts = vec![self.describe_keys(), reset.into(), self.describe_channels()];
        parts.extend(databases.into_iter().chain([self.commands.describe()]));
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
    }

    fn describe_keys(&self) -> String {
        let rule = |it: &KeyPattern| match (it.reads, it.writes) {
            (true, true) => format!("~{}", it.pattern),
            (true, false) => format!("%R~{}", it.pattern),
            _ => format!("%W~{}", it.pattern),
        };
        self.keys.as_ref().map_or("~*".into(), |keys| join(keys.iter().map(rule), " "))
    }

    fn describe_channels(&self) -> String {
        let rules = |all: &Vec<String>| join(all.iter().map(|pattern| format!("&{pattern}")), " ");
        self.channels.as_ref().map_or("&*".into(), rules)
    }

    fn describe_databases(&self) -> Option<String> {
        let list = join(self.databases.as_ref()?.iter().map(i64::to_string), ",");
        Some(if list.is_empty() { list } else { format!("db={list}") })
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}

fn database(number: &str) -> Result<i64, &'static str> {
    match parse_int(number.as_bytes()).ok_or(SYNTAX)? {
        number @ 0..=0x7fff_ffff => Ok(number),
        _ => Err("The provided database ID is out of range"),
    }
}
