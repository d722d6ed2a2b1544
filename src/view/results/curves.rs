//! The numbers of a figure: learning curves binned by step, and summarised over seeds that report at different steps.

use std::collections::BTreeMap;

use super::dataset::Dataset;
use super::grouping::{GroupingError, Groups, Headings, ResultsQuery};
use super::seeds::SeedResult;
use super::statistic::Statistic;
use super::summary::Summary;
use crate::primitives::{Report, RunId};
use crate::study::State;
use crate::view::text;

/// Fewer than for a table, since a figure needs an interval at every point and shows it less exactly.
const RESAMPLES: usize = 2000;
/// A curve is reduced to this many points for each bin as soon as it is read, before the bins' edges are known.
const POINTS_PER_BIN: usize = 4;
/// Seeds start and end a little apart, with an episode. An end of a line that is shorter than this share of the line,
/// and that not every seed reaches, is cut off, or the line would jump to the last seed's value.
const RAGGED_SHARE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq)]
pub struct CurveSet {
    pub statistic: Statistic,
    pub line_headings: Headings,
    pub panel_headings: Headings,
    pub panels: Vec<CurvePanel>,
    /// What a reader of the figure must know: the seeds that are not in a line, or not in all of it.
    pub footnotes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CurvePanel {
    pub lines: Vec<MeanCurve>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MeanCurve {
    /// The place of its key in `line_headings`.
    pub key: usize,
    /// The seeds that have a curve and did not fail.
    pub seeds: usize,
    pub failed: usize,
    pub points: Vec<CurvePoint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    pub step: f64,
    pub value: f64,
    /// The 95% interval, where every seed of the line has a value and there are at least two.
    pub interval: Option<[f64; 2]>,
    /// The seeds that have a value here.
    pub n: usize,
}

/// The mean step and the mean reward of some neighbouring reports.
#[derive(Clone, Copy, Debug)]
struct Bin {
    step: f64,
    reward: f64,
    reports: f64,
}

impl CurveSet {
    /// The lines and panels that `new` would give, which is quick to find.
    pub fn headings(
        dataset: &Dataset,
        query: &ResultsQuery,
    ) -> Result<[Headings; 2], GroupingError> {
        Groups::new(dataset, query, "--by").map(|groups| [groups.compared, groups.split])
    }

    /// `read` gets the place of a study, one of its runs, and the number of runs that will be read in all. Only one
    /// whole curve is in memory at a time.
    pub fn new<E: From<GroupingError>>(
        dataset: &Dataset,
        query: &ResultsQuery,
        bins: usize,
        mut read: impl FnMut(usize, RunId, usize) -> Result<Vec<Report>, E>,
    ) -> Result<Self, E> {
        let Groups {
            compared,
            split,
            members,
            mut warnings,
        } = Groups::new(dataset, query, "--by")?;
        // A failed run is left out as it is from a table, since its last reports would bend the line.
        let drawn_run = |seed: &SeedResult| {
            seed.run
                .filter(|run| run.state != State::Failed)
                .map(|run| run.id)
        };
        let total = members
            .values()
            .flatten()
            .filter_map(|seed| drawn_run(&dataset.seeds[*seed]))
            .count();
        let mut panels = Vec::new();
        let mut footnotes = Vec::new();
        let mut not_finite = 0;
        for panel in 0..split.keys.len() {
            let mut lines = Vec::new();
            for (key, seeds) in
                (0..compared.keys.len()).filter_map(|key| Some((key, members.get(&(key, panel))?)))
            {
                let (mut curves, mut exceptions) = (Vec::new(), BTreeMap::<&str, usize>::new());
                for seed in seeds.iter().map(|seed| &dataset.seeds[*seed]) {
                    let reports = drawn_run(seed)
                        .map_or(Ok(Vec::new()), |run| read(seed.study, run, total))?;
                    not_finite += reports
                        .iter()
                        .filter(|report| report.1.finite().is_none())
                        .count();
                    let curve = reduced(&reports, bins * POINTS_PER_BIN);
                    for kind in exceptions_of(seed, !curve.is_empty()) {
                        *exceptions.entry(kind).or_default() += 1;
                    }
                    curves.extend(Some(curve).filter(|curve| !curve.is_empty()));
                }
                footnotes.extend(footnote(
                    [compared.label(key), split.label(panel)],
                    seeds.len(),
                    &exceptions,
                ));
                lines.push((key, curves, exceptions.get("failed").copied().unwrap_or(0)));
            }
            // The lines of a panel share their bins, so that none is smoothed more than another.
            let range = step_range(lines.iter().flat_map(|(_, curves, _)| curves).flatten());
            let line = |(key, curves, failed): (usize, Vec<Vec<Bin>>, usize)| {
                let binned: Vec<_> = curves
                    .into_iter()
                    .map(|curve| merge(curve, range, bins))
                    .collect();
                MeanCurve {
                    key,
                    seeds: binned.len(),
                    failed,
                    points: summarise(&binned, query),
                }
            };
            panels.push(CurvePanel {
                lines: lines.into_iter().map(line).collect(),
            });
        }
        if not_finite > 0 {
            warnings.push(format!(
                "Not finite, and so not drawn: {}.",
                text::count(not_finite, "report")
            ));
        }
        Ok(Self {
            statistic: query.statistic,
            line_headings: compared,
            panel_headings: split,
            panels,
            footnotes,
            warnings,
        })
    }
}

fn exceptions_of(seed: &SeedResult, has_curve: bool) -> impl Iterator<Item = &'static str> {
    let kind = match seed.state() {
        State::Failed => Some("failed"),
        State::Pruned => Some("pruned"),
        _ if !has_curve => Some("missing"),
        State::Running | State::Waiting => Some("unfinished"),
        State::Completed => None,
    };
    kind.into_iter()
        .chain(seed.is_outdated.then_some("outdated"))
}

/// Such as `ppo on Ant-v4: 1 failed of 5 seeds`.
fn footnote(
    [line, panel]: [String; 2],
    seeds: usize,
    exceptions: &BTreeMap<&str, usize>,
) -> Option<String> {
    let kinds: Vec<String> = exceptions
        .iter()
        .map(|(kind, count)| format!("{count} {kind}"))
        .collect();
    let group = if panel.is_empty() {
        line
    } else {
        format!("{line} on {panel}")
    };
    (!kinds.is_empty()).then(|| {
        format!(
            "{group}: {} of {}",
            kinds.join(", "),
            text::count(seeds, "seed")
        )
    })
}

/// The finite reports, merged only if there are more than `most`.
fn reduced(reports: &[Report], most: usize) -> Vec<Bin> {
    let single = |report: &Report| {
        Some(Bin {
            step: report.0.as_f64(),
            reward: report.1.finite()?,
            reports: 1.0,
        })
    };
    let points: Vec<Bin> = reports.iter().filter_map(single).collect();
    if points.len() <= most {
        return points;
    }
    let range = step_range(points.iter());
    merge(points, range, most)
        .into_iter()
        .map(|(_, bin)| bin)
        .collect()
}

fn step_range<'a>(points: impl Iterator<Item = &'a Bin>) -> [f64; 2] {
    points.fold([f64::MAX, f64::MIN], |[first, last], point| {
        [first.min(point.step), last.max(point.step)]
    })
}

