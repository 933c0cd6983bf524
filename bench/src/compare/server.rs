//! Starting and stopping a server under measurement.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::Pid;
use tempfile::{NamedTempFile, TempDir};

use super::child::Child;
use super::options::Product;
use super::{certificate, cpus};
use crate::client::{Client, PATIENCE};
use crate::endpoint::{Address, Endpoint};
use crate::interrupt;
use crate::shape::Shape;
use crate::stream::Trust;

#[derive(Clone, Copy)]
pub enum Transport {
    Tcp,
    Tls,
    Unix,
}

/// All that it takes to start a server.
#[derive(Clone)]
pub struct Entrant {
    pub name: String,
    pub product: Product,
    pub program: PathBuf,
    pub cpus: Vec<usize>,
    /// The scenario's options, without their dashes.
    pub settings: BTreeMap<&'static str, String>,
    /// The user's flags, which replace settings of the same name.
    pub extra_flags: Vec<String>,
    pub parent_dir: PathBuf,
    pub transport: Transport,
    pub shape: Shape,
    /// Whether open loops leave out the pauses of the whole machine.
    pub skips_pauses: bool,
}

impl Entrant {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.settings.insert(name, value.to_string());
        self
    }

    pub fn called(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn start(&self) -> Result<Server> {
        let dir = scratch_dir(&self.parent_dir)?;
        let port = free_port()?;
        let mut entrant = self.clone().with("bind", Ipv4Addr::LOCALHOST).with("port", port);
        entrant = entrant.with("dir", dir.path().display());
        if self.product == Product::Evenkeel {
            entrant = entrant.with("shards", self.cpus.len()).with("cpus", cpus::list(&self.cpus));
        }
        let host = Ipv4Addr::LOCALHOST.to_string();
        let address = match self.transport {
            Transport::Tcp => Address::Tcp(host, port),
            Transport::Tls => {
                let (pem, tls_port) = (certificate::make_in(dir.path())?, free_port()?);
                entrant = entrant.with("tls-port", tls_port).with("tls-auth-clients", "no");
                entrant = entrant
                    .with("tls-cert-file", pem.display())
                    .with("tls-key-file", pem.display());
                Address::Tls(host, tls_port, Trust::read(&pem)?)
            }
            Transport::Unix => {
                let path = dir.path().join("socket");
                entrant = entrant.with("unixsocket", path.display());
                Address::Unix(path)
            }
        };
        let endpoint = Endpoint { address, user: None, password: None, resp3: self.shape.resp3 };
        // Not in the server's directory, which may get frozen.
        let log = NamedTempFile::new()?;
        let (child, client) = entrant.spawn(&endpoint, &log)?;
        Ok(Server {
            entrant: self.clone(),
            running_as: entrant,
            endpoint,
            port,
            client,
            child,
            log,
            dir,
        })
    }

    fn spawn(&self, endpoint: &Endpoint, log: &NamedTempFile) -> Result<(Child, Client)> {
        let mut command = Child::on(&self.cpus);
        command
            .arg(&self.program)
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?);
        for (name, value) in &self.settings {
            let flag = format!("--{name}");
            if !self.extra_flags.contains(&flag) {
                command.args([&flag, value]);
            }
        }
        let mut child = Child::spawn(command.args(&self.extra_flags))?;
        let client = poll("the start", || {
            if let Some(status) = child.exit_status()? {
                bail!("the server ended with {status}:\n{}", last_lines(log)?);
            }
            // While a server loads its data it may accept connections, but refuses DBSIZE.
            Ok(endpoint.connect().and_then(|mut client| client.key_count().map(|_| client)).ok())
        })?;
        Ok((child, client))
    }
}

pub struct Server {
    pub entrant: Entrant,
    running_as: Entrant,
    pub endpoint: Endpoint,
    pub port: u16,
    pub client: Client,
    // Dropped in this order: the process goes before its files.
    child: Child,
    log: NamedTempFile,
    dir: TempDir,
}

impl Server {
    pub fn pid(&self) -> Pid {
        self.child.pid()
    }

    pub fn dump_path(&self) -> PathBuf {
        self.dir.path().join("dump.rdb")
    }

    pub fn stop(&mut self) {
        self.child.kill();
    }

    /// Kills the server, and returns the seconds that it takes to come back with all its keys.
    pub fn time_recovery(&mut self) -> Result<f64> {
        let before = self.client.key_count()?;
        self.stop();
        self.settle_disk()?;
        // A snapshot written with direct I/O is not in the page cache, as the others' are.
        if let Ok(mut dump) = File::open(self.dump_path()) {
            std::io::copy(&mut dump, &mut std::io::sink())?;
        }
        let started = Instant::now();
        (self.child, self.client) = self.running_as.spawn(&self.endpoint, &self.log)?;
        let seconds = started.elapsed().as_secs_f64();
        let after = self.client.key_count()?;
        ensure!(after == before, "{after} of {before} keys came back");
        Ok(seconds)
    }

    /// Writes out what earlier turns left dirty, so that this one does not pay for it.
    pub fn settle_disk(&self) -> Result<()> {
        Ok(nix::unistd::syncfs(File::open(self.dir.path())?)?)
    }

    /// Adds a dead server's last words to the error that its death caused.
    pub fn explain(&mut self, error: anyhow::Error) -> anyhow::Error {
        match (self.child.exit_status(), last_lines(&self.log)) {
            (Ok(Some(status)), Ok(lines)) => {
                error.context(format!("ended with {status}:\n{lines}\n"))
            }
            _ => error,
        }
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

fn last_lines(log: &NamedTempFile) -> Result<String> {
    let text = fs::read(log)?;
    let text = String::from_utf8_lossy(&text);
    let lines: Vec<_> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(8)..].join("\n"))
}

pub fn scratch_dir(parent: &Path) -> Result<TempDir> {
    TempDir::with_prefix_in("evenkeel-bench-", parent)
        .with_context(|| format!("cannot make a directory in {}", parent.display()))
}

/// Asks until there is an answer.
pub fn poll<T>(awaited: &str, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        interrupt::check()?;
        ensure!(started.elapsed() < 5 * PATIENCE, "gave up waiting for {awaited}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
