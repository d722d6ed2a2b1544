//! Tries a space's expressions on its trials, to refuse a division by zero, and constraints that leave nothing to run.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::expressions;
use crate::space::{Exclusion, Parameter, Params, Space, Value};
use crate::spec::document::{Fault, Node, Parsed, short};
use crate::spec::keywords::Mode;
use crate::spec::model::Spec;

/// The values that all the expressions of one trial may handle, since every draw works them out.
const MOST_BYTES_IN_EXPRESSIONS: usize = 2 << 20;
/// A search needs `LEAST_ALLOWED` of `MOST_DRAWS` random trials to be allowed, or else
/// `LEAST_ARRIVALS` of `WALKS` walks to reach one that is.
const LEAST_ARRIVALS: usize = 6;
const WALKS: usize = 8;
const LEAST_ALLOWED: u64 = 20;
const MOST_DRAWS: u64 = 20_000;
/// So many trials are tried in any case, to find those for which an expression has no value.
const LEAST_DRAWS: u64 = 1000;

pub fn check(root: &Node, spec: &Spec) -> Parsed<()> {
    if !spec.space.restricts() {
        return Ok(());
    }
    let bytes = spec.space.bytes_in_expressions();
    if bytes > MOST_BYTES_IN_EXPRESSIONS {
        let [size, most] = [bytes, MOST_BYTES_IN_EXPRESSIONS].map(|bytes| bytes.div_ceil(1 << 20));
        let fault = root.at("space").key_fault(format!(
            "the values in one trial's expressions can reach {size} MiB, and the limit is {most} MiB"
        ));
        return Err(fault.hint("put long text in a file, and let the script build long lists"));
    }
    // A grid's refusal counts its cells, so it needs all its axes.
    let space = &if spec.mode == Mode::Grid {
        spec.space.clone()
    } else {
        spec.space.without_unrestricted()
    };
    let entries = root.get("space").into_iter().flat_map(Node::entries);
    let entries: Vec<_> = entries
        .filter(|(name, _)| space.parameter(name).is_some())
        .collect();
    let constraints = root.get("constraints").map_or(&[][..], Node::one_or_many);
    let probe = Probe {
        space,
        entries: &entries,
        constraints,
    };
    if let Some(grid) = space
        .grid_without_constraints()
        .filter(|_| spec.mode == Mode::Grid)
    {
        let mut counts = Counts::new(space);
        (0..grid.cells()).try_for_each(|index| probe.count(&grid.cell(index), &mut counts))?;
        let refusal = || {
            probe.refusal(
                &counts,
                "no cell of the grid meets the constraints",
                "cells",
            )
        };
        return if counts.allowed == 0 {
            Err(refusal())
        } else {
            Ok(())
        };
    }
    probe.try_the_ends()?;
    let counts = probe.sample(&Params::new(), LEAST_DRAWS)?;
    if counts.allowed < LEAST_ALLOWED && !probe.can_be_walked_to(&Params::new()) {
        let Counts { allowed, tried, .. } = counts;
        let cause =
            format!("almost nothing meets the constraints: {allowed} of {tried} random trials do");
        return Err(probe.refusal(&counts, &cause, "trials"));
    }
    for (start, node) in spec.starts.iter().zip(root.at("start").one_or_many()) {
        let counts = probe.sample(start, 0)?;
        if counts.allowed < LEAST_ALLOWED && !probe.can_be_walked_to(start) {
            let constraint = short(&space.constraints[counts.tightest()].to_string());
            let verb = if counts.allowed == 0 {
                "breaks"
            } else {
                "nearly always breaks"
            };
            let fault = node.fault(format!("this start {verb} the constraint `{constraint}`"));
            return Err(fault.hint("change the start, or loosen the constraint"));
        }
    }
    Ok(())
}

struct Probe<'a> {
    space: &'a Space,
    entries: &'a [(&'a str, &'a Node)],
    constraints: &'a [Node],
}

