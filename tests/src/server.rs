//! A server process, with a port and a directory that outlive its restarts.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::port::Port;
use crate::{Builder, Client, Value, wait_until};

/// A server that is killed, and its temporary files removed, when this is dropped.
pub struct Server {
    builder: Builder,
    process: Option<Child>,
    port: Port,
    dir: PathBuf,
    scratch: TempDir,
}

impl Server {
    /// The server under test, with its default options.
    pub fn builder() -> Builder {
        Builder::under_test()
    }

    pub(crate) fn prepare(mut builder: Builder) -> Self {
        let scratch = TempDir::with_prefix("evenkeel-test-").expect("a temporary directory");
        let dir = builder.dir.clone().unwrap_or_else(|| scratch.path().join("data"));
        fs::create_dir_all(&dir).expect("a data directory");
        builder.write_files(&dir);
        Self { builder, process: None, port: Port::claim(), dir, scratch }
    }

    /// Its TCP port on the loopback interface.
    pub fn port(&self) -> u16 {
        self.port.number
    }

    /// Its loopback address.
    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port()).into()
    }

    /// Its data directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The id of the running process.
    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("a running server").id()
    }

    /// A new RESP2 connection.
    #[track_caller]
    pub fn client(&self) -> Client {
        Client::try_connect(self.address()).expect("the server accepts a connection")
    }

    /// What the latest process wrote to standard output and standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }

    fn log_path(&self) -> PathBuf {
        self.scratch.path().join("output")
    }

    /// The process's resident memory.
    pub fn resident_bytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).expect("/proc");
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        1024 * kib.and_then(|kib| kib.trim().parse::<u64>().ok()).expect("a VmRSS line")
    }

    /// Sets an option for the next start.
    pub fn set_option(&mut self, name: &str, value: impl ToString) {
        self.builder = self.builder.clone().option(name, value);
    }

    /// Sends SIGTERM, and asserts a clean exit.
    #[track_caller]
    pub fn terminate(&mut self) {
        let process = self.process.as_ref().expect("a running server");
        kill_process(Pid::from_child(process), Signal::TERM).expect("a signal to our own child");
        let status = self.wait_for_exit();
        assert!(status.success(), "SIGTERM ended the server with {status}");
    }

    /// Sends SIGKILL, and waits until the process is gone.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).expect("our own child can be killed");
        }
    }

    /// Waits until the process ends by itself, as after SHUTDOWN.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.exit_status().is_some());
        let status = self.exit_status().expect("an exit status");
        self.process = None;
        status
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.as_mut().expect("a started server").try_wait().expect("our own child")
    }

    /// SIGTERM, then a new start.
    #[track_caller]
    pub fn restart(&mut self) {
        self.terminate();
        self.start_again();
    }

    /// Starts a stopped server on the same port and directory.
    #[track_caller]
    pub fn start_again(&mut self) {
        if let Err(log) = self.try_start_again() {
            panic!("the server did not start again:\n{log}");
        }
    }

    /// Starts a stopped server, or gives its output if it exits instead.
    pub fn try_start_again(&mut self) -> Result<(), String> {
        self.spawn();
        wait_until("the server answers", || self.exit_status().is_some() || self.is_serving());
        let Some(status) = self.exit_status() else { return Ok(()) };
        self.process = None;
        assert!(status.code().is_some_and(|code| code != 0), "the start ended with {status}");
        Err(self.log())
    }

    /// Starts a stopped server without waiting until it serves.
    pub fn spawn(&mut self) {
        assert!(self.process.is_none(), "the server is already running");
        let log = File::create(self.log_path()).expect("a file for the server's output");
        let mut command = self.builder.command(&self.dir, self.port());
        command.stdin(Stdio::null()).stdout(log.try_clone().expect("a descriptor")).stderr(log);
        self.process = Some(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")));
    }

    fn is_serving(&self) -> bool {
        match Client::try_connect(self.address()).and_then(|mut c| c.try_call(&["DBSIZE"])) {
            Ok(Value::Error(text)) => !text.starts_with("LOADING"),
            reply => reply.is_ok(),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            eprintln!("--- last output of the server on port {} ---\n{tail}", self.port());
        }
    }
}
