//! The file in the data directory that keeps what DBCONFIG SET has changed.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use evenkeel_engine::Rules;

use super::rules::Assignments;
use super::{Config, Loader, rewrite};

const FILE_NAME: &str = "evenkeel-dbconfig.conf";
const HEADING: &str = "# Written by DBCONFIG SET. These lines override the configuration file.\n";

impl Config {
    /// Where that file is.
    pub fn saved_rules_path(&self) -> PathBuf {
        self.persistence.dir.join(FILE_NAME)
    }

    /// Reads it. Without it, nothing was changed.
    pub fn saved_rules(&self) -> io::Result<Assignments> {
        let (path, mut loader) = (self.saved_rules_path(), Loader::default());
        if path.try_exists()? {
            loader.file(&path).map_err(io::Error::other)?;
        }
        Ok(loader.config.caching.rules)
    }

    /// Replaces it, durably and in one step.
    pub fn save_rules(&self, saved: &Assignments) -> io::Result<()> {
        let lines = saved.phrases().map(|phrase| format!("dbconfig {phrase}\n"));
        let text = HEADING.to_owned() + &String::from_iter(lines);
        rewrite::replace(&self.saved_rules_path(), text.as_bytes())
    }

    /// The rules of each database that has any, once `saved` overrides the options.
    pub fn rules_with(&self, saved: &Assignments) -> BTreeMap<usize, Rules> {
        let mut all = self.caching.rules.clone();
        all.extend(saved);
        all.rules()
    }
}
