//! `evenkeel-bench run`: one measurement of a server that is already running.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::endpoint::{Address, Endpoint};
use crate::load::{Latencies, Load, Outcome, Pace, Until};
use crate::shape::{self, Shape};
use crate::stream::Trust;
use crate::usage;
use crate::workload::{Data, Order, Workload};

const PERCENTILES: [(&str, f64); 6] = [
    ("p50", 50.0),
    ("p90", 90.0),
    ("p99", 99.0),
    ("p99.9", 99.9),
    ("p99.99", 99.99),
    ("max", 100.0),
];

#[derive(Args)]
pub struct Options {
    /// The server's name or address
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The server's port
    #[arg(short, long, required_unless_present = "socket")]
    port: Option<u16>,
    /// The server's Unix socket
    #[arg(short, long, conflicts_with_all = ["host", "port"])]
    socket: Option<PathBuf>,
    /// Speak TLS, and trust the certificate in this PEM file
    #[arg(long, value_name = "FILE", conflicts_with = "socket")]
    tls_ca: Option<PathBuf>,
    /// User to log in as
    #[arg(long, requires = "password")]
    user: Option<String>,
    /// Password to log in with
    #[arg(short = 'a', long)]
    password: Option<String>,
    /// Take the server's CPU time from this local process [default: from its INFO]
    #[arg(long, value_parser = value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// Send this instead of GET and SET, such as 'INCR n:{key} => integer'. Repeat it for a mix
    #[arg(long = "command", value_name = "TEMPLATE", conflicts_with = "set_percent")]
    commands: Vec<String>,
    /// Closed loop: requests that a connection sends before it waits
    #[arg(short = 'P', long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=1 << 20))]
    pipeline: u32,
    /// Open loop: requests per second, sent on schedule whether or not replies come
    #[arg(long, conflicts_with = "pipeline", value_parser = shape::positive)]
    rate: Option<f64>,
    /// Length of the run
    #[arg(long, default_value = "5", value_parser = shape::seconds)]
    seconds: Duration,
    /// Stop after this many requests instead
    #[arg(short = 'n', long, conflicts_with = "seconds", value_parser = shape::count())]
    requests: Option<u64>,
    /// Distinct keys
    #[arg(long, default_value_t = 100_000, value_parser = shape::count())]
    keys: u64,
    /// Distinct numbers for a template's element placeholder
    #[arg(long, default_value_t = 10, value_parser = shape::count())]
    elements: u64,
    /// Go through the keys and elements in order
    #[arg(long, conflicts_with = "zipf")]
    sequential: bool,
    /// Do not write every key before a run of GET and SET
    #[arg(long)]
    no_fill: bool,
    #[command(flatten)]
    shape: Shape,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let mut workload = options.workload()?;
    let endpoint = options.endpoint()?;
    let mut load =
        Load::connect(&endpoint, options.shape.connections, &endpoint.address.to_string())?;
    if options.commands.is_empty() && !options.no_fill {
        load.fill(shape::SET, workload.data, options.keys)?.without_errors()?;
    }
    let closed = Pace::Closed { pipeline: options.pipeline };
    let pace =
        options.rate.map_or(closed, |per_second| Pace::Open { per_second, skips_pauses: false });
    let until = options.requests.map_or(Until::Elapsed(options.seconds), Until::Requests);

    let server_cpu_seconds = || match options.pid {
        Some(pid) => usage::cpu_seconds(Pid::from_raw(pid)).map(Some),
        None => Ok(reported_cpu_seconds(&endpoint).ok()),
    };
    let (server_before, own_before) = (server_cpu_seconds()?, usage::cpu_seconds(Pid::this())?);
    let outcome = load.run(&mut workload, pace, until)?;
    let summary = Summary {
        own_cpu_seconds: usage::cpu_seconds(Pid::this())? - own_before,
        server_cpu_seconds: server_cpu_seconds()?.zip(server_before).map(|(now, then)| now - then),
        outcome,
    };
    let text = if options.json { format!("{:#}\n", summary.json()?) } else { summary.table()? };
    std::io::stdout().write_all(text.as_bytes())?;
    summary.outcome.without_errors().map(drop)
}

