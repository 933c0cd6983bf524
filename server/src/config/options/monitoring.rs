//! What the server notes about commands, and where it reports.

use std::net::IpAddr;
use std::time::Duration;

use crate::config::Config;
use crate::config::spec::options;
use crate::config::syntax::{Integer, Syntax, YesNo};
use crate::server::Server;

options! { monitoring: Monitoring, "Monitoring";
    /// The microseconds from which a command enters the slow log. A negative value is never.
    /// Below 10, commands run one at a time, so that each is timed.
    "slowlog-log-slower-than" | "commandlog-execution-slower-than" => slow_us: i64 = "10000", Integer(-1, i64::MAX), Applied(apply);
    /// How many commands the slow log keeps.
    "slowlog-max-len" | "commandlog-slow-execution-max-len" => slow_log_entries: usize = "128", Integer(0, i64::MAX), Applied(apply);
    /// The milliseconds from which LATENCY records a command or a fork. 0 is never.
    "latency-monitor-threshold" => spike_ms: u64 = "0", Integer(0, i64::MAX), Applied(apply);
    /// Reports how each command's times are spread, in INFO and LATENCY HISTOGRAM.
    "latency-tracking" => reports_spread: bool = "yes", YesNo, Live;
    /// The percentiles of INFO latencystats.
    "latency-tracking-info-percentiles" => percentiles: Vec<f64> = "50 99 99.9", Percentiles, Live;
    /// The most keys that are remembered for caching clients. Past it, keys are invalidated. 0 is no limit.
    "tracking-table-max-keys" => tracked_keys: usize = "1000000", Integer(0, i64::MAX), Applied(apply);
    /// The port that serves `/metrics` to Prometheus. 0 is none.
    "metrics-port" => metrics_port: u16 = "0", Integer(0, 65535), AtStart;
    /// The address of that port, which asks for no password.
    "metrics-bind" => metrics_address: IpAddr = "127.0.0.1", Ip, AtStart;
}

fn apply(server: &Server, config: &Config) -> Result<(), String> {
    crate::observe::configure(server, config);
    Ok(())
}

impl Monitoring {
    /// The time from which a command enters the slow log.
    pub fn slow_threshold(&self) -> Duration {
        self.slow_us.try_into().map_or(Duration::MAX, Duration::from_micros)
    }

    /// The time from which an event is a spike.
    pub fn spike_threshold(&self) -> Duration {
        if self.spike_ms == 0 { Duration::MAX } else { Duration::from_millis(self.spike_ms) }
    }
}

struct Percentiles;

impl Syntax<Vec<f64>> for Percentiles {
    fn accepts(&self) -> String {
        "numbers from 0 to 100".into()
    }

    fn parse(&self, text: &str) -> Result<Vec<f64>, String> {
        let percent = |word: &str| word.parse().ok().filter(|it| (0.0..=100.0).contains(it));
        let all = text.split_whitespace().map(percent).collect::<Option<_>>();
        all.ok_or_else(|| "percentiles must be numbers from 0 to 100".into())
    }

    fn show(&self, value: &Vec<f64>) -> String {
        value.iter().map(f64::to_string).collect::<Vec<_>>().join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }
}

struct Ip;

impl Syntax<IpAddr> for Ip {
    fn accepts(&self) -> String {
        "an IPv4 or IPv6 address".into()
    }

    fn parse(&self, text: &str) -> Result<IpAddr, String> {
        text.parse().map_err(|_| "argument must be an IP address".into())
    }

    fn show(&self, value: &IpAddr) -> String {
        value.to_string()
    }
}
