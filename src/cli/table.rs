//! `tune table`, and the arguments that `tune plot` shares with it.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::probe::names::Fitness;
use super::{Usage, load};
use crate::export::table;
use crate::journal;
use crate::study::Study;
use crate::terminal;
use crate::view::results::{
    self, Dataset, GroupingError, IntervalMethod, NamedStudy, OtherMetric, ResultsQuery,
    ResultsTable, Statistic,
};

#[derive(clap::Args)]
#[command(
    after_help = "Besides the parameters, a name may be study, trial, seed, purpose, outdated or role.

Examples:
  tune table
  tune table study.toml --rows algo --columns env --stat iqm
  tune table ppo.toml sac.toml --rows study --columns env --where lr=3e-4 --format latex > results.tex"
)]
pub struct TableArgs {
    /// The parameters that tell the rows apart [default: those that a grid varies, or a search's finalists]
    #[arg(long, value_name = "P[,P]", value_delimiter = ',')]
    rows: Vec<String>,
    /// The parameter with a column for each of its values [default: the task, if there is one]
    #[arg(long, value_name = "P")]
    columns: Option<String>,
    #[command(flatten)]
    selection: RunSelection,
    /// The scores that count as 0 and 1 in a column, for the aggregate [default: its lowest and highest]
    #[arg(long, value_name = "COLUMN=LOW,HIGH", value_parser = named_range)]
    range: Vec<(String, [f64; 2])>,
    /// How to write the table
    #[arg(long, value_enum, default_value = "text")]
    format: TableFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TableFormat {
    Text,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "tex")]
    Latex,
    Csv,
    Json,
}

/// Which runs to summarise, and by which statistic.
#[derive(clap::Args)]
pub struct RunSelection {
    /// Study files or study directories
    #[arg(value_name = "STUDY", required = true)]
    studies: Vec<PathBuf>,
    /// Show this one of the runs' `metrics` in place of their reward
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// The statistic over seeds; iqm is the mean of the middle half
    #[arg(long, value_enum, default_value = "mean")]
    stat: StatisticName,
    /// How 95% intervals are found
    #[arg(long, value_enum, default_value = "t")]
    interval: IntervalName,
    /// Take only the runs with this value; may be repeated
    #[arg(long = "where", value_name = "P=V", value_parser = condition)]
    conditions: Vec<(String, String)>,
    /// Treat runs that differ in these parameters as seeds of one configuration
    #[arg(long, value_name = "P[,P]", value_delimiter = ',')]
    pool: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StatisticName {
    Mean,
    Iqm,
    Median,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum IntervalName {
    /// Student's t and its kin, which hold at any number of seeds
    T,
    /// The stratified bootstrap of rliable, which is too narrow with few seeds
    #[value(alias = "bootstrap")]
    Rliable,
}

/// The studies that were named, with their directories.
pub struct OpenedStudies {
    pub dirs: Vec<PathBuf>,
    pub studies: Vec<Study>,
    names: Vec<String>,
}

impl OpenedStudies {
    pub fn named(&self) -> Vec<NamedStudy<'_>> {
        self.names
            .iter()
            .cloned()
            .zip(&self.studies)
            .map(|(name, study)| NamedStudy { name, study })
            .collect()
    }
}

impl RunSelection {
    pub fn open(&self) -> anyhow::Result<OpenedStudies> {
        let dirs = self
            .studies
            .iter()
            .map(|study| load::study_dir(study))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        if let Some(twice) = dirs.iter().find(|dir| !seen.insert(*dir)) {
            return Err(Usage(format!(
                "the study in {} is named twice",
                terminal::path(twice)
            ))
            .into());
        }
        let mut names: Vec<String> = dirs.iter().map(|dir| results::study_name(dir)).collect();
        if names.iter().collect::<HashSet<_>>().len() < names.len() {
            names = self
                .studies
                .iter()
                .map(|study| study.to_string_lossy().into_owned())
                .collect();
        }
        let studies = dirs
            .iter()
            .map(|dir| journal::read(dir))
            .collect::<Result<_, _>>()?;
        Ok(OpenedStudies {
            dirs,
            studies,
            names,
        })
    }

