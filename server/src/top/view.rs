//! The screen.

use evenkeel_engine::tx::Escaped;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph, Row, Table};

use super::link::Result;
use super::readings::{Census, Fields, Pulse};

pub struct View {
    title: String,
    pulse: Option<Pulse>,
    pulse_before: Option<Pulse>,
    census: Option<Census>,
    /// Why the latest pulse failed, and why the latest census did.
    faults: [Option<String>; 2],
}

impl View {
    pub fn new(title: String) -> Self {
        Self { title, pulse: None, pulse_before: None, census: None, faults: [None, None] }
    }

    pub fn take_pulse(&mut self, pulse: Result<Pulse>) {
        self.faults[0] = pulse.as_ref().err().map(ToString::to_string);
        self.pulse_before = std::mem::replace(&mut self.pulse, pulse.ok());
    }

    pub fn take_census(&mut self, census: Result<Census>) {
        self.faults[1] = census.as_ref().err().map(ToString::to_string);
        self.census = census.ok();
    }

    pub fn draw(&self, frame: &mut Frame) {
        let [head, upper, lower] =
            Layout::vertical([Length(6), Fill(1), Fill(1)]).areas(frame.area());
        let halves = Layout::horizontal([Fill(1), Fill(1)]);
        let ([shards, hot], [prefixes, big]) = (halves.areas(upper), halves.areas(lower));
        let mut block = Block::bordered().title(format!(" Evenkeel at {} (q leaves) ", self.title));
        if let Some(fault) = self.faults.iter().flatten().next() {
            block = block.title_bottom(format!(" {} ", Escaped(fault.as_bytes())).red());
        }
        let summary = self.pulse.as_ref().map(|pulse| self.summary(pulse));
        frame.render_widget(Paragraph::new(summary.unwrap_or_default()).block(block), head);

        if let Some(pulse) = &self.pulse {
            frame.render_widget(self.shards(&pulse.info), shards);
            let row = |row: &Fields| [row.text("key").into(), count(row.number("uses-per-second"))];
            frame.render_widget(
                table("Hot keys", ["key", "uses/s"], pulse.hot.iter().map(row)),
                hot,
            );
        }
        if let Some(census) = &self.census {
            let title = |name| format!("{name}, {} s ago", census.at.elapsed().as_secs());
            let rows = census.prefixes.iter().map(|row| {
                let (keys, bytes) = (row.number("keys"), row.number("bytes"));
                let with_ttl = percent(row.number("keys-with-ttl"), keys);
                [row.text("prefix").into(), count(keys), size(bytes), with_ttl]
            });
            let header = ["prefix", "keys", "size", "TTL"];
            frame.render_widget(table(&title("Prefixes"), header, rows), prefixes);
            let rows = census.big.iter().map(|row| {
                [row.text("key").into(), row.text("type").into(), size(row.number("bytes"))]
            });
            frame.render_widget(table(&title("Big keys"), ["key", "type", "size"], rows), big);
        }
    }

    /// How fast one of INFO's counters has risen, for each second.
    fn rate(&self, name: &str) -> f64 {
        let Some((now, before)) = self.pulse.as_ref().zip(self.pulse_before.as_ref()) else {
            return 0.0;
        };
        let rise = (now.info.number(name) - before.info.number(name)).max(0.0);
        rise / (now.at - before.at).as_secs_f64().max(0.001)
    }

