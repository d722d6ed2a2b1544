//! What follows every input: meet the deadlines, fill the free slots, and close when nothing is left.

use super::attempt::LiveAttempt;
use super::hosts::{ConnectedHost, least_loaded};
use super::inheritance::inheritance_of;
use super::launch_params::{params_for_launch, with_own_seed};
use super::phase::Phase;
use super::{Engine, Output, questions};
use crate::policy::ConfirmationPolicy;
use crate::space;
use crate::spec::{Hosts, RunFacts};
use crate::study::{Closing, Event, Millis, Purpose, RunId, State, Topic};
use crate::wire::{Dismissal, HostId, ToAgent};

/// How long a run waits for the absent host that has its checkpoint, before it begins anew on another.
const PATIENCE_FOR_CHECKPOINT: Millis = 30_000;

impl Engine {
    pub(super) fn settle(&mut self) {
        self.meet_deadlines();
        self.retry_doubtful_failures();
        self.queue.wake(self.recorder.now);
        self.stop_for_question();
        self.begin_confirmation_when_due();
        self.fill_slots();
        // What was left in the queue may have turned out to need no attempt.
        if self.begin_confirmation_when_due() {
            self.fill_slots();
        }
        self.dismiss_hosts();
        match self.closing() {
            Some(closing) => self.close(closing),
            None if self.tick_at() <= self.recorder.now => self.recorder.record(Event::Tick),
            None => {}
        }
    }

    fn stop_for_question(&mut self) {
        if let Some(question) = &self.study().question {
            self.halt(
                Closing::Stuck(question.text.clone()),
                "the study stopped to ask a question",
            );
        }
    }

    fn close(&mut self, closing: Closing) {
        if self
            .study()
            .question
            .as_ref()
            .is_some_and(|question| question.topic == Topic::StepUnits)
        {
            questions::void_verdicts(&mut self.recorder);
        }
        self.policy.conclude(&mut self.recorder);
        self.recorder.record(Event::Closed { closing });
    }

    fn meet_deadlines(&mut self) {
        let now = self.recorder.now;
        let rules = &self.recorder.study.spec.run;
        if rules.timeout.or(rules.stall_timeout).is_some() {
            for live in self.live.values_mut() {
                if let Some((_, cause)) = live
                    .deadline(&self.recorder.study)
                    .filter(|(at, _)| *at <= now)
                {
                    live.terminate(&mut self.recorder, cause);
                }
            }
        }
        self.meet_time_limit();
        if self.phase.give_up_at().is_some_and(|at| at <= now) {
            self.abandon_attempts("tune was interrupted", 0, |_| true);
        }
        self.warn_of_job_ends();
        self.hosts_due_by.take_if(|at| *at <= now);
    }

    pub(super) fn is_out_of_work(&self) -> bool {
        self.queue.is_empty() && self.unqueued_backlog() == 0
    }

    pub(super) fn has_only_confirmations_live(&self) -> bool {
        self.live
            .keys()
            .all(|run| self.study().run(*run).purpose == Purpose::Confirm)
    }

    fn begin_confirmation_when_due(&mut self) -> bool {
        let Some(request) = self.phase.pending_confirmation().cloned() else {
            return false;
        };
        if !(self.has_only_confirmations_live()
            && self.may_start()
            && !self.awaits_second_opinion()
            && self.is_out_of_work())
        {
            return false;
        }
        questions::check_direction(&mut self.recorder, &self.curves, true);
        if self.study().question.is_some() {
            self.stop_for_question();
            return false;
        }
        self.policy.conclude(&mut self.recorder);
        self.confirmation = Some(ConfirmationPolicy::open(&mut self.recorder, &request));
        self.phase = Phase::Confirming(request, self.closing_when_done());
        self.queue_started_runs();
        if let Some(plan) = &self.recorder.study.confirmation
            && !self.queue.is_empty()
        {
            let trials: Vec<_> = plan.all_trials().map(|trial| format!("#{trial}")).collect();
            self.recorder.inform(format!(
                "confirming {} on {} unseen seed{}",
                trials.join(", "),
                plan.seeds.len(),
                if plan.seeds.len() == 1 { "" } else { "s" }
            ));
        }

        true
    }

