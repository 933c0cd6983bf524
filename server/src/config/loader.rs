//! Builds a [`Config`] from directives, wherever they come from.

use std::collections::BTreeSet;

use super::{Config, Spec, Verdict, judge_foreign};

/// Why the options cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    /// A file and line, or the command line.
    pub place: String,
    /// What is wrong there.
    pub problem: String,
}

/// The options read so far.
#[derive(Default)]
pub struct Loader {
    /// Their values.
    pub config: Config,
    /// The tuning directives that have no meaning here.
    pub ignored: BTreeSet<String>,
    /// The options that the current source has set.
    pub(super) seen: BTreeSet<&'static str>,
}

impl Loader {
    /// Applies one directive. Errors repeat no value that could be a secret.
    pub(super) fn directive(&mut self, name: &str, words: &[String]) -> Result<(), String> {
        let (name, value) = (name.to_ascii_lowercase(), words.join(" "));
        if name == "user" {
            return self.user(words);
        }
        let Some(spec) = Spec::find(&name) else { return self.foreign(name, &value) };
        let refuse = |problem: &str| format!("{name}: {problem} (accepts {})", (spec.accepts)());
        if words.is_empty() {
            return Err(refuse("the value is missing"));
        }
        if words.len() > 1 && !(spec.takes_words)() {
            return Err(refuse("takes one value: quote spaces, and give a comment its own line"));
        }
        let again = !self.seen.insert(spec.name());
        // A secret can be any text, so a value that is refused is none.
        let outcome = (spec.set)(&mut self.config, &value, again);
        outcome.map_err(|problem| refuse(&format!("{problem}, not {value:?}")))
    }

    fn user(&mut self, words: &[String]) -> Result<(), String> {
        // A flag has it all in one word, since rules such as `-@all` look like flags.
        let words = match words {
            [line] => line.split_ascii_whitespace().map(String::from).collect(),
            _ => words.to_vec(),
        };
        crate::acl::file::declare(&words, false)?;
        self.config.users.push(words);
        Ok(())
    }

    fn foreign(&mut self, name: String, value: &str) -> Result<(), String> {
        match judge_foreign(&name, value) {
            Some(Verdict::Holds) => {}
            Some(Verdict::Ignored) => drop(self.ignored.insert(name)),
            Some(Verdict::Refused(reason)) => return Err(format!("{name}: {reason}")),
            None => {
                // In `requirepass=secret`, the value is part of the first word.
                let name = name.split_inclusive(['=', ':']).next().unwrap_or_default();
                return Err(format!("unknown directive '{:.60}'", name.escape_debug().to_string()));
            }
        }
        Ok(())
    }
}
