//! A load generator for any RESP server, and Evenkeel's comparisons with Redis and Valkey.

mod client;
mod compare;
mod endpoint;
mod interrupt;
mod load;
mod resp;
mod run;
mod shape;
mod stream;
mod usage;
mod workload;

use clap::Parser;

/// Measures the throughput and latency of servers that speak Redis's protocol.
#[derive(Parser)]
#[command(version)]
enum Cli {
    /// Put load on a running server. This overwrites its keys named key:<12 digits>
    Run(run::Options),
    /// Start Evenkeel, Redis and Valkey, and measure them in turn
    Compare(compare::Options),
    /// Print the tables and draw the plots of results that compare has saved
    Report(compare::publish::Options),
}

fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    interrupt::install()?;
    endpoint::raise_descriptor_limit()?;
    match cli {
        Cli::Run(options) => run::run(&options),
        Cli::Compare(options) => compare::compare(options),
        Cli::Report(options) => compare::publish::publish(&options),
    }
}
