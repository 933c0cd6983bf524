//! Flags, configuration files, and the manual's tables.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use evenkeel::config::{Config, Loader, Spec, cli, manual, rewrite};

fn load(files: &[(&str, &str)], flags: &[&str]) -> (tempfile::TempDir, Result<Loader, String>) {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let main = dir.path().join(files[0].0);
    let words = [&["evenkeel", main.to_str().unwrap()], flags].concat();
    let loaded = cli::load(&cli::command().try_get_matches_from(words).unwrap());
    (dir, loaded.map_err(|error| error.to_string()))
}

fn get(config: &Config, name: &str) -> String {
    (Spec::find(name).unwrap().show)(config)
}

#[test]
fn every_option_reads_back_what_it_shows() {
    for spec in Spec::all() {
        let mut config = Config::default();
        let shown = (spec.show)(&config);
        (spec.set)(&mut config, &shown, false).unwrap();
        assert_eq!((spec.show)(&config), shown, "{}", spec.name());
    }
}

#[test]
fn a_file_may_be_written_as_people_write_them() {
    let main = "\u{feff}PORT 7000\r\n  # it's a comment\rRequirePass \"two \\\"words\\x21\"\r\n\
        \tmaxmemory\t2GB  \nsave 900 1\ninclude 'more-*.conf'\nHZ 10\nhz 20\ndatabases 16\n\
        client-output-buffer-limit pubsub 1mb 1kb 5";
    let (_dir, loaded) = load(&[("main.conf", main), ("more-1.conf", "save 60 5\n")], &[]);
    let Loader { config, ignored, .. } = loaded.unwrap();
    assert_eq!(get(&config, "port"), "7000");
    assert_eq!(get(&config, "requirepass"), "two \"words!");
    assert_eq!(get(&config, "maxmemory"), "2147483648");
    assert_eq!(get(&config, "save"), "900 1 60 5");
    assert_eq!(
        get(&config, "client-output-buffer-limit"),
        "normal 0 0 0 slave 268435456 67108864 60 pubsub 1048576 1024 5"
    );
    assert_eq!(Vec::from_iter(ignored), ["hz"]);
}

#[test]
fn flags_override_the_file() {
    let flags = ["--save", "5", "6", "--port", "1", "--port", "2", "--requirepass", "-x"];
    let config = load(&[("a.conf", "port 7000\nsave 1 2\n")], &flags).1.unwrap().config;
    assert_eq!(["port", "save", "requirepass"].map(|name| get(&config, name)), ["2", "5 6", "-x"]);
}

#[test]
fn a_bad_line_is_named_and_secrets_are_not() {
    for (line, problem) in [
        ("prot 1", "unknown directive 'prot'"),
        ("requirepass=hunter2", "unknown directive 'requirepass='"),
        ("requirepass hunter2 # mine", "requirepass: takes one value"),
        ("requirepass \"hunter2", "unbalanced quotes"),
        ("port 70000", "port: argument must be between 0 and 65535"),
        ("port", "port: the value is missing"),
        ("maxmemory 1.5gb", "maxmemory: argument must be a memory value, not \"1.5gb\" (accepts"),
        ("cluster-enabled yes", "cluster-enabled: only \"no\" is supported"),
        ("rename-command FLUSHALL hunter2", "rename-command: not supported"),
        ("include a.conf", "include: the files include each other"),
    ] {
        let error = load(&[("a.conf", &format!("# first\r\n{line}\n"))], &[]).1.err().unwrap();
        assert!(error.contains(&format!("a.conf, line 2: {problem}")), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_rewritten_file_gives_the_running_options_and_keeps_the_rest() {
    let files = [("a.conf", "# mine\nport 1\nTIMEOUT 5\ninclude b.conf"), ("b.conf", "save 1 2\n")];
    let flags = ["--timeout", "9", "--save", "3 4", "--requirepass", "it's \"é\"\n"];
    let (dir, loaded) = load(&files, &flags);
    let (path, config) = (dir.path().join("a.conf"), loaded.unwrap().config);
    rewrite(&path, &config).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.starts_with("# mine\nport 1\ninclude b.conf\n"), "{text}");

    let mut again = Loader::default();
    again.file(&path).unwrap();
    for spec in Spec::all() {
        assert_eq!((spec.show)(&again.config), (spec.show)(&config), "{}", spec.name());
    }
    rewrite(&path, &config).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

#[test]
fn the_manual_lists_every_option() {
    const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test -p evenkeel -->\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/configuration.md");
    let page = fs::read_to_string(&path).unwrap();
    let current = [page.split_once(MARK).unwrap().0, MARK, &manual()].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/configuration.md is stale: run this test with UPDATE_DOCS=1");
}
