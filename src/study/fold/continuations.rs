//! The fold of the events by which runs go on from checkpoints.

use super::check::{Applied, require};
use crate::primitives::Step;
use crate::space::Params;
use crate::study::model::Outcome;
use crate::study::{
    Checkpoint, Ending, Origin, Purpose, Run, RunId, Seat, Standing, State, Stretch, Study, TrialId,
};

impl Study {
    pub(super) fn fork(
        &mut self,
        id: TrialId,
        params: Params,
        sources: &[Checkpoint],
        max_step: Option<Step>,
        seat: Option<Seat>,
    ) -> Applied {
        let find = |run: RunId| self.runs.get(run.0 as usize);
        let exists = |source: &Checkpoint| {
            find(source.run)
                .is_some_and(|run| (1..=run.attempts.len()).contains(&(source.attempt as usize)))
        };
        require(
            !sources.is_empty() && sources.iter().all(exists),
            "a fork names an unknown checkpoint",
        )?;
        if let Some(Seat::Of(member)) = seat {
            let is_resting =
                find(member).is_some_and(|run| run.is_resting && run.state == State::Waiting);
            require(is_resting, "a member is replaced that is not resting")?;
        }

        self.create_trial(id, params, None, Origin::Fork)?;
        let trial = self.trial_mut(id)?;
        trial.max_step = max_step;
        trial.is_continued = seat.is_none();
        for &source in sources {
            let parent = self.run(source.run);
            let number = RunId(self.runs.len() as u32);
            self.create_run(Run {
                task: parent.task.clone(),
                source: Some(source),
                ..Run::new(number, id, parent.seed, parent.replicate, Purpose::Search)
            })?;
        }
        if let Some(Seat::Of(member)) = seat {
            let run = self.run_mut(member);
            run.state = State::Pruned;
            run.is_resting = false;

            self.update_index(|index, study| {
                index.on_state_changed(study, study.run(member), State::Waiting)
            });
        }
        Ok(())
    }

    pub(super) fn extend(&mut self, id: TrialId, max_step: Option<Step>) -> Applied {
        let trial = self.trial_mut(id)?;
        require(!trial.killed, "a killed trial is extended")?;
        trial.max_step = max_step;
        trial.is_continued = true;
        trial.dropped = None;
        let runs: Vec<RunId> = self.own_runs(self.trial(id)).map(|run| run.id).collect();
        for run in runs {
            let run = self.run_mut(run);
            let has_ended = run.state.ended_well() && run.live_attempt().is_none();
            let has_arrived = run.state == State::Completed && run.max_step == max_step;
            if has_ended && !has_arrived {
                let Run {
                    state,
                    progress,
                    max_step: former,
                    ..
                } = *run;
                run.before_extension = Some(Box::new(Outcome {
                    state,
                    progress,
                    max_step: former,
                }));
                run.stretches.extend(last_stretch(run, None));
                run.state = State::Waiting;
                run.failures = 0;
                run.finished = None;
            }
            if run.state == State::Waiting {
                run.max_step = max_step;
                run.is_resting = false;
            }
        }
        self.recount();
        Ok(())
    }

    /// Follows the end of each attempt.
    pub(super) fn settle_continuation(&mut self, id: RunId) {
        let is_member = self.is_member(self.run(id));
        let run = self.run_mut(id);
        let ended = run
            .attempts
            .last()
            .and_then(|attempt| attempt.ended.as_ref());
        if let Some(&(_, Ending::Paused(standing))) = ended {
            run.stretches.extend(last_stretch(run, Some(standing)));
            run.is_resting = is_member;
            run.failures = 0;
            run.finished = None;
        }
        let has_ended = run.state.has_ended();
        if let Some(before) = run.before_extension.take_if(|_| has_ended)
            && run.state == State::Failed
        {
            self.undo_extension(id, *before);
        }
    }

    /// A result that the study had is not lost to an extension that fails.
    fn undo_extension(&mut self, id: RunId, before: Outcome) {
        let run = self.run_mut(id);
        run.state = before.state;
        run.progress = before.progress;
        run.max_step = before.max_step;
        run.stretches.pop();
        let trial = run.trial;
        let longest = self
            .own_runs(self.trial(trial))
            .map(|run| run.max_step)
            .max();
        self.trials[trial.0 as usize].max_step = longest.flatten();
        self.recount();
    }
}

fn last_stretch(run: &Run, standing: Option<Standing>) -> Option<Stretch> {
    Some(Stretch {
        end: run.last_checkpoint()?,
        reported: run.progress?.step,
        standing,
    })
}