    fn fill_slots(&mut self) {
        if !self.may_start() {
            return;
        }
        for (run, until) in std::mem::take(&mut self.queue.pinned) {
            match self.host_for_pinned(run, until) {
                Some(host) => self.book(host, run),
                None => self.queue.pinned.push((run, until)),
            }
        }
        while self.backlog() > 0 {
            let Some(host) = self.free_host() else { return };
            if self.queue.ready.is_empty() {
                self.recorder.time_left = self.time_left();
                self.policy.on_free_slot(&mut self.recorder);
                self.queue.ready.extend(self.recorder.started.drain(..));
            }
            let Some(run) = self.queue.ready.pop_front() else {
                return;
            };
            if self.study().was_killed(self.study().run(run)) {
                self.on_changed(run);
            }
            // After a reload a policy may queue a run that is under way, or that the queue holds already.
            let is_waiting =
                self.study().run(run).state == State::Waiting && !self.live.contains_key(&run);
            if !is_waiting || !self.queue.admits(run, self.recorder.now) {
                continue;
            }
            if !self.admits_in_time(run) {
                continue;
            }
            if self.checkpoint_host(run).is_some() {
                self.queue
                    .pinned
                    .push((run, self.recorder.now + PATIENCE_FOR_CHECKPOINT));
                return self.fill_slots();
            }
            self.book(self.host_with_checkpoint(run).unwrap_or(host), run);
        }
    }

    /// `None` while the host with the run's checkpoint is full, or is away and may be back by `until`.
    fn host_for_pinned(&self, run: RunId, until: Millis) -> Option<HostId> {
        let Some(name) = self.checkpoint_host(run) else {
            return self.free_host();
        };
        let mut hosts = self.hosts.iter();
        match hosts.find(|(_, host)| host.name == name && host.slots() > 0) {
            Some((id, host)) => (host.booked < host.slots()).then_some(*id),
            None if self.recorder.now < until => None,
            None => self.free_host(),
        }
    }

    /// ssh hosts may share no file system, so a run that can resume goes back to the host that it was last on.
    fn checkpoint_host(&self, run: RunId) -> Option<&str> {
        let study = self.study();
        let Hosts::Ssh(ssh) = &study.spec.hosts else {
            return None;
        };
        if !study.spec.run.checkpoints || study.run(run).must_begin_anew {
            return None;
        }
        let name = &study.run(run).attempts.last()?.host;
        // A member that has lost nothing by moving takes its checkpoint along, so that no slot idles.
        let stored = study.run(run);
        let is_at_checkpoint = stored.goes_on_from() == stored.last_checkpoint();
        if study.is_member(stored) && is_at_checkpoint {
            return None;
        }
        let is_usable =
            ssh.hosts.iter().any(|host| host.name == *name) && !self.health.is_suspect(name);
        is_usable.then_some(name)
    }

    pub(super) fn has_time(&self, host: &ConnectedHost) -> bool {
        let length = self
            .run_length
            .expected
            .map(|length| length.saturating_add(self.lead_of(host).unwrap_or(0)));
        let goes_on = self.own_job.is_some() || self.study().spec.run.checkpoints;
        !host.was_warned && host.has_time_for(length, self.recorder.now, goes_on)
    }

    /// A suspect host is used only while no other could do the work.
    fn free_host(&self) -> Option<HostId> {
        let able = || {
            self.hosts
                .iter()
                .filter(|(_, host)| host.slots() > 0 && self.has_time(host))
        };
        let trusted = || able().filter(|(_, host)| !self.health.is_suspect(&host.name));
        if trusted().next().is_some() {
            least_loaded(trusted())
        } else {
            least_loaded(able())
        }
    }

