//! Results as Markdown.

use super::Options;
use super::contender::Contender;
use super::load::CONNECTIONS;
use super::speed::{Figures, Row};
use super::workload::{SMALL_CALL, Target};

/// A table whose first column is text and whose others are figures.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header: Vec<_> = header.iter().map(AsRef::as_ref).collect();
    let rule = "---:|".repeat(header.len() - 1);
    let mut text = format!("| {} |\n|---|{rule}\n", header.join(" | "));
    for row in rows {
        text += &format!("| {} |\n", row.join(" | "));
    }
    text
}

/// Three significant digits, or the whole number.
pub fn number(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

pub fn speed(rows: &[Row], options: &Options) -> String {
    let Options { only, rounds, seconds, .. } = options;
    let mut header = vec!["Workload".to_owned()];
    header.extend(only.iter().map(Contender::to_string));
    let cells = |row: &Row, show: fn(&Figures) -> String| {
        let cell = |who: &Contender| match row.of(*who) {
            Some(Ok(figures)) => show(figures),
            Some(Err(_)) => "cannot".into(),
            None => String::new(),
        };
        let title = row.workload.title.to_owned();
        Vec::from_iter([title].into_iter().chain(only.iter().map(cell)))
    };

    let details = rows.iter().map(|row| {
        cells(row, |figures| {
            let (p99, peak) = (number(figures.p99_millis), figures.peak_mib);
            format!("{:.0} / {p99} / {peak:.0}", figures.per_second)
        })
    });
    let details = table(&header, details);

    let small_call = rows.iter().find(|row| row.workload.name == SMALL_CALL);
    let times = rows.iter().map(|row| {
        let mut cells = cells(row, |figures| number(figures.cpu_micros));
        cells.extend(verdict(row, small_call));
        cells
    });
    header.extend(["Ratio", "Target", "Met"].map(String::from));
    let times = table(&header, times);

    let mut reasons = String::new();
    for row in rows {
        for (who, outcome) in &row.outcomes {
            if let Err(reason) = outcome {
                reasons +=
                    &format!("\n- {who} cannot serve {}: {}", row.workload.title, reason.trim());
            }
        }
    }
    format!(
        "The server's CPU time per request, in µs: the median of {rounds} rounds of {seconds} s or \
         more, with the server on one core and {CONNECTIONS} connections of load on another. The \
         ratio is against the best peer, unless the target says otherwise. hyper answers a \
         constant body, as a floor for the small call.\n\n\
         {times}{reasons}\n\nRequests per second / p99 in ms / peak memory in MiB:\n\n{details}"
    )
}

fn ours(row: &Row) -> Option<&Figures> {
    row.of(Contender::Ours)?.as_ref().ok()
}

/// The cells for the ratio, the target and whether it is met.
fn verdict(row: &Row, small_call: Option<&Row>) -> [String; 3] {
    let against_best_peer = |cost: fn(&Figures) -> f64| {
        let peers = row.served().filter(|(who, _)| who.is_peer());
        let best = peers.map(|(_, figures)| cost(&figures)).reduce(f64::min)?;
        Some(best / cost(ours(row)?))
    };
    let against_small_call = || Some(ours(row)?.cpu_micros / ours(small_call?)?.cpu_micros);
    let (ratio, target, wanted) = match row.workload.target {
        Target::Cheaper(least) => (
            against_best_peer(|figures| figures.cpu_micros),
            format!("{least}x"),
            Some(least..=f64::INFINITY),
        ),
        Target::Faster(least) => (
            against_best_peer(|figures| figures.per_second.recip()),
            format!("{least}x the rate"),
            Some(least..=f64::INFINITY),
        ),
        Target::NearSmallCall(most) => {
            (against_small_call(), format!("within {most}x of our 2026 call"), Some(0.0..=most))
        }
        Target::BesideSmallCall => (against_small_call(), "beside our 2026 call".into(), None),
    };
    let met = ratio.zip(wanted).map(|(ratio, wanted)| wanted.contains(&ratio));
    [
        ratio.map_or_else(String::new, |ratio| format!("{}x", number(ratio))),
        target,
        met.map_or("", |met| if met { "yes" } else { "**no**" }).into(),
    ]
}

#[test]
fn the_ratio_is_against_the_best_peer_that_served() {
    let took =
        |cpu_micros| Ok(Figures { cpu_micros, per_second: 1.0, p99_millis: 1.0, peak_mib: 1.0 });
    let mut row = Row {
        workload: super::workload::small_call(),
        outcomes: vec![
            (Contender::Ours, took(10.0)),
            (Contender::Hyper, took(5.0)),
            (Contender::Rmcp, took(40.0)),
            (Contender::Turbomcp, Err("HTTP 404".into())),
        ],
    };
    assert_eq!(verdict(&row, None), ["4.00x", "3x", "yes"]);
    row.outcomes.push((Contender::TowerMcp, took(25.0)));
    assert_eq!(verdict(&row, None), ["2.50x", "3x", "**no**"]);
}
