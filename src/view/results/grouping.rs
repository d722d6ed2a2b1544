//! Chooses seeds and sorts them into groups by the names that the user gave, and refuses a group that mixes unlike runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::dataset::{BuiltIn, Dataset, NamedStudy};
use super::factor::{Factor, Level};
use super::seeds::SetAside;
use super::statistic::Statistic;
use super::summary::IntervalMethod;
use crate::space;
use crate::study::{Purpose, Run, State};
use crate::view::text;

/// An error lists at most this many choices.
const MOST_LISTED: usize = 40;

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct ResultsQuery {
    /// The names that tell the rows of a table apart, or the lines of a figure. With none, they are
    /// a grid's varied parameters or a search's finalists.
    pub compared: Vec<String>,
    /// The name that tells the columns of a table apart, or the panels of a figure. By default it is the task.
    pub split: Option<String>,
    /// Names with a value that runs must have. Of several values for one name, any will do.
    pub conditions: Vec<(String, String)>,
    /// The names whose values may be mixed in a group.
    pub pooled: Vec<String>,
    pub statistic: Statistic,
    pub interval: IntervalMethod,
}

/// The query does not fit the studies. The message names the choices.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct GroupingError(pub String);

/// The rows of a table or its columns, or the lines of a figure or its panels.
#[derive(Clone, Debug, PartialEq)]
pub struct Headings {
    pub names: Vec<String>,
    /// Each has a level for each name. With no names there is one, which is empty.
    pub keys: Vec<Vec<Level>>,
}

