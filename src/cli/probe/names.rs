//! What the name of a logged number says about it.

use crate::spec::Direction;

const HELD_OUT: &str = "val valid validation eval evaluation dev";
const RETURNS: &str = "return returns reward rewards rew score fitness success";
const GAINS: &str = "acc accuracy f auc auroc bleu rouge iou miou dice precision recall psnr";
const LOSSES: &str = "loss error err mse rmse mae perplexity ppl nll wer cer cost regret";
/// With one of these words, a name is that of a setting or of a side statistic.
const ASIDES: &str = "scale coef weight threshold target std var max min best len length clip norm \
    time runtime per factor penalty lr learning steps value policy actor critic qf td entropy kl";
/// The names of steps, in the order in which they are trusted to count a whole training. A plain
/// `step` often starts again in each epoch or episode.
const STEPS: &str = "global_step total_timesteps timesteps timestep total_steps env_steps frames \
    epoch episode step steps iteration iter update round generation";

/// How well a number would do as the score. The later ones are better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Unknown,
    TrainingLoss,
    TrainingGain,
    Return,
    /// Tuning on the test set flatters the result, so validation goes first.
    TestLoss,
    TestGain,
    HeldOutLoss,
    HeldOutGain,
}

impl Fitness {
    pub fn of(name: &str) -> Self {
        let has = |list: &str| has_word(name, list);
        let is_loss = has(LOSSES);
        if has(ASIDES) || !(is_loss || has(RETURNS) || has(GAINS)) {
            return Self::Unknown;
        }
        match (has(HELD_OUT), has("test"), is_loss) {
            (true, _, true) => Self::HeldOutLoss,
            (true, _, false) => Self::HeldOutGain,
            (_, true, true) => Self::TestLoss,
            (_, true, false) => Self::TestGain,
            (_, _, true) => Self::TrainingLoss,
            _ if has(RETURNS) => Self::Return,
            _ => Self::TrainingGain,
        }
    }

    pub fn direction(self) -> Option<Direction> {
        match self {
            Self::Unknown => None,
            Self::TrainingLoss | Self::TestLoss | Self::HeldOutLoss => Some(Direction::Minimize),
            _ => Some(Direction::Maximize),
        }
    }

    /// A figure of the training set is seldom what a study is after, and a better one may follow.
    pub fn is_an_aim(self) -> bool {
        self >= Self::Return
    }

    pub fn is_held_out(self) -> bool {
        self > Self::Return
    }
}

pub fn is_held_out(name: &str) -> bool {
    has_word(name, HELD_OUT) || has_word(name, "test")
}

/// Whether one of the name's words is in this list of words.
pub fn has_word(name: &str, list: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|character: char| !character.is_alphabetic());
    words.any(|word| list.split(' ').any(|known| known == word))
}

/// Whether the text has a word of the name, perhaps misspelt.
pub fn resembles(text: &str, name: &str) -> bool {
    let words = |text: &str| {
        let words = text.split(|character: char| !character.is_alphabetic());
        Vec::from_iter(words.filter(|word| word.len() > 2).map(str::to_lowercase))
    };
    let (ours, theirs) = (words(name), words(text));
    let is_near = |word: &String| {
        theirs
            .iter()
            .any(|other| strsim::damerau_levenshtein(word, other) <= 1)
    };
    ours.iter().any(is_near)
}

/// The name that is most likely the step, if any is one.
pub fn best_step<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let ranked = names.filter_map(|name| Some((step_rank(name)?, name)));
    ranked.min().map(|(_, name)| name)
}

pub fn step_rank(name: &str) -> Option<usize> {
    let last = name.rsplit(['/', '.']).next()?;
    let last = last.to_lowercase().replace([' ', '-'], "_");
    STEPS
        .split(' ')
        .position(|known| known == last.trim_matches('_'))
}
