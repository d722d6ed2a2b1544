//! Draws a trial that meets the constraints, also where almost no random one does.
//!
//! Ten weights that sum to at most 1 fill a millionth of their cube. So if plain draws fail, one is
//! moved downhill until it is allowed, and then walks at random among the allowed points until it
//! has forgotten where it entered. The walk is the shrinking step of Neal, "Slice Sampling" (2003).

use super::parameters::Space;
use super::value::Params;

const ROUNDS: usize = 100;
const DRAWS_A_ROUND: usize = 1000;
/// Only the first rounds end in a descent, since one that has failed so often will go on failing.
const DESCENTS: usize = 12;
const DESCENT_STEPS_PER_AXIS: usize = 300;
const MOST_DESCENT_STEPS: usize = 10_000;
/// A step downhill spans from the whole axis down to this share of it.
const SMALLEST_STEP: f64 = 1e-3;
const WALK_SWEEPS: usize = 30;
const MOST_WALK_STEPS: usize = 3000;
const MOST_SHRINKS: usize = 20;

type Uniform<'a> = &'a mut dyn FnMut() -> f64;

impl Space {
    /// A point drawn as by `draw`, among those whose trial is allowed.
    pub fn draw_allowed(&self, uniform: Uniform, fixed: &Params) -> Option<Vec<f64>> {
        for round in 0..ROUNDS {
            for _ in 0..DRAWS_A_ROUND {
                let point = self.draw(uniform);
                if !self.restricts() || self.allows(&self.decode(&point, fixed)) {
                    return Some(point);
                }
            }
            if round < DESCENTS
                && let Some(point) = self.walk_to_allowed(uniform, fixed)
            {
                return Some(point);
            }
        }
        None
    }

    /// One descent from a random point, and the walk after it.
    pub fn walk_to_allowed(&self, uniform: Uniform, fixed: &Params) -> Option<Vec<f64>> {
        let space = self.without_unrestricted();
        let mut walker = Walker {
            place: space.axes().map(|_| uniform()).collect(),
            space: &space,
            fixed,
        };
        walker.descend(uniform)?;
        walker.wander(uniform);
        let mut restricted = space.axes().zip(walker.point()).peekable();
        let point =
            self.axes().map(
                |axis| match restricted.next_if(|(next, _)| next.name == axis.name) {
                    Some((_, position)) => position,
                    None => axis.drawn_position(uniform()),
                },
            );
        Some(point.collect())
    }
}

struct Walker<'a> {
    space: &'a Space,
    fixed: &'a Params,
    /// A uniform number for each axis, so that an even walk follows the `weights`.
    place: Vec<f64>,
}

impl Walker<'_> {
    fn point(&self) -> Vec<f64> {
        let places = self.space.axes().zip(&self.place);
        places.map(|(axis, at)| axis.drawn_position(*at)).collect()
    }

    fn shortfall(&self) -> f64 {
        let params = self.space.decode(&self.point(), self.fixed);
        self.space.shortfall(&params)
    }

    /// A step that changes nothing is kept, since an order of several values has wide plateaus.
    fn descend(&mut self, uniform: Uniform) -> Option<()> {
        let axes = self.place.len();
        let mut shortfall = self.shortfall();
        for step in 0..MOST_DESCENT_STEPS.min(axes * DESCENT_STEPS_PER_AXIS) {
            if shortfall == 0.0 {
                break;
            }
            let axis = step % axes;
            let former = self.place[axis];
            let reach = SMALLEST_STEP.powf(uniform().powi(2));
            let moved = former + reach * (2.0 * uniform() - 1.0);
            self.place[axis] = moved.rem_euclid(1.0).min(1.0_f64.next_down());
            let there = self.shortfall();
            if there <= shortfall {
                shortfall = there;
            } else {
                self.place[axis] = former;
            }
        }
        (shortfall == 0.0).then_some(())
    }

    fn wander(&mut self, uniform: Uniform) {
        let axes = self.place.len();
        for step in 0..MOST_WALK_STEPS.min(axes * WALK_SWEEPS) {
            self.move_along(step % axes, uniform);
        }
    }

    /// Each place that is not allowed narrows the interval that the next is drawn from.
    fn move_along(&mut self, axis: usize, uniform: Uniform) {
        let former = self.place[axis];
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..MOST_SHRINKS {
            let tried = low + uniform() * (high - low);
            self.place[axis] = tried;
            if self.shortfall() == 0.0 {
                return;
            } else if tried < former {
                low = tried;
            } else {
                high = tried;
            }
        }
        self.place[axis] = former;
    }
}
