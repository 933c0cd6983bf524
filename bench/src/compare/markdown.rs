//! Results as Markdown tables.

use super::record::{Cell, Record};
use super::row::{Goal, figure};
use super::scenarios::Scenario;

const WORST_ROWS: usize = 15;

/// A scenario's heading, and the head of a table for rows like `first`.
pub fn opening(scenario: &Scenario, first: &Record) -> String {
    format!("\n### {}\n\n{}.\n\n{}", scenario.name, scenario.about, head(first))
}

fn head(first: &Record) -> String {
    let servers = first.cells.iter().map(|cell| cell.server.clone());
    let rule = "--:|".repeat(first.cells.len() + 1);
    format!("{}|---|---|{rule}---|\n", columns("", "unit", servers, "ratio", "goal"))
}

pub fn line(record: &Record) -> String {
    let Record { row, ratio, met, cells, .. } = record;
    let ratio = ratio.map(|ratio| figure(ratio) + "x").unwrap_or_default();
    let goal = format!("{}{}", row.goal, met.map_or("", verdict));
    columns(&row.name, row.unit.label(), cells.iter().map(cell), &ratio, &goal)
}

/// The geometric mean of the rows that have a goal for it, and the worst of them.
pub fn summary<'a>(records: impl Iterator<Item = &'a Record>) -> String {
    let pooled = records.filter_map(|record| match record.row.goal {
        Goal::Pooled { mean, .. } => Some((record.ratio?, mean, record)),
        _ => None,
    });
    let mut pooled: Vec<_> = pooled.collect();
    pooled.sort_by(|a, b| a.0.total_cmp(&b.0));
    let Some(&(_, goal, worst)) = pooled.first() else { return String::new() };
    let count = pooled.len();
    let mean = (pooled.iter().map(|(ratio, ..)| ratio.ln()).sum::<f64>() / count as f64).exp();
    let missed = pooled.iter().filter(|(.., record)| record.met == Some(false)).count();
    let lines: String = pooled.iter().take(WORST_ROWS).map(|(.., record)| line(record)).collect();
    format!(
        "\nGeometric mean of {count} rows: {}x (goal {goal}x{}). Rows under {}: {missed}. \
         The worst:\n\n{}{lines}",
        figure(mean),
        verdict(mean >= goal),
        worst.row.goal,
        head(worst),
    )
}

fn verdict(met: bool) -> &'static str {
    if met { ": met" } else { ": missed" }
}

fn cell(cell: &Cell) -> String {
    let mut text = cell.median.map_or("failed".into(), figure);
    if let Some(percent) = cell.mean(|sample| sample.kernel_percent) {
        text += &format!(" ({percent:.0}%)");
    }
    if let Some(percent) = cell.mean(|sample| sample.paused_percent).filter(|mean| *mean >= 1.0) {
        text += &format!(" [{percent:.0}%]");
    }
    text
}

fn columns(
    name: &str,
    unit: &str,
    cells: impl Iterator<Item = String>,
    ratio: &str,
    goal: &str,
) -> String {
    let cells: String = cells.map(|cell| format!(" {cell:>12} |")).collect();
    format!("| {name:<52} | {unit:<9} |{cells} {ratio:>7} | {goal} |\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::row::{Row, Unit};

    #[test]
    fn the_summary_has_the_geometric_mean_and_the_worst_row_first() {
        let record = |(name, ours): (&str, f64)| {
            let row = Row::new(name, Unit::PerSecond, Goal::Pooled { each: 1.2, mean: 2.5 });
            let cells = [ours, 1.0].map(|value| Cell::new(String::new(), vec![value.into()]));
            Record::new("", row, cells.into(), true)
        };
        let text = summary([("fast", 9.0), ("slow", 1.0)].map(record).iter());
        assert!(text.contains("2 rows: 3.00x (goal 2.5x: met). Rows under 1.2x: 1."), "{text}");
        assert!(text.find("slow") < text.find("fast"), "{text}");
    }
}
