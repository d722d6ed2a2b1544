//! `tune plot`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::Usage;
use super::table::{RunSelection, warn};
use crate::export::figure::{self, FigureOptions, MOST_LINES, MOST_PANELS};
use crate::journal;
use crate::spec::Direction;
use crate::study::Study;
use crate::terminal;
use crate::view::results::{self, CurveSet, Dataset, Headings, Statistic};

/// Where no bar can be drawn, as in a log, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(
    after_help = "Besides the parameters, a name may be study, trial, seed, purpose, outdated or role.

Examples:
  tune plot
  tune plot study.toml --by algo --facet env --output curves.pdf
  tune plot ppo.toml sac.toml --by study --facet env --stat iqm --output curves.png"
)]
pub struct PlotArgs {
    /// The parameters that tell the lines apart [default: those that a grid varies, or a search's finalists]
    #[arg(long, value_name = "P[,P]", value_delimiter = ',')]
    by: Vec<String>,
    /// The parameter with a panel for each of its values [default: the task, if there is one]
    #[arg(long, value_name = "P")]
    facet: Option<String>,
    #[command(flatten)]
    selection: RunSelection,
    /// The file to write: .svg, .pdf or .png, or .csv for the numbers [default: named after the study, such as train-curves.png]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many bins a panel's steps are cut into; fewer give smoother lines
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(2..=1000))]
    bins: u16,
    /// Draw rewards on a logarithmic scale
    #[arg(long)]
    log: bool,
    /// The figure's width [default: 6.75, or 3.25 for a single panel]
    #[arg(long, value_name = "INCHES", value_parser = inches)]
    width: Option<f64>,
    /// The label under the steps
    #[arg(long, value_name = "TEXT", default_value = "Step")]
    x_label: String,
    /// The label beside the rewards [default: the metric and the statistic]
    #[arg(long, value_name = "TEXT")]
    y_label: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum FigureFormat {
    Svg,
    Pdf,
    Png,
    Csv,
}

fn inches(word: &str) -> Result<f64, &'static str> {
    word.parse()
        .ok()
        .filter(|inches| (2.0..=40.0).contains(inches))
        .ok_or("a width is between 2 and 40 inches")
}

pub fn execute(args: PlotArgs) -> anyhow::Result<ExitCode> {
    let format = args
        .output
        .as_deref()
        .map_or(Ok(FigureFormat::Png), check_output)?;
    let opened = args.selection.open()?;
    let output = args
        .output
        .unwrap_or_else(|| format!("{}-curves.png", results::study_name(&opened.dirs[0])).into());
    let named = opened.named();
    let dataset = args.selection.dataset(&opened, &named)?;
    let query = args.selection.query(args.by, args.facet);
    let [lines, panels] = CurveSet::headings(&dataset, &query).map_err(|error| Usage(error.0))?;
    if format != FigureFormat::Csv {
        check_size(&lines, MOST_LINES, "lines")?;
        check_size(&panels, MOST_PANELS, "panels")?;
    }
    let mut progress = ReadingProgress::new();
    let curves = CurveSet::new(&dataset, &query, args.bins.into(), |study, run, total| {
        progress.advance(total);
        let metric = dataset.metric.as_ref().map(|metric| metric.name.as_str());
        anyhow::Ok(journal::curves::Curve::open(&opened.dirs[study], run)?.series(metric)?)
    });
    progress.bar.finish_and_clear();
    let mut curves = curves?;
    let points = || {
        curves
            .panels
            .iter()
            .flat_map(|panel| &panel.lines)
            .flat_map(|line| &line.points)
    };
    anyhow::ensure!(
        points().next().is_some(),
        "there is no curve to draw: these runs have failed or have not reported"
    );
    if args.log && points().any(|point| point.value <= 0.0) {
        return Err(Usage(
            "`--log` needs rewards above zero, and these curves go lower".to_owned(),
        )
        .into());
    }
    let y_label = args
        .y_label
        .unwrap_or_else(|| y_label(&dataset, &opened.studies[0], query.statistic));
    let options = FigureOptions {
        width: args.width,
        x_label: args.x_label,
        y_label,
        is_log: args.log,
    };
    let (bytes, lacking) = match format {
        FigureFormat::Svg => (
            figure::draw(&curves, &options)?.svg.into_bytes(),
            Default::default(),
        ),
        FigureFormat::Pdf => figure::draw(&curves, &options)?.pdf()?,
        FigureFormat::Png => figure::draw(&curves, &options)?.png()?,
        FigureFormat::Csv => (figure::csv(&curves)?, Default::default()),
    };
    if !lacking.is_empty() {
        let characters: String = lacking.into_iter().collect();
        curves.warnings.push(format!(
            "The font lacks {characters}, so boxes stand in. An SVG file keeps such text."
        ));
    }
    warn(&[curves.warnings, curves.footnotes].concat());
    std::fs::write(&output, bytes).with_context(|| format!("cannot write {}", output.display()))?;
    let _ = writeln!(std::io::stderr(), "Wrote {}", terminal::path(&output));
    Ok(ExitCode::SUCCESS)
}

/// This comes first, since reading the curves can take a while.
fn check_output(path: &Path) -> Result<FigureFormat, Usage> {
    let format = match path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .as_str()
    {
        "svg" => FigureFormat::Svg,
        "pdf" => FigureFormat::Pdf,
        "png" => FigureFormat::Png,
        "csv" => FigureFormat::Csv,
        _ => {
            return Err(Usage(format!(
                "{} must end in .svg, .pdf, .png or .csv",
                path.display()
            )));
        }
    };
    match path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
    {
        Some(folder) => Err(Usage(format!(
            "cannot write {}: there is no folder {}",
            path.display(),
            folder.display()
        ))),
        None => Ok(format),
    }
}

fn check_size(headings: &Headings, most: usize, things: &str) -> Result<(), Usage> {
    match headings.keys.len() {
        count if count > most => Err(Usage(format!(
            "`{}` gives {count} {things}, and a figure holds at most {most}\n  = hint: choose some with `--where`, or \
             write the numbers to a .csv file",
            headings.names.join(",")
        ))),
        _ => Ok(()),
    }
}

/// Such as `Reward (IQM)`.
fn y_label(dataset: &Dataset, study: &Study, statistic: Statistic) -> String {
    let unnamed = if study.spec.direction == Direction::Maximize {
        "Reward"
    } else {
        "Score"
    };
    format!(
        "{} ({})",
        dataset.metric_name().unwrap_or(unnamed),
        statistic.name()
    )
}

/// Counts the curves that have been read: as a bar on a terminal, and elsewhere as a line now and then.
struct ReadingProgress {
    bar: ProgressBar,
    last_line: Instant,
}

impl ReadingProgress {
    fn new() -> Self {
        let style =
            ProgressStyle::with_template("Reading curves {wide_bar} {pos}/{len}, {eta} left");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            bar,
            last_line: Instant::now(),
        }
    }

    fn advance(&mut self, total: usize) {
        self.bar.set_length(total as u64);
        self.bar.inc(1);
        if self.bar.is_hidden() && self.last_line.elapsed() >= LINE_INTERVAL {
            let _ = writeln!(
                std::io::stderr(),
                "Reading curve {} of {total}",
                self.bar.position()
            );
            self.last_line = Instant::now();
        }
    }
}
