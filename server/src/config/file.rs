//! Configuration files in the format of `redis.conf`.

use std::fs;
use std::path::{Path, PathBuf};

use super::{ConfigError, Loader};
use crate::resp::split_words;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_INCLUDE_DEPTH: usize = 16;

impl Loader {
    /// Applies a file's directives, and those of the files that it includes.
    pub fn file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let unreadable = |error: std::io::Error| ConfigError {
            place: path.display().to_string(),
            problem: error.to_string(),
        };
        self.text(path, &fs::read(path).map_err(unreadable)?, 0)?;
        self.config.file = Some(std::path::absolute(path).map_err(unreadable)?);
        // Flags replace what the file said, even where lines of one file add up.
        self.seen.clear();
        Ok(())
    }

    fn text(&mut self, path: &Path, text: &[u8], depth: usize) -> Result<(), ConfigError> {
        for (index, line) in lines(text).enumerate() {
            let place = || format!("{}, line {}", path.display(), index + 1);
            let here = |problem| ConfigError { place: place(), problem };
            match words(line).map_err(here)?.as_slice() {
                [] => {}
                [name, patterns @ ..] if name.eq_ignore_ascii_case("include") => {
                    if depth == MAX_INCLUDE_DEPTH {
                        return Err(here("include: the files include each other".into()));
                    }
                    for file in included(path, patterns).map_err(here)? {
                        let unreadable = |error| here(format!("{}: {error}", file.display()));
                        self.text(&file, &fs::read(&file).map_err(unreadable)?, depth + 1)?;
                    }
                }
                [name, values @ ..] => self.directive(name, values).map_err(here)?,
            }
        }
        Ok(())
    }
}

/// The lines of a file, each with its ending.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // A lone CR ends a line too, or a comment could swallow the directives after it.
    text.chunk_by(|byte, next| *byte != b'\n' && (*byte != b'\r' || *next == b'\n'))
}

/// The words of a line; none if it is a comment.
pub(super) fn words(line: &[u8]) -> Result<Vec<String>, String> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
    let (mut bytes, mut spans) = (Vec::new(), Vec::new());
    if !line.starts_with(b"#") {
        split_words(line, &mut bytes, &mut spans).map_err(|error| error.to_string())?;
    }
    let words = spans.iter().map(|span| bytes[span.start as usize..span.end as usize].to_vec());
    words.map(|word| String::from_utf8(word).map_err(|_| "the line is not UTF-8".into())).collect()
}

/// The files that an `include` names. A relative path starts from the including file's directory.
fn included(including: &Path, patterns: &[String]) -> Result<Vec<PathBuf>, String> {
    let [pattern] = patterns else { return Err("include: takes one path".into()) };
    let directory = including.parent().unwrap_or(including);
    if !pattern.contains(['*', '?', '[']) {
        return Ok(vec![directory.join(pattern)]);
    }
    let pattern = Path::new(&glob::Pattern::escape(&directory.to_string_lossy())).join(pattern);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(|error| error.to_string())?;
    matches.map(|file| file.map_err(|error| error.to_string())).collect()
}
