//! The libraries, by name.

use std::collections::BTreeMap;

#[cfg(feature = "lua")]
use super::lua::{Compiled, Directory};
use super::shebang;
use crate::error::{Error, Result};
use crate::tx::Tx;

pub struct Library {
    #[cfg(feature = "lua")]
    pub name: String,
    pub source: Vec<u8>,
    #[cfg(feature = "lua")]
    pub compiled: Compiled,
}

/// What becomes of the libraries that are there when others arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflict {
    /// A name that is taken is an error.
    Refuse,
    /// Those of the same names go.
    Replace,
    /// They all go.
    Flush,
}

#[derive(Default)]
pub struct Libraries {
    pub(super) by_name: BTreeMap<String, Library>,
    #[cfg(feature = "lua")]
    pub(super) directory: Directory,
}

impl Libraries {
    pub fn iter(&self) -> impl Iterator<Item = &Library> {
        self.by_name.values()
    }

    /// Adds all of `sources` or none, and returns their names.
    pub fn add(tx: &Tx<'_>, sources: &[&[u8]], conflict: Conflict) -> Result<Vec<String>> {
        let mut this = tx.common().scripts.libraries.lock();
        let mut added = BTreeMap::new();
        for source in sources {
            let (name, _code) = shebang::of_library(source)?;
            if added.contains_key(&name)
                || (conflict == Conflict::Refuse && this.by_name.contains_key(&name))
            {
                return Err(Error::invalid(format!("Library '{name}' already exists")));
            }
            let library = Library {
                #[cfg(feature = "lua")]
                name: name.clone(),
                source: source.to_vec(),
                #[cfg(feature = "lua")]
                compiled: Compiled::new(_code, tx)?,
            };
            added.insert(name, library);
        }
        let stays = |name: &String| conflict != Conflict::Flush && !added.contains_key(name);
        #[cfg(feature = "lua")]
        {
            let staying = this.iter().filter(|library| stays(&library.name));
            this.directory = Directory::new(staying.chain(added.values()), tx)?;
        }
        this.by_name.retain(|name, _| stays(name));
        let names = added.keys().cloned().collect();
        this.by_name.append(&mut added);
        Ok(names)
    }

    pub fn remove(tx: &Tx<'_>, name: &[u8]) -> Result<()> {
        let mut this = tx.common().scripts.libraries.lock();
        let removed = this.by_name.remove(&*String::from_utf8_lossy(name));
        removed.ok_or_else(|| Error::invalid("Library not found"))?;
        #[cfg(feature = "lua")]
        {
            this.directory = Directory::new(this.iter(), tx)?;
        }
        Ok(())
    }
}
