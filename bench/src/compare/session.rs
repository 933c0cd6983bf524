//! What all scenarios of a run share: the servers to compare, the scale, and the report.

use std::cell::RefCell;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::cpus::{self, Cpus};
use super::fleet::Fleet;
use super::options::{Options, Product};
use super::report::Report;
use super::row::Row;
use super::scenarios::{self, Scenario};
use super::server::{Entrant, Server};
use crate::workload::Data;

pub struct Session {
    pub options: Options,
    pub cpus: Cpus,
    pub scenario: &'static Scenario,
    pub report: RefCell<Report>,
    /// With neither log nor snapshots.
    entrants: Vec<Entrant>,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let cpus = Cpus::choose(&options.server_cpus, options.load_cpu)?;
        let entrants = Product::value_variants()
            .iter()
            .filter(|product| options.only.contains(product) && !options.list)
            .map(|&product| entrant(product, &options, &cpus))
            .collect::<Result<Vec<_>>>()?;
        let report = RefCell::new(Report::new(options.json.clone(), setting(&entrants, &cpus)?)?);
        cpus::pin_thread(cpus.load)?;
        Ok(Self { options, cpus, scenario: &scenarios::ALL[0], report, entrants })
    }

    /// The servers, to be started and given to `prepare` when the first row needs them.
    pub fn fleet<'a>(&'a self, prepare: impl Fn(&mut Server) -> Result<()> + 'a) -> Fleet<'a> {
        Fleet::new(self, self.entrants.clone(), prepare)
    }

    /// Evenkeel alone, in some variants of which the first is judged against the rest.
    pub fn evenkeel_fleet<'a, const N: usize>(
        &'a self,
        variants: impl Fn(&Entrant) -> [Entrant; N],
        prepare: impl Fn(&mut Server) -> Result<()> + 'a,
    ) -> Fleet<'a> {
        let evenkeel = self.entrants.iter().filter(|entrant| entrant.product == Product::Evenkeel);
        Fleet::new(self, evenkeel.flat_map(variants).collect(), prepare)
    }

    pub fn skip(&self, reason: &str) {
        let notice = format!("{}: {reason}", self.scenario.name);
        eprintln!("skipping {notice}");
        self.report.borrow_mut().results.skipped.push(notice);
    }

    pub fn empty_fleet(&self) -> Fleet<'_> {
        self.fleet(|_| Ok(()))
    }

    /// Gives Evenkeel a second CPU, and leaves a peer as it is.
    pub fn on_two_shards(&self, entrant: Entrant) -> Entrant {
        let second = *self.cpus.servers.get(1).unwrap_or(&self.cpus.spare);
        match entrant.product {
            Product::Evenkeel => Entrant { cpus: vec![self.cpus.servers[0], second], ..entrant },
            _ => entrant,
        }
    }

    /// Whether to measure any of these rows. Under `--list`, names them instead.
    pub fn selects(&self, rows: &[Row]) -> Result<bool> {
        if self.options.list {
            for row in rows.iter().filter(|row| self.wants(row)) {
                writeln!(std::io::stdout(), "    {}", row.name)?;
            }
        }
        Ok(!self.options.list && rows.iter().any(|row| self.wants(row)))
    }

    pub fn wants(&self, row: &Row) -> bool {
        self.options.rows.is_empty() || self.options.rows.iter().any(|words| row.mentions(words))
    }

    /// A scenario's number of keys, after `--keys` and `--quick`.
    pub fn size(&self, full: u64) -> u64 {
        self.options.keys.unwrap_or(if self.options.quick { full / 10 } else { full })
    }

    pub fn data(&self, full_keys: u64) -> Data {
        self.options.shape.data(self.size(full_keys))
    }

    pub fn turn(&self, full_seconds: f64) -> Duration {
        let seconds = if self.options.quick { full_seconds / 4.0 } else { full_seconds };
        self.options.seconds.unwrap_or(Duration::from_secs_f64(seconds))
    }

    pub fn rounds(&self) -> u32 {
        self.options.rounds.unwrap_or(if self.options.quick { 1 } else { 3 })
    }
}

fn entrant(product: Product, options: &Options, cpus: &Cpus) -> Result<Entrant> {
    let entrant = Entrant {
        name: format!("{product:?}"),
        product,
        program: options.program(product)?,
        cpus: cpus.servers.clone(),
        settings: [("save", String::new()), ("appendonly", "no".into())].into(),
        extra_flags: options.extra_flags(product)?,
        parent_dir: options.dir.clone(),
        transport: options.transport(),
        shape: options.shape.clone(),
        // A server on the load's CPU could be the cause of a pause.
        skips_pauses: !options.count_pauses && !cpus.servers.contains(&cpus.load),
    };
    // The peers' best settings for this data: values are random, and there is only one replica.
    Ok(match product {
        Product::Evenkeel => entrant,
        _ => entrant.with("rdbcompression", "no").with("repl-diskless-sync-delay", 0),
    })
}

/// What a reader needs to repeat the run.
fn setting(entrants: &[Entrant], cpus: &Cpus) -> Result<Value> {
    let version = |entrant: &Entrant| {
        let output = Command::new(&entrant.program).arg("--version").output();
        let output = output.with_context(|| format!("cannot run {}", entrant.program.display()))?;
        Ok((entrant.name.clone(), String::from_utf8_lossy(&output.stdout).trim().to_owned()))
    };
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(json!({
        "arguments": std::env::args_os().skip(1).map(|word| word.display().to_string()).collect::<Value>(),
        "versions": entrants.iter().map(version).collect::<Result<Value>>()?,
        "cpu": model.map(|(_, name)| name),
        "kernel": std::fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
        "server_cpus": cpus.servers,
        "load_cpu": cpus.load,
    }))
}
