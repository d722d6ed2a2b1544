//! Runs that go on from a checkpoint: extensions, forks, the members of a population, and the
//! replays of their schedules.

use serde::{Deserialize, Serialize};

use super::{Attempt, Checkpoint, Ending, Purpose, Run, State, Stretch, Study, Trial, TrialId};
use crate::primitives::Step;
use crate::space::Params;
use crate::spec::{OwnSteps, Pbt, Spec};

/// Without `[pbt] interval`, members are compared this many times.
const DEFAULT_INTERVALS: f64 = 10.0;

/// The trial that a fork was copied from, and how far that had trained.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub trial: TrialId,
    pub step: Step,
}

/// The values that a model was trained with from this step on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phase<'a> {
    pub step: Step,
    pub trial: TrialId,
    pub params: &'a Params,
}

/// How many whole intervals lie behind a member at this step.
pub fn intervals_at(pbt: &Pbt, step: Step) -> u64 {
    // Without the slack, three intervals of 0.1 would fall short of 0.3.
    (step.as_f64() / interval(pbt) + 1e-9) as u64
}

/// The end of the interval that follows this step, unless that is the end of training.
pub fn pause_after(pbt: &Pbt, reached: Option<Step>) -> Option<Step> {
    let intervals = intervals_at(pbt, reached.unwrap_or_default()) + 1;
    Step::rounded(intervals as f64 * interval(pbt)).filter(|pause| *pause < pbt.max_step)
}

fn interval(pbt: &Pbt) -> f64 {
    let share = pbt.max_step.as_f64() / DEFAULT_INTERVALS;
    let default = if pbt.max_step.as_whole().is_some() {
        share.ceil()
    } else {
        share
    };
    pbt.interval.map_or(default, Step::as_f64)
}

impl Study {
    /// The attempt that left the checkpoint.
    pub fn attempt_of(&self, checkpoint: Checkpoint) -> &Attempt {
        &self.run(checkpoint.run).attempts[checkpoint.attempt as usize - 1]
    }

    pub fn parent_of(&self, trial: &Trial) -> Option<Parent> {
        let source = self.run(*trial.runs.first()?).source?;
        Some(Parent {
            trial: self.run(source.run).trial,
            step: source.step,
        })
    }

    /// The values of the trial's ancestors and its own, from step 0. It is empty without a parent.
    pub fn schedule<'a>(&'a self, trial: &'a Trial) -> Vec<Phase<'a>> {
        let mut phases: Vec<Phase> = Vec::new();
        let mut next = self.parent_of(trial).map(|_| trial);
        while let Some(trial) = next {
            let parent = self.parent_of(trial);
            let step = parent.map_or(Step::ZERO, |parent| parent.step);
            phases.push(Phase {
                step,
                trial: trial.id,
                params: &trial.params,
            });
            next = parent.map(|parent| self.trial(parent.trial));
        }
        phases.reverse();
        phases
    }

