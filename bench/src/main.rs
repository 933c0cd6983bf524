//! A load generator for any RESP server.

mod client;
mod endpoint;
mod interrupt;
mod load;
mod resp;
mod run;
mod shape;
mod usage;
mod workload;

use clap::Parser;

/// Measures the throughput and latency of servers that speak Redis's protocol.
#[derive(Parser)]
#[command(version)]
enum Cli {
    /// Put load on a running server. This overwrites its keys named key:<12 digits>
    Run(run::Options),
}

fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    interrupt::install()?;
    endpoint::raise_descriptor_limit()?;
    match cli {
        Cli::Run(options) => run::run(&options),
    }
}
