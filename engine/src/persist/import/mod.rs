//! Reads the append-only log that Redis or Valkey left in a directory. It changes no file.

mod commands;
mod manifest;
#[cfg(test)]
mod tests;

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use commands::{Commands, Fault};

use crate::rdb;
use crate::sys::disk::{Cursor, Disk};
use crate::value::number::parse_int;

const READ_BUFFER_BYTES: usize = 256 << 10;

/// Why Redis's log cannot be taken over.
#[derive(Debug, thiserror::Error)]
#[error("cannot import Redis's append-only log: {}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

impl Error {
    fn new(path: &Path, cause: impl Into<Cause>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Rdb(#[from] rdb::Error),
    #[error("it has no {0}; set appendfilename as Redis had it, or move the directory away")]
    NoManifest(String),
    #[error("cannot understand the line {0:?}")]
    BadLine(String),
    #[error("the file of the line {0:?} is missing")]
    Missing(String),
    #[error("damaged at byte {0}; redis-check-aof --fix can cut it there")]
    Damaged(u64),
    #[error("{name} at byte {offset} failed: {reason}")]
    Refused { name: String, offset: u64, reason: String },
}

/// Takes a database's number and a command, and runs it or says why it cannot.
pub type Apply<'a> = dyn FnMut(usize, &[Vec<u8>]) -> Result<(), String> + 'a;

/// Redis's log: a base, which may be or start with an RDB file, and then commands.
pub struct Aof<'a> {
    disk: &'a dyn Disk,
    files: Vec<PathBuf>,
    /// Where the commands of the first file start.
    base_bytes: u64,
}

impl<'a> Aof<'a> {
    /// Looks in `dir`, under the names that `appenddirname` and `appendfilename` give.
    pub fn find(
        disk: &'a dyn Disk,
        dir: &Path,
        dir_name: &str,
        file_name: &str,
    ) -> Result<Option<Self>, Error> {
        let files = manifest::files(disk, dir, dir_name, file_name)?;
        Ok((!files.is_empty()).then_some(Self { disk, files, base_bytes: 0 }))
    }

    /// Its files, oldest first.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// If the log starts with RDB data, hands that to `load`, which says how many bytes it was.
    pub fn load_base(
        &mut self,
        load: impl FnOnce(&mut dyn Read) -> rdb::Result<u64>,
    ) -> Result<(), Error> {
        let path = &self.files[0];
        let file = self.disk.open(path).map_err(|cause| Error::new(path, cause))?;
        let mut first = [0];
        file.read_at(&mut first, 0).map_err(|cause| Error::new(path, cause))?;
        if matches!(&first, b"R" | b"V") {
            self.base_bytes = load(&mut Cursor::new(&*file, 0)).map_err(|e| Error::new(path, e))?;
        }
        Ok(())
    }

    /// Hands each command after the base to `apply`, less SELECT, MULTI and EXEC.
    ///
    /// As in Redis, an unfinished command or transaction at the very end is left out.
    pub fn replay(&self, apply: &mut Apply<'_>) -> Result<(), Error> {
        for (number, path) in self.files.iter().enumerate() {
            let start = if number == 0 { self.base_bytes } else { 0 };
            match self.replay_file(path, start, apply).map_err(|cause| Error::new(path, cause))? {
                None => {}
                Some(offset) if number + 1 == self.files.len() => {
                    tracing::warn!("left out the unfinished end of {path:?}, from byte {offset}");
                }
                Some(offset) => return Err(Error::new(path, Cause::Damaged(offset))),
            }
        }
        Ok(())
    }

    /// Gives the offset of an unfinished end, if the file has one.
    fn replay_file(
        &self,
        path: &Path,
        start: u64,
        apply: &mut Apply<'_>,
    ) -> Result<Option<u64>, Cause> {
        let file = self.disk.open(path)?;
        let source = BufReader::with_capacity(READ_BUFFER_BYTES, Cursor::new(&*file, start));
        let mut commands = Commands::new(source, start);
        let (mut db, mut transaction_start, mut pending) = (0, None, Vec::new());
        loop {
            let offset = commands.offset;
            let command = match commands.next() {
                Ok(Some(command)) => command,
                Ok(None) => return Ok(transaction_start),
                Err(Fault::Torn) => return Ok(transaction_start.or(Some(offset))),
                Err(Fault::Damaged) => return Err(Cause::Damaged(offset)),
                Err(Fault::Io(error)) => return Err(error.into()),
            };
            let is = |name: &str| command[0].eq_ignore_ascii_case(name.as_bytes());
            if is("SELECT") {
                let number = command.get(1).and_then(|text| parse_int(text)?.try_into().ok());
                db = number.ok_or(Cause::Damaged(offset))?;
            } else if is("MULTI") {
                transaction_start.get_or_insert(offset);
            } else if is("EXEC") {
                transaction_start = None;
            } else {
                pending.push((offset, db, command));
            }
            if transaction_start.is_none() {
                for (offset, db, command) in pending.drain(..) {
                    apply(db, &command).map_err(|reason| {
                        let name = command[0].escape_ascii().take(64).map(char::from).collect();
                        Cause::Refused { name, offset, reason }
                    })?;
                }
            }
        }
    }
}
