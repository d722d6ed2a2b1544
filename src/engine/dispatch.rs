//! What follows every input: meet the deadlines, fill the free slots, and close when nothing is left.

use super::agenda::params_for_launch;
use super::attempt::LiveAttempt;
use super::hosts::least_loaded;
use super::{Dismissal, Engine, Host, HostId, Output};
use crate::spec::{Hosts, RunFacts};
use crate::study::{Closing, Event, Purpose, RunId};
use crate::wire::ToAgent;

impl Engine {
    pub(super) fn settle(&mut self) {
        self.meet_deadlines();
        self.retry_doubtful_failures();
        self.agenda.wake(self.ledger.now);
        self.advance_phase();
        self.fill_slots();
        self.dismiss_hosts();
        match self.closing() {
            Some(closing) => self.ledger.record(Event::Closed { closing }),
            None if self.tick_at() <= self.ledger.now => self.ledger.record(Event::Tick),
            None => {}
        }
    }

    fn meet_deadlines(&mut self) {
        let now = self.ledger.now;
        let rules = &self.ledger.study.spec.run;
        if rules.timeout.or(rules.stall_timeout).is_some() {
            for live in self.live.values_mut() {
                if let Some((_, cause)) = live.deadline(&self.ledger.study).filter(|(at, _)| *at <= now) {
                    live.terminate(&mut self.ledger, cause);
                }
            }
        }
        if self.time_limit_at().is_some_and(|at| at <= now) {
            if !(self.live.is_empty() && self.agenda.is_empty(self.study())) {
                self.search_end = Closing::TimeLimit;
            }
            self.agenda.end_search(&self.ledger.study);
            self.interrupt_attempts("`time_limit` was reached", |_| true);
        }
        if self.give_up_at.is_some_and(|at| at <= now) {
            self.abandon_attempts("tune was interrupted", 0, |_| true);
        }
        self.hosts_due_by.take_if(|at| *at <= now);
    }

    fn advance_phase(&mut self) {
        let is_idle = self.live.is_empty() && self.may_start() && !self.awaits_second_opinion();
        let is_over = is_idle && self.agenda.is_empty(self.study());
        if let Some(wanted) = self.confirmation.take_if(|_| is_over) {
            self.agenda.end_search(&self.ledger.study);
            self.agenda.begin_confirmation(&mut self.ledger, wanted);
            if let Some(plan) = self.ledger.study.confirmation.as_ref().filter(|_| self.agenda.is_confirming()) {
                let trials: Vec<_> = plan.trials.iter().map(|trial| format!("#{trial}")).collect();
                self.ledger.inform(format!("confirming {} on {} unseen seeds", trials.join(", "), plan.seeds.len()));
            }
        }
    }

    fn fill_slots(&mut self) {
        while self.backlog() > 0 {
            let Some(host) = self.free_host() else { return };
            let Some(run) = self.agenda.take(&mut self.ledger) else { return };
            self.book(host, run);
        }
    }

    fn has_time(&self, host: &Host) -> bool {
        host.has_time_for(self.pace.expected, self.ledger.now, self.study().spec.run.checkpoints)
    }

    /// A suspect host is used only while no other could do the work.
    fn free_host(&self) -> Option<HostId> {
        let able = || self.hosts.iter().filter(|(_, host)| host.slots() > 0 && self.has_time(host));
        let trusted = || able().filter(|(_, host)| !self.blame.is_suspect(&host.name));
        if trusted().next().is_some() { least_loaded(trusted()) } else { least_loaded(able()) }
    }

    fn book(&mut self, host: HostId, run: RunId) {
        let trial = self.study().run(run).trial;
        let refitted = (trial < self.first_new_trial).then(|| params_for_launch(&mut self.ledger, trial));
        let (study, stored) = (self.study(), self.study().run(run));
        let launch = study.spec.launch(RunFacts {
            trial: trial.0,
            run: run.0,
            seed: stored.seed,
            confirming: stored.purpose == Purpose::Confirm,
            task: None,
            folder: &stored.folder(),
            params: refitted.as_ref().unwrap_or(&study.trial(trial).params),
        });
        let live = LiveAttempt::new(study, run, host);
        self.ledger.send(
            host,
            ToAgent::Start {
                attempt: live.id,
                launch: Box::new(launch),
                study: format!("{}-{}", self.ledger.study.created.unwrap_or(0), self.ledger.study.seed),
                resume: self.ledger.study.spec.run.checkpoints && live.id.number > 1,
                next_check: live.next_check,
            },
        );
        self.live.insert(run, live);
        self.hosts.entry(host).and_modify(|host| host.booked += 1);
    }

    fn dismiss_hosts(&mut self) {
        let dismissal = |host: &Host| match host.release_at() {
            _ if host.booked > 0 => None,
            _ if self.blame.is_set_aside(&host.name) => Some(Dismissal::SetAside),
            Some(at) if at <= self.ledger.now || !self.has_time(host) => Some(Dismissal::Release),
            _ => None,
        };
        let dismissed: Vec<_> = self.hosts.iter().filter_map(|(id, host)| Some((*id, dismissal(host)?))).collect();
        for (id, why) in dismissed {
            self.hosts.remove(&id);
            self.ledger.outputs.push(Output::Dismiss(id, why));
        }
    }

    /// One host has failed everything so far, and another may only be slower to connect.
    fn awaits_second_opinion(&self) -> bool {
        let Hosts::Ssh(ssh) = &self.study().spec.hosts else { return false };
        self.hosts_due_by.is_some()
            && self.blame.has_doubtful_failures()
            && ssh.hosts.iter().any(|host| !self.blame.has_failed(&host.name))
    }

    fn closing(&self) -> Option<Closing> {
        if !self.live.is_empty() {
            None
        } else if self.halt.is_some() {
            self.halt.clone()
        } else if self.awaits_second_opinion() {
            None
        } else if self.breaker.is_tripped() {
            Some(Closing::Aborted)
        } else if self.agenda.is_empty(self.study()) {
            Some(self.search_end.clone())
        } else {
            let out_of_time =
                !self.hosts.is_empty() && self.hosts.values().all(|host| !host.rented && !self.has_time(host));
            out_of_time.then(|| Closing::Stuck("the allocation has too little time left for another run".to_owned()))
        }
    }
}