impl Options {
    fn endpoint(&self) -> Result<Endpoint> {
        let (host, port) = (self.host.clone(), self.port.unwrap_or_default());
        let address = match (&self.socket, &self.tls_ca) {
            (Some(path), _) => Address::Unix(path.clone()),
            (None, Some(authority)) => Address::Tls(host, port, Trust::read(authority)?),
            (None, None) => Address::Tcp(host, port),
        };
        let (user, password) = (self.user.clone(), self.password.clone());
        Ok(Endpoint { address, user, password, resp3: self.shape.resp3 })
    }

    fn workload(&self) -> Result<Workload> {
        let mut data = Data { elements: self.elements, ..self.shape.data(self.keys) };
        if self.sequential {
            data.order = Order::Sequential;
        }
        let mix: Vec<_> = self.commands.iter().map(|template| (template.as_str(), 1)).collect();
        if mix.is_empty() { self.shape.mix(data) } else { Workload::new(&mix, data) }
    }
}

/// Fails on proxies, and for users who may not run INFO.
fn reported_cpu_seconds(endpoint: &Endpoint) -> Result<f64> {
    let info = endpoint.connect()?.info("cpu")?;
    ["used_cpu_user", "used_cpu_sys", "used_cpu_user_children", "used_cpu_sys_children"]
        .iter()
        .map(|field| info.number(field))
        .sum()
}

struct Summary {
    outcome: Outcome,
    server_cpu_seconds: Option<f64>,
    own_cpu_seconds: f64,
}

impl Summary {
    fn per_cpu_second(&self) -> Option<f64> {
        self.server_cpu_seconds.map(|seconds| self.outcome.requests() as f64 / seconds)
    }

    fn json(&self) -> Result<Value> {
        let percentiles = |latencies: &Latencies| -> Value {
            PERCENTILES.iter().map(|&(name, at)| (name, latencies.percentile_ms(at))).collect()
        };
        let commands = self.outcome.templates.iter().map(|(name, latencies)| {
            json!({"name": name, "requests": latencies.count(), "latency_ms": percentiles(latencies)})
        });
        Ok(json!({
            "requests": self.outcome.requests(),
            "misses": self.outcome.misses,
            "errors": self.outcome.errors,
            "seconds": self.outcome.elapsed.as_secs_f64(),
            "requests_per_second": self.outcome.per_second(),
            "requests_per_cpu_second": self.per_cpu_second(),
            "server_cpu_seconds": self.server_cpu_seconds,
            "load_cpu_seconds": self.own_cpu_seconds,
            "latency_ms": percentiles(&self.outcome.latencies()?),
            "commands": commands.collect::<Value>(),
        }))
    }

    fn table(&self) -> Result<String> {
        let outcome = &self.outcome;
        let seconds = outcome.elapsed.as_secs_f64();
        let busy = |cpu_seconds: f64| format!("{:.0}% of a core", 100.0 * cpu_seconds / seconds);
        let unknown = || "unknown: pass --pid".to_owned();
        let facts = [
            ("requests", format!("{} in {seconds:.2} s", outcome.requests())),
            ("misses, errors", format!("{}, {}", outcome.misses, outcome.errors)),
            ("per second", format!("{:.0}", outcome.per_second())),
            (
                "per server CPU-second",
                self.per_cpu_second().map_or_else(unknown, |n| format!("{n:.0}")),
            ),
            ("server", self.server_cpu_seconds.map_or_else(unknown, busy)),
            ("load generator", busy(self.own_cpu_seconds)),
        ];
        let mut text = facts.map(|(name, value)| format!("{name:<23}{value}\n")).concat();
        let headings = PERCENTILES.map(|(name, _)| format!("{name:>10}")).concat();
        text += &format!("\n{:<23}{headings}\n", "latency, ms");
        for (name, latencies) in
            outcome.templates.iter().chain([&("all".into(), outcome.latencies()?)])
        {
            let cells = PERCENTILES.map(|(_, at)| format!("{:>10.3}", latencies.percentile_ms(at)));
            text += &format!("{name:<23}{}\n", cells.concat());
        }
        Ok(text)
    }
}