    fn summary(&self, Pulse { info, round_trip, .. }: &Pulse) -> Vec<Line<'static>> {
        let (hits, misses) = (self.rate("keyspace_hits"), self.rate("keyspace_misses"));
        let limit = Some(info.number("maxmemory")).filter(|bytes| *bytes > 0.0);
        let log = match (info.text("aof_enabled"), info.text("aof_last_write_status")) {
            ("1", "err") => "log FAILING".into(),
            ("1", _) => format!(
                "log {} ms behind, {} unsynced",
                info.number("aof_lag_ms"),
                size(info.number("aof_unsynced_bytes"))
            ),
            _ => "log off".into(),
        };
        let lines = [
            format!(
                "{} commands/s   hit ratio {}   {} clients",
                count(self.rate("total_commands_processed")),
                percent(hits, hits + misses),
                info.text("connected_clients"),
            ),
            format!("round trip {} µs   {}", round_trip.as_micros(), self.latency(info)),
            format!(
                "memory {} of {}   {} evicted/s   {} expired/s",
                size(info.number("used_memory")),
                limit.map_or("no limit".into(), size),
                count(self.rate("evicted_keys")),
                count(self.rate("expired_keys")),
            ),
            format!(
                "{log}   in {}/s   out {}/s",
                size(self.rate("total_net_input_bytes")),
                size(self.rate("total_net_output_bytes")),
            ),
        ];
        lines.map(Line::from).into()
    }

    /// How long the command that is now called most has taken to run.
    fn latency(&self, info: &Fields) -> String {
        let commands = info.names().filter_map(|name| {
            let command = name.strip_prefix("latency_percentiles_usec_")?;
            Some((self.rate(&format!("cmdstat_{command}.calls")), command, info.text(name)))
        });
        let busiest = commands.filter(|(rate, ..)| *rate > 0.0).max_by(|a, b| a.0.total_cmp(&b.0));
        busiest.map_or_else(String::new, |(_, command, percentiles)| {
            format!("{command}, in µs: {}", percentiles.replace(',', " "))
        })
    }

    fn shards(&self, info: &Fields) -> Table<'static> {
        let names = (0..).map(|shard| format!("shard{shard}"));
        let rows = names.take_while(|name| !info.text(name).is_empty()).map(|name| {
            let field = |field| format!("{name}.{field}");
            let (commands, keys) = (self.rate(&field("commands")), info.number(&field("keys")));
            let cpu = percent(self.rate(&field("cpu_usec")), 1e6);
            [name["shard".len()..].into(), cpu, count(commands), count(keys)]
        });
        table("Shards", ["#", "CPU", "cmds/s", "keys"], rows)
    }
}

/// The first column takes the room that the figures leave.
fn table<const N: usize>(
    title: &str,
    header: [&'static str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Table<'static> {
    let widths = (0..N).map(|column| if column == 0 { Fill(1) } else { Length(7) });
    let block = Block::bordered().title(format!(" {title} "));
    Table::new(rows.map(Row::new), widths).header(Row::new(header).bold()).block(block)
}

fn scaled(mut number: f64, step: f64, units: [&str; 5]) -> String {
    let mut unit = 0;
    while number >= 999.5 && unit + 1 < units.len() {
        (number, unit) = (number / step, unit + 1);
    }
    format!("{number:.*}{}", usize::from(unit > 0 && number < 99.95), units[unit])
}

fn count(number: f64) -> String {
    scaled(number, 1000.0, ["", "k", "M", "G", "T"])
}

fn size(bytes: f64) -> String {
    scaled(bytes, 1024.0, ["B", "KiB", "MiB", "GiB", "TiB"])
}

fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { "-".into() }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use evenkeel_engine::Response;
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    #[test]
    fn counters_show_as_rates_and_names_are_escaped() {
        let (mut view, start) = (View::new("test".into()), Instant::now());
        for (seconds, hits) in [(0, 1000), (2, 4000)] {
            let info = format!(
                "total_commands_processed:{hits}\r\nkeyspace_hits:{hits}\r\n\
                 keyspace_misses:{}\r\nshard0:keys=1234567,cpu_usec={}\r\n\
                 cmdstat_get:calls={hits}\r\nlatency_percentiles_usec_get:p50=1,p99=9\r\n",
                seconds * 500,
                seconds * 420_000
            );
            let hot = Response::parse(b"*1\r\n%1\r\n$3\r\nkey\r\n$5\r\n\x1b[2J\n\r\n");
            view.take_pulse(Ok(Pulse {
                at: start + Duration::from_secs(seconds),
                round_trip: Duration::from_micros(70),
                info: Fields::of_info(info.as_bytes()),
                hot: Fields::of_rows(hot.expect("a whole reply")),
            }));
        }
        let screen = |width, height| {
            let Ok(mut terminal) = Terminal::new(TestBackend::new(width, height));
            let Ok(_) = terminal.draw(|frame| view.draw(frame));
            terminal.backend().to_string()
        };
        let figures =
            ["1.5k commands/s", "70 µs", "hit ratio 75.0%", "42.0%", "1.2M", "p50=1 p99=9"];
        for text in figures.into_iter().chain([r"\x1b[2J\n"]) {
            assert!(screen(80, 24).contains(text), "no {text} in\n{}", screen(80, 24));
        }
        assert!(!screen(3, 2).contains("commands"));
    }
}
