//! Users in the configuration and in an ACL file. No error here repeats a password.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, path};

use super::{Acl, BadRule, DEFAULT, User, Users};
use crate::config::{self, Config};

/// The user that a `user` line declares, given the words after `user`.
pub fn declare(words: &[impl AsRef<[u8]>], all_channels: bool) -> Result<User, String> {
    let (name, rules) = words.split_first().ok_or("user: the name is missing")?;
    let mut user = User::blank(name.as_ref(), all_channels)?;
    let problem = match user.apply(rules.iter().map(AsRef::as_ref), all_channels) {
        Ok(()) => return Ok(user),
        Err(BadRule::Invalid(rule, problem)) if rule.starts_with(['+', '-', '~', '%', '&']) => {
            format!("rule '{rule}': {problem}")
        }
        Err(BadRule::Invalid(_, problem)) => format!("a rule is wrong: {problem}"),
        Err(BadRule::Unmatched(_)) => "a selector has no closing parenthesis".into(),
    };
    Err(format!("user {}: {problem}", user.name))
}

/// The users that the options give, and the default one. This reads the ACL file.
pub fn configured(config: &Config) -> Result<Users, String> {
    let all_channels = config.access.all_channels;
    let mut users = match &config.access.file {
        Some(_) if !config.users.is_empty() => {
            return Err("users are declared in both aclfile and user lines: keep one".into());
        }
        Some(path) => read(path, all_channels)?,
        None => {
            let named = |words: &Vec<String>| {
                declare(words, all_channels).map(|user| (user.name.clone(), user))
            };
            config.users.iter().map(named).collect::<Result<_, _>>()?
        }
    };
    users.entry(DEFAULT.into()).or_insert_with(|| User::initial(&config.network.password));
    Ok(users)
}

fn read(path: &Path, all_channels: bool) -> Result<Users, String> {
    let text = fs::read(path).map_err(|error| format!("aclfile {}: {error}", path.display()))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let mut users = Users::new();
    for (index, line) in config::lines(text).enumerate() {
        let here = |problem| format!("{}, line {}: {problem}", path.display(), index + 1);
        let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match Vec::from_iter(words).as_slice() {
            [] | [[b'#', ..], ..] => {}
            [first, words @ ..] if first.eq_ignore_ascii_case(b"user") => {
                let user = declare(words, all_channels).map_err(here)?;
                if let Some(earlier) = users.insert(user.name.clone(), user) {
                    return Err(here(format!("user {} is declared twice", earlier.name)));
                }
            }
            _ => return Err(here("a line must start with the word user".into())),
        }
    }
    Ok(users)
}

/// Replaces an ACL file with the users in force, all or nothing.
pub fn save(acl: &Acl, path: &Path) -> io::Result<()> {
    let mut text = Vec::new();
    acl.all().iter().try_for_each(|user| writeln!(text, "{}", user.describe()))?;
    config::replace(&fs::canonicalize(path).or_else(|_| path::absolute(path))?, &text)
}

/// The words of the `user` lines that give the users in force, beside the rest of `config`.
pub fn declarations(acl: &Acl, config: &Config) -> Vec<Vec<String>> {
    let (mut users, implied) = (acl.all(), User::initial(&config.network.password));
    // An earlier line, perhaps in an included file, must still be overridden.
    let declares_default = config.users.iter().any(|words| words[0] == DEFAULT);
    users.retain(|user| config.access.file.is_none() && (declares_default || ***user != implied));
    let words = |line: String| line.split(' ').skip(1).map(String::from).collect();
    users.iter().map(|user| words(user.describe())).collect()
}
