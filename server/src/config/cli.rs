//! The command line.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::options::GROUPS;
use super::{ConfigError, Loader, Spec, foreign};

const FILE: &str = "FILE";

/// The flags: one for each option, and a hidden one for each other directive of Redis.
pub fn command() -> Command {
    let file = Arg::new(FILE)
        .value_parser(value_parser!(PathBuf))
        .help("A configuration file in the format of redis.conf. Flags override it.");
    let options = GROUPS.iter().flat_map(|group| {
        group.specs.iter().map(|spec| {
            let (doc, accepts) = (spec.doc(), (spec.accepts)());
            flag(spec.name(), (spec.takes_words)())
                .aliases(&spec.names[1..])
                .help(format!("{doc}\nAccepts {accepts}. Default: \"{}\".", spec.default))
                .help_heading(group.title)
        })
    });
    Command::new("evenkeel")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .next_line_help(true)
        .subcommand(crate::check::command())
        .subcommand(crate::top::command())
        .args_conflicts_with_subcommands(true)
        .disable_help_subcommand(true)
        .arg(file)
        .args(options)
        .args(foreign::names().map(|name| flag(name, true).hide(true)))
}

fn flag(name: &'static str, takes_words: bool) -> Arg {
    let flag = Arg::new(name).long(name).value_name("VALUE").action(ArgAction::Append);
    if takes_words {
        flag.num_args(1..).allow_negative_numbers(true)
    } else {
        flag.allow_hyphen_values(true)
    }
}

/// Reads the file, if one is named, and then the flags.
pub fn load(matches: &ArgMatches) -> Result<Loader, ConfigError> {
    let mut loader = Loader::default();
    if let Some(path) = matches.get_one::<PathBuf>(FILE) {
        loader.file(path)?;
    }
    for name in Spec::all().map(Spec::name).chain(foreign::names()) {
        for words in matches.get_occurrences::<String>(name).into_iter().flatten() {
            let done = loader.directive(name, &words.cloned().collect::<Vec<_>>());
            done.map_err(|problem| ConfigError { place: "command line".into(), problem })?;
        }
    }
    Ok(loader)
}