struct Counts {
    tried: u64,
    allowed: u64,
    /// For each constraint, the trials that break it.
    broken: Vec<u64>,
}

impl Counts {
    fn new(space: &Space) -> Self {
        Self {
            tried: 0,
            allowed: 0,
            broken: vec![0; space.constraints.len()],
        }
    }

    fn tightest(&self) -> usize {
        (0..self.broken.len())
            .rev()
            .max_by_key(|index| self.broken[*index])
            .unwrap_or_default()
    }
}

impl Probe<'_> {
    fn count(&self, params: &Params, counts: &mut Counts) -> Parsed<()> {
        counts.tried += 1;
        match self.space.exclusion(params) {
            None => counts.allowed += 1,
            Some(Exclusion::Broken(_)) => self
                .space
                .broken_constraints(params)
                .for_each(|index| counts.broken[index] += 1),
            Some(Exclusion::Undefined(undefined)) => {
                let mut written = expressions::written(self.space, self.entries, self.constraints);
                let found =
                    written.find(|(expression, _)| std::ptr::eq(*expression, undefined.expression));
                let (expression, node) =
                    found.expect("an exclusion names an expression of its space");
                let fault = node.fault(format!("`{}` {undefined}", short(&expression.to_string())));
                return Err(
                    fault.hint("narrow the range, guard it with `if`, or rule those values out in `constraints`")
                );
            }
        }
        Ok(())
    }

    /// The seed is fixed, so that a file is accepted always or never.
    fn sample(&self, fixed: &Params, least_draws: u64) -> Parsed<Counts> {
        let (mut random, mut counts) = (ChaCha8Rng::seed_from_u64(0), Counts::new(self.space));
        while counts.tried < least_draws
            || (counts.allowed < LEAST_ALLOWED && counts.tried < MOST_DRAWS)
        {
            self.count(
                &self
                    .space
                    .decode(&self.space.draw(&mut || random.random()), fixed),
                &mut counts,
            )?;
        }
        Ok(counts)
    }

    fn can_be_walked_to(&self, fixed: &Params) -> bool {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let (mut arrivals, mut failures) = (0, 0);
        while arrivals < LEAST_ARRIVALS && failures <= WALKS - LEAST_ARRIVALS {
            match self.space.walk_to_allowed(&mut || random.random(), fixed) {
                Some(_) => arrivals += 1,
                None => failures += 1,
            }
        }
        arrivals == LEAST_ARRIVALS
    }

    /// Divisions by zero hide at zero and at the ends of ranges, which plain draws from a wide range miss. A continuous
    /// range is left to chance: it hardly ever gives one exact value, and the sampler passes over a trial that does.
    fn try_the_ends(&self) -> Parsed<()> {
        let (mut random, mut counts) = (ChaCha8Rng::seed_from_u64(1), Counts::new(self.space));
        for _ in 0..LEAST_DRAWS {
            let position = |Parameter { domain, .. }: &Parameter| {
                let (any, is_discrete) = (random.random(), domain.count().is_some());
                let special = [
                    domain.null_share(),
                    1.0,
                    domain.encode(&Value::Int(0)).unwrap_or(any),
                    any,
                ];
                if is_discrete {
                    special[random.random_range(0..special.len())]
                } else {
                    any
                }
            };
            let point: Vec<f64> = self.space.axes().map(position).collect();
            self.count(&self.space.decode(&point, &Params::new()), &mut counts)?;
        }
        Ok(())
    }

    fn refusal(&self, counts: &Counts, cause: &str, unit: &str) -> Fault {
        let tightest = counts.tightest();
        let (constraint, met) = (
            short(&self.space.constraints[tightest].to_string()),
            counts.tried - counts.broken[tightest],
        );
        let cause = format!(
            "{cause}; the tightest is `{constraint}`, met by {met} of {} {unit}",
            counts.tried
        );
        self.constraints[tightest]
            .fault(cause)
            .hint("loosen it, narrow the ranges, or work one value out with `expr`")
    }
}
