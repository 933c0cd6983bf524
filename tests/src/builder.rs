//! How a server is to be started.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::environment::is_peer;
use crate::{Server, binary, setting};

/// Options that a peer standing in for the server under test would refuse.
const OWN_OPTIONS: [&str; 3] = ["shards", "cpus", "io-backend"];

/// A server's program, options and first files.
#[derive(Clone)]
pub struct Builder {
    program: PathBuf,
    launcher: Vec<OsString>,
    config_file: Option<PathBuf>,
    options: Vec<(String, String)>,
    files: Vec<(PathBuf, Vec<u8>)>,
    pub(crate) dir: Option<PathBuf>,
}

impl Builder {
    pub(crate) fn new(program: PathBuf) -> Self {
        let (launcher, options, files) = Default::default();
        Self { program, launcher, config_file: None, options, files, dir: None }
    }

    pub(crate) fn under_test() -> Self {
        let builder = Self::new(binary().to_owned());
        if builder.is_peer() {
            return builder.option("appendonly", "yes");
        }
        match setting::<String>("EVENKEEL_IO_BACKEND") {
            Some(backend) => builder.option("io-backend", backend),
            None => builder,
        }
    }

    fn is_peer(&self) -> bool {
        is_peer(&self.program)
    }

    /// Passes `--name value`, in place of any earlier value.
    pub fn option(mut self, name: &str, value: impl ToString) -> Self {
        self.options.retain(|(earlier, _)| earlier != name);
        if !(self.is_peer() && OWN_OPTIONS.contains(&name)) {
            self.options.push((name.to_owned(), value.to_string()));
        }
        self
    }

    /// Passes `--shards`.
    pub fn shards(self, count: usize) -> Self {
        self.option("shards", count)
    }

    /// Turns off the log and automatic snapshots.
    pub fn in_memory(self) -> Self {
        self.option("appendonly", "no").option("save", "")
    }

    /// Uses a directory of the caller's, instead of a new temporary one.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().to_owned());
        self
    }

    /// Puts a file into the directory before the first start.
    pub fn file(mut self, name: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.as_ref().to_owned(), bytes.into()));
        self
    }

    /// Starts the server on a configuration file with this text.
    pub fn config(mut self, text: &str) -> Self {
        self.config_file = Some("test.conf".into());
        self.file("test.conf", text)
    }

    /// Starts the server through a program that execs it, such as `prlimit` or `env`.
    pub fn launcher(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.launcher = words.into_iter().map(Into::into).collect();
        self
    }

    /// Starts the server and waits until it serves.
    #[track_caller]
    pub fn start(self) -> Server {
        match self.try_start() {
            Ok(server) => server,
            Err(log) => panic!("the server did not start:\n{log}"),
        }
    }

    /// Starts the server, or gives its output if it exits instead.
    pub fn try_start(self) -> Result<Server, String> {
        let mut server = Server::prepare(self);
        server.try_start_again()?;
        Ok(server)
    }

    pub(crate) fn write_files(&mut self, dir: &Path) {
        for (name, bytes) in self.files.drain(..) {
            let path = dir.join(name);
            fs::create_dir_all(path.parent().unwrap_or(dir)).expect("a writable directory");
            fs::write(path, bytes).expect("a writable directory");
        }
    }

    pub(crate) fn command(&self, dir: &Path, port: u16) -> Command {
        let mut words = self.launcher.iter().map(Path::new).chain([self.program.as_path()]);
        let mut command = Command::new(words.next().expect("a program"));
        command.args(words).args(self.config_file.iter().map(|name| dir.join(name)));
        let mut complete = self.clone();
        let loopback = self.is_peer().then(|| ("bind", "127.0.0.1".to_owned()));
        let place = [("port", port.to_string()), ("dir", dir.display().to_string())];
        for (name, value) in place.into_iter().chain(loopback) {
            if self.options.iter().all(|(given, _)| given != name) {
                complete = complete.option(name, value);
            }
        }
        for (name, value) in complete.options {
            command.arg(format!("--{name}")).arg(value);
        }
        // A peer's SORT ALPHA follows the locale.
        command.current_dir(dir).env("LC_ALL", "C");
        command
    }
}
