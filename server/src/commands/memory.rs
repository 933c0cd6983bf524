//! MEMORY.

use evenkeel_engine::commands::spec::{KeyShape, Shape};
use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::tx::{Key, Read};
use evenkeel_engine::{Error, Result};

use super::info::resident_bytes;
use super::{ANY, Call, ONE, builtins, help};

const KEY: Shape = ONE.with_keys::<Read>(KeyShape::One);
/// Below this, the program itself outweighs the data, and ratios say nothing.
const TELLING_BYTES: usize = 64 << 20;

builtins! { Server;
    /// Gives the bytes that a key and its value take. The figure is exact, whatever SAMPLES says.
    "MEMORY|USAGE"(key: KEY, options: ANY) => Exclusive(usage), [];
    /// Says where the memory goes.
    "MEMORY|STATS"() => Exclusive(stats), [];
    /// Says in words what is amiss with memory.
    "MEMORY|DOCTOR"() => Exclusive(doctor), [];
    /// Has every shard look for memory to give back, which it also does unasked.
    "MEMORY|PURGE"() => Exclusive(purge), [];
    /// Describes each shard's slab pages.
    "MEMORY|MALLOC-STATS"() => Exclusive(pages), [];
    /// Describes the subcommands.
    "MEMORY|HELP"() => Local(|_, out| help("MEMORY", out)), [];
}

fn usage(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let key = call.args.pop().ok_or(Error::Syntax)?;
    while call.args.accept("SAMPLES") {
        if call.int()? < 0 {
            return Err(Error::Syntax);
        }
    }
    call.args.finish()?;
    let footprint = session.tx(call.client.db).footprint(Key::<Read>::new(key));
    out.value(footprint.map(|(bytes, _)| bytes));
    Ok(())
}

fn stats(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    session.settle_all();
    let (server, databases) = (call.server, session.usage());
    let (used_bytes, resident_bytes) = (server.used_bytes(), resident_bytes().unwrap_or(0));
    let peak_bytes = server.samples.lock().peak_memory_bytes;
    let (keys, data_bytes) =
        databases.iter().fold((0, 0), |(keys, bytes), it| (keys + it.keys, bytes + it.bytes));
    let scripts = server.db.common().scripts.stats();
    let buffers = Vec::from_iter(server.clients.lock().values().map(|it| *it.activity.lock()));
    let sizes = [
        ("peak.allocated", peak_bytes),
        ("total.allocated", used_bytes),
        ("clients.normal", buffers.iter().map(|it| it.input_bytes + it.output_bytes).sum()),
        ("lua.caches", scripts.script_bytes),
        ("functions.caches", scripts.library_bytes),
        ("overhead.total", used_bytes.saturating_sub(data_bytes)),
        ("keys.count", keys),
        ("keys.bytes-per-key", data_bytes.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", data_bytes),
        ("fragmentation.bytes", resident_bytes.saturating_sub(used_bytes)),
    ];
    let ratio = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
    let ratios = [
        ("dataset.percentage", 100.0 * ratio(data_bytes, used_bytes)),
        ("peak.percentage", 100.0 * ratio(used_bytes, peak_bytes)),
        ("fragmentation", ratio(resident_bytes, used_bytes)),
    ];
    let filled = databases.iter().enumerate().filter(|(_, usage)| usage.keys > 0);
    out.map(sizes.len() + ratios.len() + filled.clone().count());
    for (name, size) in sizes {
        out.bulk(name);
        out.int(size);
    }
    for (db, usage) in filled {
        out.bulk(format!("db.{db}"));
        out.map(2);
        for (name, size) in [("keys.count", usage.keys), ("dataset.bytes", usage.bytes)] {
            out.bulk(name);
            out.int(size);
        }
    }
    for (name, ratio) in ratios {
        out.bulk(name);
        out.double(ratio);
    }
    Ok(())
}

fn doctor(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    session.settle_all();
    let (used_bytes, limit_bytes) = (call.server.used_bytes(), session.settings().max_memory_bytes);
    let shard_bytes = Vec::from_iter(session.shards().iter().map(|shard| shard.bytes()));
    let largest_bytes = shard_bytes.iter().copied().max().unwrap_or(0);
    let findings = [
        (
            limit_bytes != 0 && used_bytes > limit_bytes / 10 * 9,
            "The data takes over 90% of maxmemory: keys are evicted or writes refused at the limit.\n",
        ),
        (
            resident_bytes().unwrap_or(0) > TELLING_BYTES + used_bytes / 2 * 3,
            "The process is much larger than its data: see the buffers in CLIENT LIST.\n",
        ),
        (
            largest_bytes > TELLING_BYTES + used_bytes / shard_bytes.len() / 2 * 3,
            "One shard holds far more than its share: look for a huge key, or an overused {tag}.\n",
        ),
    ];
    let text: String = findings.iter().filter(|(holds, _)| *holds).map(|(_, text)| *text).collect();
    out.verbatim(if text.is_empty() { "Nothing is amiss with memory.\n" } else { &text });
    Ok(())
}

fn purge(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    call.server.relocate();
    session.shards();
    session.settle_all();
    out.ok();
    Ok(())
}

fn pages(_: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let lines = session.shards().into_iter().map(|shard| {
        let (number, pages) = (shard.number(), shard.pools().pages.in_use());
        format!("shard {number}: {} bytes of data, {pages} slab pages\n", shard.bytes())
    });
    out.verbatim(lines.collect::<String>());
    Ok(())
}
