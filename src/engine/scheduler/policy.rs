//! The one seam between the engine and whatever chooses its runs.

use crate::engine::Suggestion;
use crate::engine::queue::RunQueue;
use crate::engine::recorder::Recorder;
use crate::progress::Completion;
use crate::study::{RunId, Study};

/// A scheduler records trials and runs, and queues them. Hosts, retries, deadlines and stopping are the engine's.
pub trait Scheduler {
    /// How many more runs it would queue if there were slots for them now.
    fn backlog(&self, study: &Study) -> u64;

    /// A slot is free and the queue has nothing for it. The scheduler queues a run, or asks the sampler for one.
    fn on_free_slot(&mut self, _recorder: &mut Recorder, _queue: &mut RunQueue) {}

    fn on_suggestion(
        &mut self,
        _recorder: &mut Recorder,
        _queue: &mut RunQueue,
        _suggestion: Suggestion,
    ) {
    }

    /// An attempt of the run has ended, or the run has been requeued.
    fn on_run_changed(&mut self, recorder: &mut Recorder, queue: &mut RunQueue, run: RunId);

    fn completion(&self, study: &Study) -> Completion;
}
