//! The simulated directory tree: what callers see, and what a power cut would leave.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rand::Rng;
use rand::rngs::SmallRng;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Node {
    Dir,
    File(usize),
}

/// A creation, a removal, or both at once: a rename.
#[derive(Clone)]
struct Change {
    dir: PathBuf,
    removed: Option<PathBuf>,
    added: Option<(PathBuf, Node)>,
}

impl Change {
    fn apply(&self, tree: &mut BTreeMap<PathBuf, Node>) {
        if let Some(path) = &self.removed {
            tree.remove(path);
        }
        tree.extend(self.added.clone());
    }
}

#[derive(Clone, Default)]
pub(super) struct Names {
    pub visible: BTreeMap<PathBuf, Node>,
    durable: BTreeMap<PathBuf, Node>,
    unsynced: Vec<Change>,
}

impl Names {
    pub fn find(&self, path: &Path) -> io::Result<Node> {
        let root = path.parent().is_none().then_some(Node::Dir);
        root.or(self.visible.get(path).copied()).ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn change(
        &mut self,
        removed: Option<&Path>,
        added: Option<(&Path, Node)>,
    ) -> io::Result<()> {
        let path = removed.or(added.map(|(path, _)| path));
        let dir = path.and_then(Path::parent).ok_or(io::ErrorKind::InvalidInput)?;
        self.find(removed.unwrap_or(dir))?;
        let change = Change {
            dir: dir.to_owned(),
            removed: removed.map(Path::to_owned),
            added: added.map(|(path, node)| (path.to_owned(), node)),
        };
        change.apply(&mut self.visible);
        self.unsynced.push(change);
        Ok(())
    }

    pub fn sync(&mut self, dir: &Path) {
        for change in self.unsynced.extract_if(.., |change| change.dir == dir) {
            change.apply(&mut self.durable);
        }
    }

    pub fn cut_power(&mut self, rng: &mut SmallRng) {
        for change in self.unsynced.drain(..).filter(|_| rng.random()) {
            change.apply(&mut self.durable);
        }
        self.visible.clear();
        // Parents sort first, so the files of a forgotten directory go with it.
        for (path, node) in &self.durable {
            if path.parent().is_some_and(|dir| self.find(dir).is_ok()) {
                self.visible.insert(path.clone(), *node);
            }
        }
        self.durable.clone_from(&self.visible);
    }
}
