//! What the suite takes from its surroundings: the binary, the peers and the test data.

use std::env;
use std::fmt::Debug;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::LazyLock;

use crate::Builder;

/// An environment variable, parsed. An empty one counts as unset.
pub fn setting<T: FromStr<Err: Debug>>(name: &str) -> Option<T> {
    let text = env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|error| panic!("{name}={text}: {error:?}")))
}

/// The server under test: `EVENKEEL_BIN`, or else `evenkeel`, built now in the tests' own profile.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> =
        LazyLock::new(|| setting("EVENKEEL_BIN").unwrap_or_else(build));
    &BINARY
}

/// Whether a peer stands in for the server under test, which is how the tests themselves are checked.
pub fn testing_a_peer() -> bool {
    is_peer(binary())
}

pub(crate) fn is_peer(program: &Path) -> bool {
    program.ends_with("redis-server") || program.ends_with("valkey-server")
}

/// Cargo does not build another package's binary for a test, so an old one would be tested.
fn build() -> PathBuf {
    let executable = env::current_exe().expect("the test's own path");
    let profile_dir = executable.ancestors().nth(2).expect("a test under target/PROFILE/deps");
    let profile = profile_dir.file_name().expect("a profile directory");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace()).args(["build", "--quiet", "--package", "evenkeel"]);
    cargo.arg("--target-dir").arg(profile_dir.parent().expect("a target directory"));
    if profile != "debug" {
        cargo.arg("--profile").arg(profile);
    }
    // Build scripts that watch these would run again on every switch between this and plain cargo.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    assert!(cargo.status().expect("cargo runs").success(), "the server does not build");
    profile_dir.join("evenkeel")
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("a package inside the workspace")
}

/// A path under `EVENKEEL_TEST_DATA`. When that is unset, reports a skip and gives nothing.
pub fn test_data(name: &str) -> Option<PathBuf> {
    let root: Option<PathBuf> = setting("EVENKEEL_TEST_DATA");
    if root.is_none() {
        report_skip(&format!("a test of {name}, since EVENKEEL_TEST_DATA is unset"));
    }
    Some(workspace().join(root?).join(name))
}

/// Says what goes untested, even though the test passes.
pub fn report_skip(what: &str) {
    // The harness would swallow `eprintln!`.
    let note = format!("SKIPPED: {what}\n");
    stderr().write_all(note.as_bytes()).expect("a writable standard error");
}

/// Another server to compare with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Redis 8.8.
    Redis,
    /// Valkey 9.1.
    Valkey,
}

impl Peer {
    /// One of the peer's programs, by the end of its name: `server`, `cli`, `check-rdb`.
    pub fn program(self, role: &str) -> PathBuf {
        static PEERS: LazyLock<PathBuf> =
            LazyLock::new(|| setting("EVENKEEL_PEERS").unwrap_or_else(install_peers));
        let name = match self {
            Self::Redis => "redis",
            Self::Valkey => "valkey",
        };
        workspace().join(&*PEERS).join(format!("{name}/bin/{name}-{role}"))
    }

    /// A server of this kind that writes no files unless it is told to.
    pub fn builder(self) -> Builder {
        Builder::new(self.program("server")).option("save", "")
    }

    /// A Sentinel of this kind, with this configuration file.
    pub fn sentinel(self, config: &str) -> Builder {
        Builder::new(self.program("sentinel")).config(config).option("bind", "127.0.0.1")
    }
}

fn install_peers() -> PathBuf {
    let script = workspace().join("scripts/peers");
    let output = Command::new(script).stderr(Stdio::inherit()).output().expect("scripts/peers");
    assert!(output.status.success(), "scripts/peers failed");
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}
