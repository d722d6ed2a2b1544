//! Finds the flag that sets the length of training, in the unit of the script's steps.

use super::ranges::is_among;
use crate::cli::probe::names::has_word;
use crate::cli::script_help::Flag;

/// The likeliest come first. `num_steps` is last, since in RL it is the length of one rollout.
const NAMES: &str = "total_timesteps total_steps max_timesteps num_timesteps n_timesteps timesteps \
    total_frames num_env_steps num_train_steps train_steps training_steps num_episodes n_episodes \
    max_episodes episodes max_steps num_train_epochs max_epochs num_epochs n_epochs epochs \
    max_iters max_iterations num_iterations iterations iters num_updates steps num_steps n_steps";
/// A vector environment or a whole rollout takes the last step past the length.
const OVERSHOOT: f64 = 1.5;

/// What a trial run has shown of the script's steps.
#[derive(Default)]
pub struct StepsSeen {
    pub name: Option<String>,
    pub steps: Vec<f64>,
    /// The run ended by itself, so the last step is that of a whole training.
    pub is_whole: bool,
    /// The reports have no step of their own.
    pub are_counted: bool,
}

/// The flags that may set the length, the likeliest first.
pub fn candidates(flags: &[Flag]) -> Vec<&Flag> {
    let mut found = Vec::new();
    for name in NAMES.split(' ') {
        let has_length = |flag: &&Flag| flag.number().is_some_and(|length| length >= 1.0);
        found.extend(
            flags
                .iter()
                .filter(|flag| flag.plain_name() == name)
                .filter(has_length),
        );
    }
    found
}

/// Whether such a flag is better taken for the length of a rollout, if there is another length.
pub fn may_be_rollout(flag: &Flag) -> bool {
    is_among(&flag.plain_name(), "num_steps n_steps")
}

impl StepsSeen {
    /// Whether nothing speaks against these steps ending at the flag's value. A pruner with another
    /// unit than the reports' would judge every run in its first moments.
    pub fn end_at(&self, flag: &Flag) -> bool {
        let length = flag.number().unwrap_or_default();
        let Some(last) = self.steps.iter().copied().reduce(f64::max) else {
            return !self.are_counted;
        };
        if self.is_whole {
            return (length / 2.0..=length * OVERSHOOT).contains(&last);
        }
        let has_same_unit = match &self.name {
            Some(name) => unit(name) == unit(&flag.name),
            // Epochs are counted one by one.
            None if unit(&flag.name) == "epoch" => {
                self.steps[0] <= 1.0 && last <= self.steps.len() as f64
            }
            None => true,
        };
        has_same_unit && last <= length
    }
}

fn unit(name: &str) -> &'static str {
    if has_word(name, "epoch epochs") {
        "epoch"
    } else if has_word(name, "episode episodes") {
        "episode"
    } else if has_word(name, "iter iters iteration iterations update updates") {
        "iteration"
    } else {
        "step"
    }
}
