//! Finds the files of Redis's append-only log.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::{Cause, Error};
use crate::sys::disk::{Cursor, Disk};

/// Far more than a manifest of thousands of files.
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// The log's files in the order of their history; none if there is no log.
pub(super) fn files(
    disk: &dyn Disk,
    dir: &Path,
    dir_name: &str,
    file_name: &str,
) -> Result<Vec<PathBuf>, Error> {
    let (log_dir, manifest_name) = (dir.join(dir_name), format!("{file_name}.manifest"));
    let names = list(disk, &log_dir)?;
    // Redis 6 and older have one file. A later Redis moves it into the directory.
    let single = list(disk, dir)?.iter().any(|name| name == file_name).then(|| dir.join(file_name));
    if !names.contains(&manifest_name) {
        let is_of_a_log = |name: &String| [".manifest", ".aof"].iter().any(|e| name.ends_with(e));
        return match (single, names.iter().any(is_of_a_log)) {
            (None, true) => Err(Error::new(&log_dir, Cause::NoManifest(manifest_name))),
            (single, _) => Ok(Vec::from_iter(single)),
        };
    }

    let path = log_dir.join(manifest_name);
    let text = read(disk, &path).map_err(|cause| Error::new(&path, cause))?;
    let mut files = Vec::new();
    for line in text.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#')) {
        let kind = line.rsplit_once(" type ").and_then(|(_, rest)| rest.split(' ').next());
        let position = match kind {
            Some("b") => 0,
            Some("i") => files.len(),
            // History: replaced by the base, and waiting to be deleted.
            Some("h") => continue,
            _ => return Err(Error::new(&path, Cause::BadLine(line.into()))),
        };
        let listed = names.iter().find(|name| is_about(line, name)).map(|name| log_dir.join(name));
        let file = listed.or_else(|| single.clone().filter(|_| is_about(line, file_name)));
        files.insert(position, file.ok_or_else(|| Error::new(&path, Cause::Missing(line.into())))?);
    }
    Ok(if files.is_empty() { Vec::from_iter(single) } else { files })
}

/// Redis quotes a name that has spaces or special characters.
fn is_about(line: &str, name: &str) -> bool {
    let escaped = name.as_bytes().escape_ascii().to_string().replace("\\'", "'");
    line.starts_with(&format!("file {name} ")) || line.starts_with(&format!("file \"{escaped}\" "))
}

fn read(disk: &dyn Disk, path: &Path) -> io::Result<String> {
    io::read_to_string(Cursor::new(&*disk.open(path)?, 0).take(MAX_MANIFEST_BYTES))
}

fn list(disk: &dyn Disk, dir: &Path) -> Result<Vec<String>, Error> {
    match disk.list(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        names => names.map_err(|cause| Error::new(dir, cause)),
    }
}
