//! LATENCY.

use std::collections::BTreeMap;
use std::fmt::Write;

use evenkeel_engine::exec::Session;
use evenkeel_engine::exec::meter::Totals;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, builtins, catalog, help, shown};

const GRAPH_COLUMNS: u64 = 50;

builtins! { Server;
    /// Gives each event's latest spike, and its worst.
    "LATENCY|LATEST"() => Local(latest), [Admin, NoScript];
    /// Gives an event's spikes, one a second at most.
    "LATENCY|HISTORY"(event: ONE) => Local(history), [Admin, NoScript];
    /// Draws an event's spikes.
    "LATENCY|GRAPH"(event: ONE) => Local(graph), [Admin, NoScript];
    /// Sums the spikes up in words.
    "LATENCY|DOCTOR"() => Local(doctor), [Admin, NoScript];
    /// Forgets the spikes of the given events, or of all.
    "LATENCY|RESET"(events: ANY) => Local(reset), [Admin, NoScript];
    /// Gives how the times of the given commands, or of all, are spread.
    "LATENCY|HISTOGRAM"(commands: ANY) => Exclusive(histogram), [Admin, NoScript];
    /// Describes the subcommands.
    "LATENCY|HELP"() => Local(|_, out| help("LATENCY", out)), [];
}

fn latest(call: &mut Call, out: &mut Reply) -> Result<()> {
    let events = &call.server.observer.spikes.lock().events;
    out.array(events.len());
    for (event, history) in events {
        let (at_s, ms) = history.samples.back().copied().unwrap_or_default();
        out.array(4);
        out.bulk(event);
        [at_s, ms, history.worst_ms].into_iter().for_each(|number| out.int(number));
    }
    Ok(())
}

fn history(call: &mut Call, out: &mut Reply) -> Result<()> {
    let events = &call.server.observer.spikes.lock().events;
    let samples = events.get(shown(&call.args[0]).as_str()).into_iter().flat_map(|it| &it.samples);
    out.value(Vec::from_iter(samples.map(|&(at_s, ms)| vec![at_s, ms])));
    Ok(())
}

fn graph(call: &mut Call, out: &mut Reply) -> Result<()> {
    let (event, spikes) = (shown(&call.args[0]), call.server.observer.spikes.lock());
    let unknown = || Error::invalid(format!("No samples available for event '{event}'"));
    let history = spikes.events.get(event.as_str()).ok_or_else(unknown)?;
    let mut text = format!("{event}: at worst {} ms\n", history.worst_ms);
    for (at_s, ms) in &history.samples {
        let bar = "#".repeat((ms * GRAPH_COLUMNS).div_ceil(history.worst_ms.max(1)) as usize);
        let _ = writeln!(text, "{at_s} {ms:>6} ms {bar}");
    }
    out.verbatim(text);
    Ok(())
}

fn doctor(call: &mut Call, out: &mut Reply) -> Result<()> {
    let mut text = match call.server.config().monitoring.spike_ms {
        0 => {
            "Spikes are not recorded: set latency-monitor-threshold to some milliseconds.\n".into()
        }
        ms => format!("Spikes of {ms} ms or more are recorded.\n"),
    };
    for (event, history) in &call.server.observer.spikes.lock().events {
        let advice = match *event {
            "command" => "SLOWLOG GET names the commands.",
            "fork" => "A snapshot's pause grows with the data, and is shorter with huge pages.",
            _ => "The values are very large, or the threads compete for their CPUs.",
        };
        let (count, worst_ms) = (history.samples.len(), history.worst_ms);
        let _ = writeln!(text, "{event}: {count} spikes, at worst {worst_ms} ms. {advice}");
    }
    out.verbatim(text);
    Ok(())
}

fn reset(call: &mut Call, out: &mut Reply) -> Result<()> {
    let (args, mut spikes) = (call.args, call.server.observer.spikes.lock());
    let is_named = |event: &str| args.is_empty() || args.iter().any(|it| it == event.as_bytes());
    out.int(spikes.events.extract_if(.., |event, _| is_named(event)).count());
    Ok(())
}

fn histogram(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    session.shards();
    let (args, statistics) = (call.args, call.server.observer.meters().statistics());
    let is_named = |name: &str| args.iter().any(|it| it.eq_ignore_ascii_case(name.as_bytes()));
    let is_wanted = |name: &str| {
        args.is_empty() || is_named(name) || name.split_once('|').is_some_and(|it| is_named(it.0))
    };
    let is_on = call.server.config().monitoring.reports_spread;
    let used =
        catalog::used(&statistics).filter(|(name, it)| is_on && it.calls > 0 && is_wanted(name));
    let used = Vec::from_iter(used);
    out.map(used.len());
    for (name, totals) in used {
        out.bulk(name);
        write_spread(totals, out);
    }
    Ok(())
}

/// The calls that took up to each power of two of microseconds. Samples are scaled to all calls.
fn write_spread(totals: &Totals, out: &mut Reply) {
    let (mut within, mut timed) = (BTreeMap::new(), 0);
    for (ns, calls) in totals.times.buckets() {
        timed += u128::from(calls);
        within.insert(ns.next_power_of_two().div_ceil(1024), timed);
    }
    out.map(2);
    out.bulk("calls");
    out.int(totals.calls);
    out.bulk("histogram_usec");
    out.map(within.len());
    for (us, calls) in within {
        out.int(us);
        out.int(calls * u128::from(totals.calls) / timed);
    }
}
