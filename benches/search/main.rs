//! Measures the search on the pure engine in virtual time. `docs/performance.md` has the method.

mod landscape;
mod play;
mod table;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tune::space::Params;

use landscape::Landscape;
use play::Game;
use table::Table;

/// A tuning problem with a known answer. Higher rewards are better, and steps count from 1.
trait Task {
    /// The lines of `[space]`.
    fn space(&self) -> String;
    fn steps(&self) -> usize;
    fn train(&self, params: &Params, rng: &mut ChaCha8Rng) -> Training;
    /// 0 for the best configuration, 1 for the median one.
    fn regret(&self, params: &Params) -> f64;
}

struct Training {
    /// Empty for a run that crashes at its first step.
    rewards: Vec<f64>,
    /// Of a step; 1 on average.
    cost: f64,
}

/// Prints the mean regret of the recommended trial, by group of tasks and budget.
#[derive(Parser)]
struct Options {
    /// A folder of recorded curves, to use beside the built-in landscapes
    #[arg(long)]
    curves: Option<PathBuf>,
    /// Passed on to the study
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// In full trainings, ascending
    #[arg(long, value_delimiter = ',', default_value = "10,14,20,40")]
    budgets: Vec<f64>,
    #[arg(long, default_value_t = 30)]
    repeats: u64,
    #[arg(long, default_value_t = 4)]
    workers: u32,
    /// Another number draws other landscapes and seeds
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Only these groups
    #[arg(long, value_delimiter = ',')]
    groups: Vec<String>,
    /// Time the sampler's proposals instead
    #[arg(long)]
    timing: bool,
    /// Given by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let out = &mut std::io::stdout();
    if options.timing {
        time_proposals(&options, out)
    } else {
        measure_regret(&options, out)
    }
}

fn measure_regret(options: &Options, out: &mut impl Write) -> anyhow::Result<()> {
    let tables = options
        .curves
        .as_deref()
        .map_or(Ok(Vec::new()), Table::load_all)?;
    // By group and task, a row of regrets for each study.
    let mut groups: BTreeMap<String, BTreeMap<usize, Vec<Vec<f64>>>> = BTreeMap::new();
    for repeat in 0..options.repeats {
        let seed = u64::from(options.seed) << 32 | repeat;
        let landscapes = Landscape::draw_all(&mut ChaCha8Rng::seed_from_u64(seed));
        let tasks = tables
            .iter()
            .map(|table| (table.group.as_str(), table as &dyn Task));
        let tasks = tasks.chain(
            landscapes
                .iter()
                .map(|landscape| (landscape.group(), landscape as &dyn Task)),
        );
        for (index, (group, task)) in tasks.enumerate() {
            if options.groups.is_empty() || options.groups.iter().any(|wanted| wanted == group) {
                let study_seed = (seed.wrapping_mul(1009) + index as u64) & (u64::MAX >> 1);
                let mut game = Game::new(task, options.workers, study_seed, &options.set)?;
                let row = options
                    .budgets
                    .iter()
                    .map(|budget| game.regret_at(*budget))
                    .collect();
                groups
                    .entry(group.to_owned())
                    .or_default()
                    .entry(index)
                    .or_default()
                    .push(row);
            }
        }
    }
    let heads: String = options
        .budgets
        .iter()
        .map(|budget| format!("{:>15}", format!("B={budget}")))
        .collect();
    writeln!(out, "{:12}{heads}", "")?;
    for (group, tasks) in &groups {
        let cell = |column: usize| {
            let each = tasks
                .values()
                .map(|rows| mean_and_its_variance(rows.iter().map(|row| row[column])));
            let (sum, variance) = each.fold((0.0, 0.0), |total, task| {
                (total.0 + task.0, total.1 + task.1)
            });
            format!(
                "  {:.4}±{:.4}",
                sum / tasks.len() as f64,
                variance.sqrt() / tasks.len() as f64
            )
        };
        writeln!(
            out,
            "{group:12}{}",
            (0..options.budgets.len()).map(cell).collect::<String>()
        )?;
    }
    Ok(())
}

fn mean_and_its_variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (
        mean,
        values.map(|value| (value - mean).powi(2)).sum::<f64>() / count / (count - 1.0).max(1.0),
    )
}

fn time_proposals(options: &Options, out: &mut impl Write) -> anyhow::Result<()> {
    const SAMPLE: usize = 100;
    let landscape = Landscape::draw(
        landscape::Shape::Hills,
        12,
        0.08,
        &mut ChaCha8Rng::seed_from_u64(0),
    );
    let mut game = Game::new(&landscape, options.workers, 0, &options.set)?;
    for trials in [100, 500, 1000, 5000] {
        let mut times = game.proposal_times(trials)[trials - SAMPLE..trials].to_vec();
        times.sort();
        writeln!(
            out,
            "{trials:5} trials: median {:.2?}, longest {:.2?}",
            times[SAMPLE / 2],
            times[SAMPLE - 1]
        )?;
    }
    Ok(())
}