    fn book(&mut self, host: HostId, run: RunId) {
        let trial = self.study().run(run).trial;
        let revised = (trial < self.first_new_trial).then(|| {
            let is_under_way = self
                .live
                .keys()
                .any(|live| self.study().run(*live).trial == trial);
            params_for_launch(&mut self.recorder, trial, is_under_way)
        });
        let study = self.study();
        let stored = self.study().run(run);
        let replayed = study
            .replayed_phase(stored)
            .map(|(phase, _)| study.trial(phase.trial));
        let revised = replayed
            .map(|trial| study.with_todays_constants(trial))
            .or(revised);
        let revised = with_own_seed(study, stored, revised);
        let params = revised.as_ref().unwrap_or(&study.trial(trial).params);
        let folder = stored.folder();
        let facts = RunFacts {
            steps: study.next_steps(stored),
            ..stored.facts(&folder, params)
        };
        let launch = Box::new(study.spec.launch(facts));
        let inheritance = inheritance_of(study, stored);
        // A checkpoint of other values would give this run a score that is not its own.
        let has_same_values = || {
            space::identity(&study.run_params(stored))
                == space::identity(&stored.with_task(&study.spec, params))
        };
        let resume = study.spec.run.checkpoints
            && !stored.attempts.is_empty()
            && !stored.must_begin_anew
            && (inheritance.is_some() || has_same_values());
        let identity = study.identity();
        let live = LiveAttempt::new(
            study,
            &*self.policy,
            run,
            host,
            revised.filter(|params| *params != study.trial(trial).params),
        );
        let attempt = live.id;
        let next_check = live.next_check;
        self.recorder.send(
            host,
            ToAgent::Start {
                attempt,
                launch,
                study: identity,
                resume,
                inheritance,
                next_check,
            },
        );
        self.live.insert(run, live);
        self.hosts.entry(host).and_modify(|host| host.booked += 1);
    }

    fn dismiss_hosts(&mut self) {
        let dismissal = |host: &ConnectedHost| match host.release_at() {
            _ if host.booked > 0 => None,
            _ if self.health.is_set_aside(&host.name) => Some(Dismissal::SetAside),
            Some(at) if at <= self.recorder.now || !self.has_time(host) => Some(Dismissal::Release),
            _ => None,
        };
        let dismissed: Vec<_> = self
            .hosts
            .iter()
            .filter_map(|(id, host)| Some((*id, dismissal(host)?)))
            .collect();
        for (id, why) in dismissed {
            self.hosts.remove(&id);
            self.recorder.outputs.push(Output::Dismiss(id, why));
        }
    }

    /// One host has failed everything so far, and another may only be slower to connect.
    fn awaits_second_opinion(&self) -> bool {
        let Hosts::Ssh(ssh) = &self.study().spec.hosts else {
            return false;
        };
        self.hosts_due_by.is_some()
            && self.health.has_doubtful_failures()
            && ssh
                .hosts
                .iter()
                .any(|host| !self.health.has_failed(&host.name))
    }

    fn closing(&self) -> Option<Closing> {
        if !self.live.is_empty() {
            None
        } else if self.phase.is_halting() {
            Some(self.phase.closing())
        } else if self.awaits_second_opinion() {
            None
        } else if self.breaker.is_tripped() {
            Some(Closing::Aborted)
        } else if self.is_out_of_work() {
            Some(self.closing_when_done())
        } else {
            let out_of_time = !self.hosts.is_empty()
                && self
                    .hosts
                    .values()
                    .all(|host| !host.rented && !self.has_time(host));
            out_of_time.then(|| match self.own_job {
                Some(_) => Closing::Interrupted,
                None => Closing::Stuck(
                    "the allocation has too little time left for another run".to_owned(),
                ),
            })
        }
    }

    /// Why no further run starts now, for the diagnostic log.
    pub fn why_nothing_starts(&self) -> &'static str {
        let with_slots = || self.hosts.values().filter(|host| host.slots() > 0);
        if self.phase.is_halting() {
            "the study is stopping"
        } else if !self.may_start() {
            "run after run has failed, and no live run has got further yet"
        } else if self.backlog() == 0 && !self.queue.pinned.is_empty() {
            "runs wait for their checkpoints' hosts"
        } else if self.backlog() == 0 && !self.queue.is_empty() {
            "runs wait out a back-off or a lost host's lease"
        } else if self.backlog() == 0 {
            "nothing is owed until a live run ends"
        } else if self.hosts.is_empty() {
            "no host is connected"
        } else if with_slots().next().is_none() {
            "no connected host has a usable slot"
        } else if !with_slots().any(|host| self.has_time(host)) {
            "no allocation has time left for a whole run"
        } else if self.free_host().is_none() {
            "every slot is busy"
        } else {
            "the sampler is working"
        }
    }
}
