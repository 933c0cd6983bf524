//! The sections about the process and its clients.

use std::time::UNIX_EPOCH;
use std::{env, process};

use evenkeel_engine::exec::Session;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeVal;
use nix::sys::utsname::uname;

use super::Report;
use crate::client::Activity;
use crate::config::options::clients::Class;
use crate::server::{REDIS_VERSION, Server};

pub fn server(server: &Server, _: &mut Session, report: &mut Report) {
    let (config, uptime_s) = (server.config(), server.started.elapsed().as_secs());
    report.field("redis_version", REDIS_VERSION);
    report.field("redis_git_sha1", "00000000");
    report.field("redis_git_dirty", 0);
    report.field("evenkeel_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", "standalone");
    if let Ok(system) = uname() {
        let parts = [system.sysname(), system.release(), system.machine()];
        report.field("os", parts.join(" ".as_ref()).display());
    }
    report.field("arch_bits", usize::BITS);
    report.field("multiplexing_api", server.io_backend());
    report.field("io_backend", server.io_backend());
    if let Some(reason) = server.io_uring_refusal.get() {
        report.field("io_backend_reason", reason);
    }
    report.field("shards", server.threads.len());
    report.field("process_id", process::id());
    report.field("process_supervised", env::var_os("NOTIFY_SOCKET").map_or("no", |_| "systemd"));
    report.field("run_id", &server.run_id);
    report.field("tcp_port", config.network.port);
    report.field("server_time_usec", UNIX_EPOCH.elapsed().unwrap_or_default().as_micros());
    report.field("uptime_in_seconds", uptime_s);
    report.field("uptime_in_days", uptime_s / 86_400);
    report.field("executable", env::current_exe().unwrap_or_default().display());
    report.field("config_file", config.file.clone().unwrap_or_default().display());
}

pub fn clients(server: &Server, session: &mut Session, report: &mut Report) {
    let all: Vec<Activity> = server.clients.lock().values().map(|it| *it.activity.lock()).collect();
    let count = |is: fn(&Activity) -> bool| all.iter().filter(|client| is(client)).count();
    let most = |bytes: fn(&Activity) -> usize| all.iter().map(bytes).max().unwrap_or(0);
    report.field("connected_clients", all.len());
    report.field("maxclients", server.config().clients.max_clients);
    report.field("client_recent_max_input_buffer", most(|client| client.input_bytes));
    report.field("client_recent_max_output_buffer", most(|client| client.output_bytes));
    report.field("blocked_clients", count(|client| client.is_blocked));
    report.field("pubsub_clients", count(|client| client.class() == Class::Pubsub));
    report.field("watching_clients", count(|client| client.watched_keys > 0));
    report.field("total_blocking_keys", session.blocking_keys());
}

pub fn cpu(_: &Server, _: &mut Session, report: &mut Report) {
    let seconds = |time: TimeVal| format!("{}.{:06}", time.tv_sec(), time.tv_usec());
    for (who, suffix) in [(UsageWho::RUSAGE_SELF, ""), (UsageWho::RUSAGE_CHILDREN, "_children")] {
        if let Ok(usage) = getrusage(who) {
            report.field(format_args!("used_cpu_sys{suffix}"), seconds(usage.system_time()));
            report.field(format_args!("used_cpu_user{suffix}"), seconds(usage.user_time()));
        }
    }
}
