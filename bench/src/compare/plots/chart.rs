//! Bar and line charts as SVG. They have no background, and colours that show on light and dark.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::compare::record::Record;
use crate::compare::row::figure;

const WIDTH: u32 = 720;
const HEADER_HEIGHT: u32 = 34;
const INK: RGBColor = RGBColor(0x7a, 0x82, 0x8c);
/// Told apart by people with any common kind of colour blindness.
const COLOURS: [RGBColor; 3] =
    [RGBColor(0x1f, 0x8f, 0xe0), RGBColor(0xd5, 0x5e, 0x00), RGBColor(0xcc, 0x79, 0xa7)];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub struct Line<'a> {
    pub name: &'a str,
    pub points: Vec<(f64, f64)>,
}

pub struct Axis {
    pub name: &'static str,
    pub label: fn(f64) -> String,
}

pub enum Scale {
    Linear,
    Logarithmic,
}

/// A group of bars for each record, if there is one.
pub fn bars(title: &str, records: &[&Record]) -> Result<Option<String>> {
    const BAR_HEIGHT: i32 = 15;
    const NAMES_WIDTH: i32 = 130;
    const LONGEST_BAR: f64 = 520.0;
    let medians = records.iter().flat_map(|record| &record.cells).filter_map(|cell| cell.median);
    let Some(highest) = medians.max_by(f64::total_cmp) else { return Ok(None) };
    let servers: Vec<_> = records[0].cells.iter().map(|cell| cell.server.as_str()).collect();
    let group_height = BAR_HEIGHT * (servers.len() as i32 + 1);
    framed(title, &servers, group_height as u32 * records.len() as u32, |area| {
        for (top, record) in (0..).step_by(group_height as usize).zip(records) {
            let middle = top + (group_height - BAR_HEIGHT) / 2;
            area.draw_text(&record.row.name, &text(13, HPos::Right), (NAMES_WIDTH - 8, middle))?;
            for ((place, cell), colour) in (0..).zip(&record.cells).zip(COLOURS) {
                let Some(median) = cell.median else { continue };
                let top = top + place * BAR_HEIGHT;
                let end = NAMES_WIDTH + (LONGEST_BAR * median / highest) as i32;
                let corners = [(NAMES_WIDTH, top), (end, top + BAR_HEIGHT - 2)];
                area.draw(&Rectangle::new(corners, colour.filled()))?;
                area.draw_text(&figure(median), &text(12, HPos::Left), (end + 5, top + 7))?;
            }
        }
        Ok(())
    })
}

/// The lines, if they have points.
pub fn lines(
    title: &str,
    x: Axis,
    (unit, scale): (&str, Scale),
    lines: &[Line],
) -> Result<Option<String>> {
    let points = || lines.iter().flat_map(|line| &line.points);
    let (Some(across), Some(up)) = (span(points().map(|at| at.0)), span(points().map(|at| at.1)))
    else {
        return Ok(None);
    };
    let names: Vec<_> = lines.iter().map(|line| line.name).collect();
    framed(title, &names, 270, |area| match scale {
        Scale::Linear => plot(area, (x, across), (unit, 0.0..up.end * 1.2), lines),
        Scale::Logarithmic => {
            plot(area, (x, across), (unit, (up.start / 1.5..up.end * 1.5).log_scale()), lines)
        }
    })
}

fn plot<Y>(
    area: &Area,
    (x, across): (Axis, Range<f64>),
    (unit, up): (&str, Y),
    lines: &[Line],
) -> Result<()>
where
    Y: AsRangedCoord<Value = f64>,
    Y::CoordDescType: ValueFormatter<f64>,
{
    let mut builder = ChartBuilder::on(area);
    builder.margin(6).margin_right(24).x_label_area_size(42).y_label_area_size(58);
    let mut chart = builder.build_cartesian_2d(across, up)?;
    // Rounding drops the noise that steps of a tenth leave in the last digits, and adding zero
    // drops the sign of a negative zero.
    let tidy = |value: &f64| (value * 1e6).round() / 1e6 + 0.0;
    chart
        .configure_mesh()
        .x_desc(x.name)
        .y_desc(unit)
        .y_labels(7)
        .x_label_formatter(&|value| (x.label)(tidy(value)))
        .y_label_formatter(&|value| tidy(value).to_string())
        .label_style(("sans-serif", 16, &INK))
        .axis_style(INK)
        .bold_line_style(INK.mix(0.2))
        .max_light_lines(0)
        .light_line_style(TRANSPARENT)
        .draw()?;
    // The first line last, so that it lies on top.
    for (line, colour) in lines.iter().zip(COLOURS).rev() {
        chart.draw_series([PathElement::new(line.points.clone(), colour.stroke_width(2))])?;
    }
    Ok(())
}

/// A picture with a title and a legend above what `draw` draws.
fn framed(
    title: &str,
    names: &[&str],
    height: u32,
    draw: impl FnOnce(&Area) -> Result<()>,
) -> Result<Option<String>> {
    let mut svg = String::new();
    {
        let root =
            SVGBackend::with_string(&mut svg, (WIDTH, HEADER_HEIGHT + height)).into_drawing_area();
        let (header, body) = root.split_vertically(HEADER_HEIGHT);
        header.draw_text(title, &text(14, HPos::Left), (4, 12))?;
        let mut right = WIDTH as i32 - 8;
        for (name, colour) in names.iter().zip(&COLOURS).rev() {
            header.draw_text(name, &text(14, HPos::Right).color(colour), (right, 12))?;
            right -= 8 * name.len() as i32 + 12;
        }
        draw(&body)?;
        root.present()?;
    }
    Ok(Some(svg))
}

fn text(pixels: u32, side: HPos) -> TextStyle<'static> {
    // The library's sizes are those of a line, of which a letter takes four fifths.
    TextStyle::from(("sans-serif", pixels * 5 / 4)).color(&INK).pos(Pos::new(side, VPos::Center))
}

fn span(values: impl Iterator<Item = f64> + Clone) -> Option<Range<f64>> {
    Some(values.clone().min_by(f64::total_cmp)?..values.max_by(f64::total_cmp)?)
}
