//! The command reference follows the command tables.

use std::fs;
use std::path::Path;

#[test]
fn the_reference_lists_every_command() {
    const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test -p evenkeel -->\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/commands.md");
    let page = fs::read_to_string(&path).unwrap();
    let current =
        [page.split_once(MARK).unwrap().0, MARK, &evenkeel::commands::reference()].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/commands.md is stale: run this test with UPDATE_DOCS=1");
}
