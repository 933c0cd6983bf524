//! The command line of `compare`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, value_parser};

use super::scenarios;
use super::server::Transport;
use crate::shape::{self, Shape};

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Product {
    Evenkeel,
    Redis,
    Valkey,
}

#[derive(Args)]
pub struct Options {
    /// What to measure
    #[arg(value_name = "SCENARIO", value_parser = scenarios::parser(), required_unless_present = "list")]
    pub scenarios: Vec<String>,
    /// Name the scenarios' rows instead of measuring them
    #[arg(long)]
    pub list: bool,
    /// Measure only rows whose name has one of these words, such as 'HGET,pipeline 16'
    #[arg(long, value_name = "WORDS", value_delimiter = ',')]
    pub rows: Vec<String>,
    /// The servers to measure
    #[arg(
        long,
        value_name = "SERVERS",
        value_delimiter = ',',
        default_value = "evenkeel,redis,valkey"
    )]
    pub only: Vec<Product>,
    /// Also write the results, with every sample, to this file
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// A tenth of the data, and one round of shorter turns
    #[arg(long, help_heading = "Scale")]
    pub quick: bool,
    /// Keys, or elements of a large collection [default: the scenario's]
    #[arg(long, help_heading = "Scale", value_parser = value_parser!(u64).range(1000..=1 << 32))]
    pub keys: Option<u64>,
    /// Turns that each server gets at a row that can be repeated [default: 3]
    #[arg(long, help_heading = "Scale", value_parser = value_parser!(u32).range(1..))]
    pub rounds: Option<u32>,
    /// Length of a turn, or of the soak [default: the scenario's]
    #[arg(long, help_heading = "Scale", value_parser = shape::seconds)]
    pub seconds: Option<Duration>,
    /// Memory of the eviction scenarios [default: the scenario's]
    #[arg(long, help_heading = "Scale", value_parser = value_parser!(u64).range(24..=1 << 20))]
    pub memory_mib: Option<u64>,

    /// Evenkeel's binary [default: evenkeel, beside this program]
    #[arg(long, help_heading = "Servers", value_name = "PATH")]
    evenkeel: Option<PathBuf>,
    /// Redis's binary [default: $EVENKEEL_PEERS/redis/bin/redis-server]
    #[arg(long, help_heading = "Servers", value_name = "PATH")]
    redis: Option<PathBuf>,
    /// Valkey's binary [default: $EVENKEEL_PEERS/valkey/bin/valkey-server]
    #[arg(long, help_heading = "Servers", value_name = "PATH")]
    valkey: Option<PathBuf>,
    /// More flags for Evenkeel, such as '--appendonly yes'
    #[arg(long, help_heading = "Servers", value_name = "FLAGS", allow_hyphen_values = true)]
    evenkeel_flags: Option<String>,
    /// More flags for Redis and Valkey, such as '--io-threads 4'
    #[arg(long, help_heading = "Servers", value_name = "FLAGS", allow_hyphen_values = true)]
    peer_flags: Option<String>,
    /// CPUs of the servers; Evenkeel gets a shard on each [default: the first]
    #[arg(long, help_heading = "Servers", value_name = "CPUS", value_delimiter = ',')]
    pub server_cpus: Vec<usize>,
    /// CPU of the load [default: the last that no server has]
    #[arg(long, help_heading = "Servers", value_name = "CPU")]
    pub load_cpu: Option<usize>,
    /// Where the servers keep their files. For the disk scenarios it must be on a real disk
    #[arg(long, help_heading = "Servers", default_value = "/var/tmp")]
    pub dir: PathBuf,
    /// Connect through Unix sockets
    #[arg(long, help_heading = "Servers")]
    unix: bool,
    /// Connect through TLS
    #[arg(long, help_heading = "Servers", conflicts_with = "unix")]
    tls: bool,

    /// Charge the server also for the time in which the load itself got no CPU
    #[arg(long, help_heading = "Load")]
    pub count_pauses: bool,
    #[command(flatten, next_help_heading = "Load")]
    pub shape: Shape,
}

impl Options {
    pub fn program(&self, product: Product) -> Result<PathBuf> {
        let peer = |name: &str| {
            let peers = std::env::var_os("EVENKEEL_PEERS").with_context(|| {
                format!("pass --{name}, or set EVENKEEL_PEERS to what scripts/peers prints")
            })?;
            Ok(PathBuf::from(peers).join(format!("{name}/bin/{name}-server")))
        };
        let path = match product {
            Product::Evenkeel => {
                let beside = std::env::current_exe()?.with_file_name("evenkeel");
                self.evenkeel.clone().unwrap_or(beside)
            }
            Product::Redis => self.redis.clone().map_or_else(|| peer("redis"), anyhow::Ok)?,
            Product::Valkey => self.valkey.clone().map_or_else(|| peer("valkey"), anyhow::Ok)?,
        };
        std::fs::metadata(&path)
            .with_context(|| format!("{product:?} is not at {}", path.display()))?;
        Ok(std::path::absolute(path)?)
    }

    pub fn transport(&self) -> Transport {
        match (self.unix, self.tls) {
            (true, _) => Transport::Unix,
            (_, true) => Transport::Tls,
            _ => Transport::Tcp,
        }
    }

    pub fn extra_flags(&self, product: Product) -> Result<Vec<String>> {
        let flags =
            if product == Product::Evenkeel { &self.evenkeel_flags } else { &self.peer_flags };
        shlex::split(flags.as_deref().unwrap_or_default())
            .with_context(|| format!("a quote is not closed in the flags for {product:?}"))
    }
}