    /// For a run that trains a fork's whole schedule from the start, the phase that comes next and
    /// the step at which that ends.
    pub fn replayed_phase<'a>(&'a self, run: &Run) -> Option<(Phase<'a>, Option<Step>)> {
        if run.source.is_some() {
            return None;
        }
        let schedule = self.schedule(self.trial(run.trial));
        let reached = run
            .goes_on_from()
            .map_or(Step::ZERO, |checkpoint| checkpoint.step);
        let begun = schedule.partition_point(|phase| phase.step <= reached);
        let phase = *schedule.get(begun.checked_sub(1)?)?;
        Some((phase, schedule.get(begun).map(|next| next.step)))
    }

    /// Whether the population decides, at the end of each interval, if this run goes on.
    pub fn is_member(&self, run: &Run) -> bool {
        self.spec.pbt.is_some()
            && run.purpose != Purpose::Confirm
            && !self.trial(run.trial).is_continued
    }

    /// The steps that the run's next attempt is given.
    pub fn next_steps(&self, run: &Run) -> OwnSteps {
        let pause = match &self.spec.pbt {
            Some(pbt) if self.is_member(run) => {
                pause_after(pbt, run.goes_on_from().map(|checkpoint| checkpoint.step))
            }
            _ => self.replayed_phase(run).and_then(|(_, end)| end),
        };
        OwnSteps {
            max_step: run.max_step,
            pause,
        }
    }

    /// The step to which the trial trains, by which its results are told from those of another
    /// length. It is 0 where neither the study file nor the user has named one.
    pub fn length_of(&self, trial: &Trial) -> Step {
        trial.max_step.or(self.spec.max_step).unwrap_or_default()
    }

    /// Whether the run is as long as its trial, which an extension may have left it behind.
    pub fn has_trials_length(&self, run: &Run) -> bool {
        run.max_step == self.trial(run.trial).max_step
    }

    /// The latest stretch of the run or of its ancestors that ends within this many intervals.
    pub fn stretch_at<'a>(
        &'a self,
        pbt: &Pbt,
        mut run: &'a Run,
        mut intervals: u64,
    ) -> Option<&'a Stretch> {
        loop {
            let mut own = run.stretches.iter().rev();
            if let Some(stretch) =
                own.find(|stretch| intervals_at(pbt, stretch.end.step) <= intervals)
            {
                return Some(stretch);
            }
            let source = run.source?;
            intervals = intervals.min(intervals_at(pbt, source.step));
            run = self.run(source.run);
        }
    }

    /// The checkpoints that a run may yet be started from, so that they must outlast their run's
    /// next attempt.
    pub fn needed_checkpoints(&self) -> Vec<Checkpoint> {
        let is_open = |run: &&Run| !run.state.has_ended() && !self.trial(run.trial).superseded;
        let members = self.runs.iter().filter(|run| self.is_member(run));
        let mut needed = Vec::new();
        if members.clone().any(|run| is_open(&run)) {
            let donors = members.filter(|run| !matches!(run.state, State::Pruned | State::Failed));
            needed.extend(donors.filter_map(|run| Some(run.stretches.last()?.end)));
        }
        let forks = self
            .runs
            .iter()
            .filter(is_open)
            .filter(|run| run.stretches.is_empty());
        needed.extend(forks.filter_map(|run| run.source));
        needed
    }
}

impl Run {
    /// The checkpoint that its next attempt cannot do without.
    pub fn goes_on_from(&self) -> Option<Checkpoint> {
        self.stretches
            .last()
            .map(|stretch| stretch.end)
            .or(self.source)
    }

    /// Its folder as its last attempt left it.
    pub fn last_checkpoint(&self) -> Option<Checkpoint> {
        // An attempt that never got its checkpoint has no folder.
        let position = self
            .attempts
            .iter()
            .rposition(|attempt| !attempt.place.dir.is_empty())?;
        let attempt = &self.attempts[position];
        let mut step = self.progress?.step;
        // A script that stops by itself need not report at the very step.
        if let (Some(pause), Some((_, Ending::Paused(_)))) = (attempt.place.pause, &attempt.ended) {
            step = step.max(pause);
        }
        Some(Checkpoint {
            run: self.id,
            attempt: position as u32 + 1,
            step,
        })
    }

    /// Whether it is being extended after a prune, which may have come before its first checkpoint.
    pub fn is_revived(&self) -> bool {
        self.before_extension
            .as_ref()
            .is_some_and(|before| before.state == State::Pruned)
    }

    /// Whether the rungs, which lie along a run of the usual length, say nothing about it.
    pub fn is_beyond_rungs(&self) -> bool {
        self.max_step.is_some() || self.goes_on_from().is_some()
    }

    /// The step at which the study file has it end.
    pub fn usual_max_step(&self, spec: &Spec) -> Option<Step> {
        spec.max_step_of(self.task.as_deref(), self.purpose == Purpose::Confirm)
    }
}
