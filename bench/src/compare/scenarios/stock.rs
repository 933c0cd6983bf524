//! A check of this load generator against the one that comes with Redis.

use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::compare::child::Child;
use crate::compare::options::Product;
use crate::compare::probe::Throughput;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::Server;
use crate::compare::session::Session;
use crate::shape::{GET, SET};
use crate::usage::Meter;
use crate::workload::{Data, Workload};

const PIPELINE: u32 = 32;

pub fn redis_benchmark(session: &Session) -> Result<()> {
    let data = session.data(1_000_000);
    let mut fleet = session.fleet(|server| server.fill_strings(data));
    // Ours goes first, since it checks values and the other's writes would not pass.
    for (test, template) in [("GET", GET), ("SET", SET)] {
        let mut workload = Workload::single(template, data)?;
        let row = Row::new(format!("{test}, evenkeel-bench"), Unit::PerCpuSecond, Goal::None);
        fleet.measure([row], |server| {
            Ok([server.throughput(&mut workload, PIPELINE, session.turn(0.4))?.efficiency()])
        })?;
    }
    ["GET", "SET", "INCR", "LPUSH", "SADD", "HSET", "ZADD"].iter().try_for_each(|test| {
        let row = Row::new(format!("{test}, redis-benchmark"), Unit::PerCpuSecond, Goal::None);
        fleet.measure([row], |server| {
            let (meter, requests) = (Meter::start(server.pid())?, data.keys);
            let started = Instant::now();
            run_test(session, server, test, data, requests)?;
            Ok([Throughput::new(requests, started.elapsed(), meter.read()?).efficiency()])
        })
    })
}

fn run_test(
    session: &Session,
    server: &Server,
    test: &str,
    data: Data,
    requests: u64,
) -> Result<()> {
    let program = session.options.program(Product::Redis)?.with_file_name("redis-benchmark");
    let (port, connections) = (server.port, server.entrant.shape.connections);
    let Data { keys, value_bytes, .. } = data;
    let flags = format!(
        "-q -p {port} -t {test} -n {requests} -c {connections} -P {PIPELINE} -r {keys} -d {value_bytes}"
    );
    let mut command = Child::on(&[session.cpus.load]);
    command.arg(&program).args(flags.split(' ')).stdout(Stdio::null());
    let output = command.output().context("cannot run redis-benchmark")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed: {complaint}", program.display());
    Ok(())
}
