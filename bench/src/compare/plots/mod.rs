//! Which results are plotted, and how.

mod chart;

use std::path::Path;

use anyhow::{Context, Result};

use super::record::{Record, Sample};
use chart::{Axis, Line, Scale};

/// A curve keeps at most this many points, each the highest of its neighbours.
const MAX_POINTS: usize = 200;

/// Plots over time: the file's name, the scenario, its row, and the title.
const TIMELINES: [(&str, &str, &str, &str); 4] = [
    (
        "snapshot",
        "snapshot",
        "p99.9 in the snapshot",
        "Longest wait, with a snapshot from second 0",
    ),
    (
        "disk-stall",
        "freeze",
        "p99 of reads",
        "Longest wait, with the disk frozen from second 0 to 1",
    ),
    ("soak-memory", "soak", "resident memory", "Resident memory in the soak"),
    ("soak-latency", "soak", "p99.9", "p99.9 in the soak"),
];

/// Draws each plot for which there are results.
pub fn draw_all(records: &[Record], dir: &Path) -> Result<()> {
    let save = |name: &str, svg: Option<String>| {
        let path = dir.join(name).with_extension("svg");
        let write = |svg| std::fs::create_dir_all(dir).and_then(|()| std::fs::write(&path, svg));
        svg.map_or(Ok(()), write).with_context(|| format!("cannot write {}", path.display()))
    };
    let of = |scenarios: &[&str]| -> Vec<&Record> {
        records.iter().filter(|record| scenarios.contains(&record.scenario.as_str())).collect()
    };
    save("throughput", chart::bars("Requests per CPU-second", &of(&["throughput"]))?)?;
    let memory = of(&["memory", "element-memory"]);
    save("memory", chart::bars("Bytes: overhead of a key, or all of an element", &memory)?)?;
    save("sweep", ratios(&of(&["sweep"]))?)?;
    for record in records {
        if record.is("latency", "p99.9") {
            save("latency", by_percentile(record)?)?;
        }
        for (name, .., title) in TIMELINES.iter().filter(|plot| record.is(plot.1, plot.2)) {
            save(name, over_time(title, record)?)?;
        }
    }
    Ok(())
}

/// A line for each server, from its median turn.
fn lines(record: &Record, points: impl Fn(&Sample) -> Vec<(f64, f64)>) -> Vec<Line<'_>> {
    let cells = record.cells.iter();
    cells
        .filter_map(|cell| Some(Line { name: &cell.server, points: points(cell.typical()?) }))
        .collect()
}

fn over_time(title: &str, record: &Record) -> Result<Option<String>> {
    let lines = lines(record, |sample| {
        let groups = sample.over_time.chunks(sample.over_time.len() / MAX_POINTS + 1);
        groups
            .filter_map(|group| group.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)))
            .collect()
    });
    let seconds = Axis { name: "seconds", label: |seconds| seconds.to_string() };
    let scale = if lines.len() > 1 { Scale::Logarithmic } else { Scale::Linear };
    chart::lines(title, seconds, (record.row.unit.label(), scale), &lines)
}

fn by_percentile(record: &Record) -> Result<Option<String>> {
    let lines = lines(record, |sample| {
        let nines = |&(percentile, ms): &(f64, f64)| (-(1.0 - percentile / 100.0).log10(), ms);
        sample.by_percentile.iter().map(nines).collect()
    });
    let label = |nines: f64| {
        if nines.fract() == 0.0 {
            format!("{}", 100.0 - 10f64.powf(2.0 - nines))
        } else {
            String::new()
        }
    };
    let percentiles = Axis { name: "percentile", label };
    chart::lines("Latency by percentile", percentiles, ("ms", Scale::Logarithmic), &lines)
}

fn ratios(records: &[&Record]) -> Result<Option<String>> {
    let mut ratios: Vec<_> = records.iter().filter_map(|record| record.ratio).collect();
    ratios.sort_by(f64::total_cmp);
    let ranked = |ratio: fn(f64) -> f64| {
        (1..).map(f64::from).zip(ratios.iter().copied().map(ratio)).collect()
    };
    let lines = [
        Line { name: "Evenkeel", points: ranked(|ratio| ratio) },
        Line { name: "The better peer", points: ranked(|_| 1.0) },
    ];
    let rank = Axis { name: "rows of the sweep, worst first", label: |rank| rank.to_string() };
    chart::lines("Requests per CPU-second", rank, ("times", Scale::Linear), &lines)
}
