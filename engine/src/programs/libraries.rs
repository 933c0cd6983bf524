//! The libraries, by name.

use std::collections::BTreeMap;

#[cfg(feature = "lua")]
use super::lua::{Compiled, Directory};
use super::{Scripts, shebang};
use crate::error::{Error, Result};
use crate::shard::Settings;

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
}

impl Scripts {
    /// Adds all of `sources` or none, and returns their names. Any `settings` limit their loading.
    #[cfg_attr(not(feature = "lua"), expect(unused_variables, reason = "nothing is loaded"))]
    pub(crate) fn add_libraries(
        &self,
        sources: &[&[u8]],
        conflict: Conflict,
        settings: Option<&Settings>,
    ) -> Result<Vec<String>> {
        let mut this = self.libraries.lock();
        let mut added = BTreeMap::new();
        for source in sources {
            let (name, code) = shebang::of_library(source)?;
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
                compiled: Compiled::new(code, settings)?,
            };
            added.insert(name, library);
        }
        let stays = |name: &String| conflict != Conflict::Flush && !added.contains_key(name);
        #[cfg(feature = "lua")]
        {
            let staying = this.iter().filter(|library| stays(&library.name));
            this.directory = Directory::new(staying.chain(added.values()), &self.status)?;
        }
        this.by_name.retain(|name, _| stays(name));
        let names = added.keys().cloned().collect();
        this.by_name.append(&mut added);
        Ok(names)
    }

    pub(crate) fn remove_library(&self, name: &[u8]) -> Result<()> {
        let mut this = self.libraries.lock();
        let removed = this.by_name.remove(&*String::from_utf8_lossy(name));
        removed.ok_or_else(|| Error::invalid("Library not found"))?;
        #[cfg(feature = "lua")]
        {
            this.directory = Directory::new(this.iter(), &self.status)?;
        }
        Ok(())
    }
}