impl Headings {
    /// Such as `ppo, lr=0.001`. Only text speaks for itself, so any other value gets its name.
    pub fn label(&self, key: usize) -> String {
        let part = |(name, level): (&String, &Level)| match &level.value {
            Some(space::Value::Text(text)) if text.parse::<f64>().is_err() => level.label.clone(),
            _ => format!("{}={}", text::printable(name), level.label),
        };
        self.names
            .iter()
            .zip(&self.keys[key])
            .map(part)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

pub(super) struct Groups {
    pub compared: Headings,
    pub split: Headings,
    /// The places of the seeds in each group that has any, by its keys in `compared` and in `split`.
    pub members: BTreeMap<(usize, usize), Vec<usize>>,
    pub warnings: Vec<String>,
}

impl Groups {
    /// `flag` is the option that gave `query.compared`, for the hint of an error.
    pub fn new(dataset: &Dataset, query: &ResultsQuery, flag: &str) -> Result<Self, GroupingError> {
        if dataset.seeds.is_empty() {
            return Err(GroupingError("nothing has run yet".to_owned()));
        }
        let is_free =
            |name: &&String| !query.compared.contains(name) && !query.pooled.contains(name);
        let split = query
            .split
            .as_ref()
            .or(dataset.task_parameter().filter(is_free))
            .cloned();
        let find_all = |names: &[String]| {
            names
                .iter()
                .map(|name| find(dataset, name))
                .collect::<Result<Vec<_>, _>>()
        };
        let mut compared = find_all(&query.compared)?;
        let split = find_all(split.as_slice())?;
        let pooled = find_all(&query.pooled)?;
        if compared.is_empty() {
            compared = dataset.usual_comparison();
            compared.retain(|factor| !split.contains(factor) && !pooled.contains(factor));
        }
        if compared.is_empty() {
            compared.push(dataset.built_in(BuiltIn::Study));
        }
        let mut named = BTreeSet::new();
        if let Some(twice) = compared
            .iter()
            .chain(&split)
            .find(|factor| !named.insert(**factor))
        {
            return Err(GroupingError(format!(
                "`{}` is named twice",
                dataset.factors[*twice].name
            )));
        }
        let conditions = conditions(dataset, query)?;
        named.extend(conditions.keys().chain(&pooled));
        let meets = |seed: &usize| {
            conditions
                .iter()
                .all(|(factor, levels)| levels.contains(&dataset.factors[*factor].of_seed[*seed]))
        };
        let mut chosen: Vec<usize> = (0..dataset.seeds.len()).filter(meets).collect();
        let role = dataset.built_in(BuiltIn::Role);
        if named.contains(&role) {
            let Factor {
                levels, of_seed, ..
            } = &dataset.factors[role];
            chosen.retain(|seed| levels[of_seed[*seed]].value.is_some());
            if chosen.is_empty() && conditions.is_empty() {
                return Err(GroupingError("no trial can be the best yet".to_owned()));
            }
        }
        let mut warnings = dataset.warnings.clone();
        warnings.extend(leave_out_what_is_set_aside(dataset, &named, &mut chosen));
        if chosen.is_empty() {
            return Err(GroupingError(
                "no run meets all the conditions of `--where`".to_owned(),
            ));
        }
        let ((compared, rows), (split, columns)) = (
            headings(dataset, &compared, &chosen),
            headings(dataset, &split, &chosen),
        );
        let mut members: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        for (key, seed) in rows.into_iter().zip(columns).zip(&chosen) {
            members.entry(key).or_default().push(*seed);
        }
        let purpose = dataset.built_in(BuiltIn::Purpose);
        if named.contains(&purpose) {
            refuse_mixtures(dataset, &members, &pooled, flag)?;
        } else {
            refuse_mixtures(
                dataset,
                &members,
                &[pooled.as_slice(), &[purpose]].concat(),
                flag,
            )?;
            warnings.extend(choose_confirmations(
                dataset,
                &mut members,
                pooled.is_empty(),
            ));
        }
        warnings.extend(leave_out_duplicates(dataset, &mut members));
        Ok(Self {
            compared,
            split,
            members,
            warnings,
        })
    }
}

fn find(dataset: &Dataset, name: &str) -> Result<usize, GroupingError> {
    dataset
        .factors
        .iter()
        .position(|factor| factor.name == name.trim())
        .ok_or_else(|| {
            let names = list(
                dataset.factors.iter().map(|factor| &factor.name),
                usize::MAX,
            );
            GroupingError(format!(
                "there is no parameter `{name}`\n  = hint: the choices are {names}"
            ))
        })
}

/// The levels that each factor may have.
fn conditions(
    dataset: &Dataset,
    query: &ResultsQuery,
) -> Result<BTreeMap<usize, BTreeSet<usize>>, GroupingError> {
    let mut allowed: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for (name, typed) in &query.conditions {
        let place = find(dataset, name)?;
        let Factor { name, levels, .. } = &dataset.factors[place];
        let level = |typed: &str| {
            let exact = levels.iter().position(|level| level.name == typed);
            exact
                .or_else(|| {
                    levels
                        .iter()
                        .position(|level| level.answers_to(typed.trim()))
                })
                .ok_or_else(|| {
                    let values = list(levels.iter().map(|level| &level.label), MOST_LISTED);
                    GroupingError(format!(
                        "`{name}` is never `{typed}`\n  = hint: its values are {values}"
                    ))
                })
        };
        // A comma separates values, unless it is part of one.
        let meant = level(typed)
            .map(|one| vec![one])
            .or_else(|_| typed.split(',').map(level).collect())?;
        allowed.entry(place).or_default().extend(meant);
    }
    Ok(allowed)
}

/// Runs that no longer count are shown only to a user who names what sets them apart.
fn leave_out_what_is_set_aside(
    dataset: &Dataset,
    named: &BTreeSet<usize>,
    chosen: &mut Vec<usize>,
) -> Vec<String> {
    let kinds = [
        (SetAside::Outdated, BuiltIn::Outdated, "from before an edit"),
        (
            SetAside::RemovedValue,
            BuiltIn::Trial,
            "with values that the study no longer has",
        ),
        (
            SetAside::RemovedSeed,
            BuiltIn::Seed,
            "on seeds that the study no longer has",
        ),
    ];
    let mut notes = Vec::new();
    for (kind, factor, description) in kinds {
        let factor = dataset.built_in(factor);
        let is_kept = |seed: &usize| dataset.seeds[*seed].set_aside != Some(kind);
        let count = chosen.iter().filter(|seed| !is_kept(seed)).count();
        if count > 0 && count < chosen.len() && !named.contains(&factor) {
            chosen.retain(is_kept);
            let runs = text::count(count, "run");
            let name = &dataset.factors[factor].name;
            notes.push(format!(
                "Left out: {runs} {description}. `--where {name}=…` shows them."
            ));
        }
    }
    notes
}

/// A finalist was chosen for its own runs' scores, which are therefore too good, so its confirmation
/// takes their place. A group that pools configurations has confirmations of only some, and keeps
/// its own runs.
fn choose_confirmations(
    dataset: &Dataset,
    members: &mut BTreeMap<(usize, usize), Vec<usize>>,
    are_alike: bool,
) -> Option<String> {
    let is_confirmation = |seed: &usize| dataset.seeds[*seed].purpose == Purpose::Confirm;
    let mut used = 0;
    let mut unused = 0;
    for group in members.values_mut() {
        let has_score = group
            .iter()
            .any(|seed| is_confirmation(seed) && dataset.seeds[*seed].score.is_some());
        let is_confirmed = (has_score && are_alike) || group.iter().all(is_confirmation);
        let confirmations = group.iter().filter(|seed| is_confirmation(seed)).count();
        if is_confirmed {
            used += confirmations
        } else {
            unused += confirmations
        }
        group.retain(|seed| is_confirmation(seed) == is_confirmed);
    }
    let name = &dataset.factors[dataset.built_in(BuiltIn::Purpose)].name;
    if used > 0 {
        let runs = text::count(used, "confirmation run");
        Some(format!(
            "The finalists are shown by {runs}, in place of their other runs. `--where {name}=…` chooses."
        ))
    } else if unused > 0 {
        let runs = text::count(unused, "confirmation run");
        Some(format!(
            "Left out: {runs}. `--where {name}=confirm` shows confirmations in place of the other runs."
        ))
    } else {
        None
    }
}

/// A search may try the same values twice. On the same seed that is no second sample, and would narrow the interval.
/// Nor is a seed that the script ignores.
fn leave_out_duplicates(
    dataset: &Dataset,
    members: &mut BTreeMap<(usize, usize), Vec<usize>>,
) -> Option<String> {
    let mut duplicates = 0;
    for group in members.values_mut() {
        let before = group.len();
        let mut seen = HashSet::new();
        group.retain(|seed| {
            let seed = &dataset.seeds[*seed];
            let mut params = seed.params.clone();
            let mut given_seed = Some(seed.seed);
            if seed.ignores_seed {
                params
                    .retain(|name, _| !dataset.assessments[seed.study].layout.seeds.contains(name));
                given_seed = None;
            }
            seed.score.is_none() || seen.insert((seed.study, given_seed, space::identity(&params)))
        });
        duplicates += before - group.len();
    }
    (duplicates > 0).then(|| {
        format!(
            "Left out: {} with the values of another, and its seed or its very curve.",
            text::count(duplicates, "run")
        )
    })
}

/// The headings, and for each chosen seed the place of its key.
fn headings(dataset: &Dataset, factors: &[usize], chosen: &[usize]) -> (Headings, Vec<usize>) {
    let factors = || factors.iter().map(|factor| &dataset.factors[*factor]);
    let key = |seed: &usize| {
        factors()
            .map(|factor| factor.of_seed[*seed])
            .collect::<Vec<_>>()
    };
    let keys: Vec<Vec<usize>> = chosen
        .iter()
        .map(key)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let levels = |key: &Vec<usize>| {
        factors()
            .zip(key)
            .map(|(factor, level)| factor.levels[*level].clone())
            .collect()
    };
    let names = factors().map(|factor| factor.name.clone()).collect();
    let places = chosen
        .iter()
        .map(key)
        .map(|key| keys.partition_point(|other| *other < key))
        .collect();
    (
        Headings {
            names,
            keys: keys.iter().map(levels).collect(),
        },
        places,
    )
}

/// The runs of a group may differ only in their seed and in what the user has chosen to pool.
fn refuse_mixtures(
    dataset: &Dataset,
    members: &BTreeMap<(usize, usize), Vec<usize>>,
    pooled: &[usize],
    flag: &str,
) -> Result<(), GroupingError> {
    let may_differ = |place: usize| {
        let is_no_setting = [BuiltIn::Trial, BuiltIn::Seed, BuiltIn::Role]
            .map(|kind| dataset.built_in(kind))
            .contains(&place);
        // An `expr` differs because of the parameters that it names, or after an edit, and each of those is named itself.
        let is_derived = |named: &NamedStudy| {
            let parameter = named
                .study
                .spec
                .space
                .parameter(&dataset.factors[place].name);
            parameter.is_some_and(|parameter| parameter.domain.expression().is_some())
        };
        let is_derived = matches!(dataset.studies, [only] if is_derived(only));
        let name = &dataset.factors[place].name;
        let is_seed = dataset
            .assessments
            .iter()
            .any(|each| each.layout.seeds.contains(name));
        // Runs with another constant are outdated, unless the user has said that it changes no score.
        let is_constant = matches!(dataset.studies, [only] if only.study.spec.space.parameter(name).is_some() && !only.study.varied.contains(name));
        is_no_setting || is_derived || is_seed || is_constant || pooled.contains(&place)
    };
    let mixed_levels = |place: usize, factor: &Factor| {
        // A failed run has no result that could be outdated, so it fits in with runs from any time.
        let is_timeless =
            |run: &Run| run.state == State::Failed && place == dataset.built_in(BuiltIn::Outdated);
        let started = |seed: &&usize| {
            dataset.seeds[**seed]
                .run
                .is_some_and(|run| !run.attempts.is_empty() && !is_timeless(run))
        };
        let levels = |group: &Vec<usize>| {
            group
                .iter()
                .filter(started)
                .map(|seed| factor.of_seed[*seed])
                .collect()
        };
        members
            .values()
            .map(levels)
            .find(|levels: &BTreeSet<usize>| levels.len() > 1)
    };
    let factors = dataset
        .factors
        .iter()
        .enumerate()
        .filter(|(place, _)| !may_differ(*place));
    let mixed: Vec<_> = factors
        .filter_map(|(place, factor)| Some((factor, mixed_levels(place, factor)?)))
        .collect();
    let Some((first, levels)) = mixed.first() else {
        return Ok(());
    };
    let labels = |factor: &Factor, levels: &BTreeSet<usize>| {
        list(levels.iter().map(|level| &factor.levels[*level].label), 4)
    };
    let described: Vec<String> = mixed
        .iter()
        .map(|(factor, levels)| format!("`{}` ({})", factor.name, labels(factor, levels)))
        .collect();
    let example = levels
        .first()
        .map_or("", |level| &first.levels[*level].label);
    Err(GroupingError(format!(
        "this would pool runs that differ in {}\n  = hint: add such a name to `{flag}`, choose a value as in \
         `--where {}`, or mix its values on purpose with `--pool {}`",
        described.join(", "),
        text::shell_word(&format!("{}={example}", first.name)),
        text::shell_word(&first.name),
    )))
}

fn list<'a>(items: impl ExactSizeIterator<Item = &'a String>, most: usize) -> String {
    let rest = items.len().saturating_sub(most);
    let listed = items
        .take(most)
        .map(|item| text::printable(item))
        .collect::<Vec<_>>()
        .join(", ");
    if rest == 0 {
        listed
    } else {
        format!("{listed} and {rest} more")
    }
}
