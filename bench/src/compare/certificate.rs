//! A certificate for the loopback address, made for one run of one server.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const REQUEST: &str = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 \
    -subj /CN=evenkeel-bench -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";

/// Writes a self-signed certificate and its key into one file, and returns its path.
pub fn make_in(dir: &Path) -> Result<PathBuf> {
    let path = dir.join("server.pem");
    let mut command = Command::new("openssl");
    command.args(REQUEST.split_whitespace()).args(["-keyout", "-"]);
    let output = command.output().context("cannot run openssl")?;
    ensure!(output.status.success(), "openssl: {}", String::from_utf8_lossy(&output.stderr));
    std::fs::write(&path, output.stdout)?;
    Ok(path)
}
