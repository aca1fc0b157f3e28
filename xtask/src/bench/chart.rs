//! CPU time per request as an SVG bar chart.

use super::contender::Contender;
use super::report::number;
use super::speed::Row;

const WIDTH: usize = 820;
const BARS_START: usize = 220;
const LONGEST_BAR: f64 = 440.0;
const BAR_PITCH: usize = 13;
const GROUP_GAP: usize = 12;

fn colour(contender: Contender) -> &'static str {
    match contender {
        Contender::Ours => "#d55e00",
        Contender::Rmcp => "#3b6ea5",
        Contender::Turbomcp => "#7fa8cf",
        Contender::TowerMcp => "#6aa89a",
        Contender::Hyper => "#a0a0a0",
    }
}

/// Workloads differ a hundredfold, so each has its own scale.
pub fn draw(rows: &[Row]) -> String {
    let mut shapes = Vec::new();
    let mut y = 48;
    for row in rows {
        let times = row.served().map(|(_, figures)| figures.cpu_micros);
        let slowest = times.fold(0.0, f64::max);
        let (x, title) = (BARS_START - 10, row.workload.title);
        shapes.push(format!(
            r#"<text x="{x}" y="{y}" dy="10" text-anchor="end" font-size="12">{title}</text>"#
        ));
        for (who, outcome) in &row.outcomes {
            let (length, label) = match outcome {
                Ok(figures) => (
                    (LONGEST_BAR * figures.cpu_micros / slowest) as usize,
                    format!("{} µs", number(figures.cpu_micros)),
                ),
                Err(_) => (0, "cannot".into()),
            };
            let (fill, end) = (colour(*who), BARS_START + length);
            shapes.push(format!(
                r#"<rect x="{BARS_START}" y="{y}" width="{length}" height="11" fill="{fill}"/>"#
            ));
            shapes.push(format!(r#"<text x="{end}" y="{y}" dx="5" dy="9">{who}: {label}</text>"#));
            y += BAR_PITCH;
        }
        y += GROUP_GAP;
    }
    let shapes = shapes.join("\n");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="10">
<rect width="{WIDTH}" height="{y}" fill="white"/>
<text x="20" y="26" font-size="14">Server CPU time per request. Shorter is better, and each workload has its own scale.</text>
{shapes}
</svg>
"#
    )
}