    /// `named` are the `opened` studies.
    pub fn dataset<'a>(
        &self,
        opened: &OpenedStudies,
        named: &'a [NamedStudy<'a>],
    ) -> anyhow::Result<Dataset<'a>> {
        let dataset = Dataset::new(named);
        let is_reward = |name: &&String| dataset.metric_name() == Some(name) || *name == "reward";
        let Some(name) = self.metric.as_ref().filter(|name| !is_reward(name)) else {
            return Ok(dataset);
        };
        let declared = opened
            .studies
            .iter()
            .find_map(|study| study.spec.metric.also.get(name));
        let metric = OtherMetric {
            name: name.clone(),
            direction: declared.copied().or(Fitness::of(name).direction()),
        };
        let read = |study: usize, run| {
            anyhow::Ok(journal::curves::Curve::open(&opened.dirs[study], run)?.last_metrics()?)
        };
        dataset
            .with_metric(metric, read)
            .map_err(|error| match error.downcast() {
                Ok(GroupingError(cause)) => Usage(cause).into(),
                Err(other) => other,
            })
    }

    pub fn query(self, compared: Vec<String>, split: Option<String>) -> ResultsQuery {
        let statistic = match self.stat {
            StatisticName::Mean => Statistic::Mean,
            StatisticName::Iqm => Statistic::Iqm,
            StatisticName::Median => Statistic::Median,
        };
        ResultsQuery {
            compared,
            split,
            conditions: self.conditions,
            pooled: self.pool,
            statistic,
            interval: match self.interval {
                IntervalName::T => IntervalMethod::SmallSample,
                IntervalName::Rliable => IntervalMethod::Bootstrap,
            },
        }
    }
}

fn condition(word: &str) -> Result<(String, String), &'static str> {
    let (name, value) = word
        .split_once('=')
        .ok_or("write a name and a value, such as lr=0.001")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn named_range(word: &str) -> Result<(String, [f64; 2]), &'static str> {
    let parsed = word.rsplit_once('=').and_then(|(name, ends)| {
        let (zero, one) = ends.split_once(',')?;
        Some((
            name.to_owned(),
            [zero.trim().parse().ok()?, one.trim().parse().ok()?],
        ))
    });
    let is_sound =
        |(_, [zero, one]): &(String, [f64; 2])| zero.is_finite() && one.is_finite() && zero < one;
    parsed
        .filter(is_sound)
        .ok_or("write a column and two ascending numbers, such as Hopper-v4=0,3500")
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        let _ = writeln!(std::io::stderr(), "warning: {warning}");
    }
}

pub fn execute(args: TableArgs) -> anyhow::Result<ExitCode> {
    let opened = args.selection.open()?;
    let named = opened.named();
    let dataset = args.selection.dataset(&opened, &named)?;
    let query = args.selection.query(args.rows, args.columns);
    let results =
        ResultsTable::new(&dataset, &query, &args.range).map_err(|error| Usage(error.0))?;
    let written = match args.format {
        TableFormat::Text => table::text(&results).into_bytes(),
        TableFormat::Markdown => table::markdown(&results).into_bytes(),
        TableFormat::Latex => table::latex(&results).into_bytes(),
        TableFormat::Csv => table::csv(&results, std::io::stdout().is_terminal())?,
        TableFormat::Json => {
            let mut written = Vec::new();
            crate::export::json::write(&mut written, &table::json(&results))?;
            written
        }
    };
    // The other formats show the warnings themselves.
    if matches!(args.format, TableFormat::Latex | TableFormat::Csv) {
        warn(&results.warnings);
    }
    std::io::stdout().write_all(&written)?;
    Ok(ExitCode::SUCCESS)
}
