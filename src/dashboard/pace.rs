//! Gives a pruned trial a height in the contour. Its own score is from an early step, so it is
//! placed among the ranked trials by what they all had at the rung that stopped it.

use std::collections::BTreeMap;

use crate::assessment::{Assessment, Row};
use crate::primitives::Step;
use crate::study::{State, Study};

/// All numbers here are turned so that higher is better, and all lists ascend.
pub struct Paces<'a> {
    /// By task and rung.
    at_rungs: BTreeMap<(Option<&'a str>, Step), Finishers>,
}

/// The ranked trials that passed one rung. The two lists are sorted apart, so that a better value
/// at the rung never stands for a worse score.
#[derive(Default)]
pub(super) struct Finishers {
    pub values: Vec<f64>,
    pub scores: Vec<f64>,
}

impl<'a> Paces<'a> {
    pub fn of(assessment: &Assessment<'a>) -> Self {
        let study = assessment.study;
        let upward = |value: f64| study.spec.direction.upward(value);
        let mut at_rungs: BTreeMap<_, Finishers> = BTreeMap::new();
        for row in assessment.ranked() {
            let Some(score) = row.score else { continue };
            // An extended trial's score is from a later step than the others'.
            if row.trial.max_step.is_some() {
                continue;
            }
            for run in row.own_runs(study) {
                for verdict in &run.verdicts {
                    let Some(value) = verdict.value.finite() else {
                        continue;
                    };
                    let finishers = at_rungs
                        .entry((run.task.as_deref(), verdict.rung))
                        .or_default();
                    finishers.values.push(upward(value));
                    finishers.scores.push(upward(score.mean));
                }
            }
        }
        for finishers in at_rungs.values_mut() {
            finishers.values.sort_by(f64::total_cmp);
            finishers.scores.sort_by(f64::total_cmp);
        }
        Self { at_rungs }
    }

    /// There is none unless a rung stopped the trial, and a ranked trial has passed that rung.
    pub fn projected_score(&self, study: &'a Study, row: &Row<'a>) -> Option<f64> {
        if row.state != State::Pruned || row.trial.killed {
            return None;
        }
        let run = row.own_runs(study).find(|run| run.state == State::Pruned)?;
        if !study.is_comparable(run) {
            return None;
        }
        let verdict = run.verdicts.last()?;
        let finishers = self.at_rungs.get(&(run.task.as_deref(), verdict.rung))?;
        let direction = study.spec.direction;
        let score = finishers.score_for(direction.upward(verdict.value.finite()?));
        score.is_finite().then(|| direction.upward(score))
    }
}

impl Finishers {
    /// It lies between the scores of the two whose values were nearest. A value below them all ends
    /// as far below the worst score.
    pub(super) fn score_for(&self, value: f64) -> f64 {
        let Self { values, scores } = self;
        let above = values.partition_point(|other| *other < value);
        if above == 0 {
            return scores[0] - (values[0] - value);
        }
        let below = above - 1;
        if above == values.len() {
            return scores[below];
        }
        let part = (value - values[below]) / (values[above] - values[below]);
        scores[below] * (1.0 - part) + scores[above] * part
    }
}