/// Merges ascending points into `bins` even bins over a range of steps. Returns those that are not empty, numbered.
fn merge(points: Vec<Bin>, [first, last]: [f64; 2], bins: usize) -> Vec<(usize, Bin)> {
    let mut merged: Vec<(usize, Bin)> = Vec::new();
    for point in points {
        // The first and the last bin are centred on the range's ends, so that a line spans the whole range.
        let number = ((point.step - first) / (last - first) * (bins - 1) as f64).round() as usize;
        match merged.last_mut() {
            Some((latest, bin)) if *latest == number => {
                let reports = bin.reports + point.reports;
                let share = point.reports / reports;
                *bin = Bin {
                    step: mix(bin.step, point.step, share),
                    reward: mix(bin.reward, point.reward, share),
                    reports,
                };
            }
            _ => merged.push((number, point)),
        }
    }
    merged
}

/// The value that lies `share` of the way from one to the other. It is exact for equal values, and never overflows.
fn mix(from: f64, to: f64, share: f64) -> f64 {
    (from * (1.0 - share) + to * share).clamp(from.min(to), from.max(to))
}

/// A point for each bin in which any seed reported, at the mean step of those seeds.
fn summarise(seeds: &[Vec<(usize, Bin)>], query: &ResultsQuery) -> Vec<CurvePoint> {
    let mut steps: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
    for (number, bin) in seeds.iter().flatten() {
        let (step, count) = steps.entry(*number).or_insert((bin.step, 0.0));
        (*step, *count) = (mix(*step, bin.step, (*count + 1.0).recip()), *count + 1.0);
    }
    let point = |(number, (step, _)): (usize, (f64, f64))| {
        let values: Vec<f64> = seeds
            .iter()
            .filter_map(|curve| value_at(curve, number, step))
            .collect();
        let n = values.len();
        let values = [values];
        let summary = Summary::of(&values, query.statistic)?;
        let mut interval = None;
        if n == seeds.len() {
            interval = summary
                .by(query.interval, &values, query.statistic, RESAMPLES)
                .interval;
        }
        Some(CurvePoint {
            step,
            value: summary.value,
            interval,
            n,
        })
    };
    without_ragged_ends(steps.into_iter().filter_map(point).collect(), seeds.len())
}

/// A seed's reward at a step of the bin `number`. It has none before its first bin or after its last.
fn value_at(curve: &[(usize, Bin)], number: usize, step: f64) -> Option<f64> {
    let after = curve.partition_point(|(_, bin)| bin.step < step);
    match (
        after.checked_sub(1).and_then(|before| curve.get(before)),
        curve.get(after),
    ) {
        (Some((_, before)), Some((_, after))) => Some(mix(
            before.reward,
            after.reward,
            (step - before.step) / (after.step - before.step),
        )),
        (before, after) => before
            .or(after)
            .filter(|(own, _)| *own == number)
            .map(|(_, bin)| bin.reward),
    }
}

fn without_ragged_ends(mut points: Vec<CurvePoint>, seeds: usize) -> Vec<CurvePoint> {
    let span = |n: usize| {
        let mut steps = points
            .iter()
            .filter(|point| point.n >= n)
            .map(|point| point.step);
        steps
            .next()
            .map(|first| [first, steps.next_back().unwrap_or(first)])
    };
    if let Some(([first, last], [all_from, all_to])) = span(1).zip(span(seeds)) {
        let slack = RAGGED_SHARE * (last - first);
        let from = if all_from - first <= slack {
            all_from
        } else {
            first
        };
        let to = if last - all_to <= slack { all_to } else { last };
        points.retain(|point| (from..=to).contains(&point.step));
    }
    points
}
