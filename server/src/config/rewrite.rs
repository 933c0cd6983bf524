//! CONFIG REWRITE.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::{Config, Loader, Spec, file};
use crate::resp::quote;

/// Changes the file at `path` so that it gives `config`. Lines that already agree stay as they are.
pub fn rewrite(path: &Path, config: &Config) -> io::Result<()> {
    let mut on_disk = Loader::default();
    on_disk.file(path).map_err(io::Error::other)?;
    let differs = |spec: &&Spec| (spec.show)(config) != (spec.show)(&on_disk.config);
    let changed: Vec<_> = Spec::all().filter(differs).collect();
    let have_users_changed = config.users != on_disk.config.users;

    let old = fs::read(path)?;
    let is_outdated = |line: &[u8]| {
        let name = file::words(line).unwrap_or_default().into_iter().next().unwrap_or_default();
        let is_changed = |spec: &Spec| changed.iter().any(|other| other.name() == spec.name());
        Spec::find(&name).is_some_and(is_changed)
            || (have_users_changed && name.eq_ignore_ascii_case("user"))
    };
    let mut new: Vec<u8> =
        file::lines(&old).filter(|line| !is_outdated(line)).flatten().copied().collect();
    if new.last().is_some_and(|byte| *byte != b'\n') {
        new.push(b'\n');
    }
    // At the end, they win over included files.
    for spec in &changed {
        let value = (spec.show)(config);
        if adds_up(spec, config) {
            writeln!(new, "{} \"\"", spec.name())?;
        }
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:,*".contains(&byte);
        let bare = value.bytes().all(|byte| plain(byte) || byte == b' ' && (spec.takes_words)());
        let value = if bare && !value.is_empty() { value } else { quote(value.as_bytes()) };
        writeln!(new, "{} {value}", spec.name())?;
    }
    for words in config.users.iter().filter(|_| have_users_changed) {
        let is_bare =
            |word: &str| word.bytes().all(|it| it.is_ascii_graphic() && !b"\"'".contains(&it));
        let show =
            |word: &String| if is_bare(word) { word.clone() } else { quote(word.as_bytes()) };
        writeln!(new, "user {}", Vec::from_iter(words.iter().map(show)).join(" "))?;
    }
    replace(&fs::canonicalize(path)?, &new)
}

/// Whether a line for this option would add to an included file's, instead of replacing it.
fn adds_up(spec: &Spec, config: &Config) -> bool {
    let (value, mut twice) = ((spec.show)(config), config.clone());
    (spec.set)(&mut twice, &value, true).is_ok() && (spec.show)(&twice) != value
}

/// Gives a file new contents, all or nothing. A new file is its owner's alone.
pub(crate) fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let mut temporary = tempfile::NamedTempFile::new_in(directory)?;
    temporary.write_all(text)?;
    if let Ok(old) = fs::metadata(path) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    fs::File::open(directory)?.sync_all()
}
