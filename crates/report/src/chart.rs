//! Line charts, as SVG.

use plotters::prelude::*;
use serde::Deserialize;

/// The series' colours: Okabe and Ito's, which most colour-blind readers can tell apart, and then some darker ones.
const COLOURS: [u32; 12] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x222222, 0x882255, 0x999933, 0x332288, 0x888888,
    0x661100,
];

/// A line chart: the axes' titles, and each series' name and points.
#[derive(Deserialize)]
pub(crate) struct Chart {
    x: String,
    y: String,
    series: Vec<(String, Vec<(f64, f64)>)>,
}

pub(crate) fn colour(series: usize) -> u32 {
    COLOURS[series % COLOURS.len()]
}

impl Chart {
    fn range(&self, coordinate: fn(&(f64, f64)) -> f64, margin: f64) -> std::ops::Range<f64> {
        let values = || self.series.iter().flat_map(|(_, points)| points).map(coordinate);
        let min = values().fold(f64::MAX, f64::min);
        let max = values().fold(f64::MIN, f64::max);
        let margin = if max > min { margin * (max - min) } else { 1.0 };
        min - margin..max + margin
    }

    /// Draws the chart. It has no legend, since a page wraps long names better.
    pub fn svg(&self) -> Result<String, Box<dyn std::error::Error>> {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (440, 280)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .x_label_area_size(42)
            .y_label_area_size(52)
            .build_cartesian_2d(self.range(|point| point.0, 0.02), self.range(|point| point.1, 0.06))?;
        let tick = |value: &f64| ((value * 1e6).round() / 1e6 + 0.0).to_string();
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&self.x).y_desc(&self.y).x_labels(6).y_labels(6).x_label_formatter(&tick).y_label_formatter(&tick);
        mesh.label_style(("sans-serif", 15)).max_light_lines(0).bold_line_style(BLACK.mix(0.1)).draw()?;
        for (index, (_, points)) in self.series.iter().enumerate() {
            let [_, red, green, blue] = colour(index).to_be_bytes();
            let style = RGBColor(red, green, blue).filled().stroke_width(2);
            chart.draw_series(LineSeries::new(points.iter().copied(), style).point_size(if points.len() < 20 {
                3
            } else {
                0
            }))?;
        }
        drop((chart, area));
        Ok(svg)
    }
}
