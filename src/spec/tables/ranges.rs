//! Reads the four range forms of `[space]`, with `step` and `points`.

use crate::space::Domain;
use crate::spec::document::{Node, Parsed};
use crate::spec::keys::EntryKeys;

/// Past this many steps, neighbouring floats are further apart than a step.
const MOST_STEPS: u64 = 1 << 52;

pub fn range(name: &str, form: &str, bounds: &Node, entry: &EntryKeys) -> Parsed<Domain> {
    let Ok([low, high]) = bounds.list() else {
        let fault = bounds.must_be("two bounds, [low, high]");
        return Err(
            fault.hint("`step = 5` goes beside the range, and `choice` takes a list of values")
        );
    };
    let log = form.starts_with("log_");
    let (lowest, highest) = (low.number()?, high.number()?);
    let reversed = || {
        let fault = bounds.fault(format!(
            "the lower bound of `{name}` is above its upper bound"
        ));
        fault.hint("write the smaller number first")
    };
    if lowest > highest {
        return Err(reversed());
    }
    let is_int = form.ends_with("int");
    if log && lowest <= 0.0 {
        let fault = low.fault(format!(
            "`{name}` is log-uniform, so its lower bound must be above zero"
        ));
        return Err(fault.hint(if is_int {
            "try 1, or use `int`"
        } else {
            "try 1e-6, or use `uniform`"
        }));
    }
    let step = entry.step.as_ref();
    let domain = match step {
        _ if is_int => {
            let bound = |node: &Node| {
                node.integer(i64::MIN..=i64::MAX)
                    .map_err(|fault| fault.hint(FLOATS))
            };
            let step = step.map_or(Ok(1), |step| step.integer(1..=i64::MAX))?;
            let (low, high) = (bound(low)?, bound(high)?);
            if low > high {
                return Err(reversed());
            }
            Domain::Int {
                low,
                high,
                step,
                log,
            }
        }
        Some(step) => stepped(lowest, highest, step, log)?,
        None => Domain::Float {
            low: lowest,
            high: highest,
            log,
        },
    };
    Ok(entry
        .points
        .map_or_else(|| domain.clone(), |points| domain.points(points)))
}

const FLOATS: &str = "`uniform` and `log_uniform` take floats";

fn stepped(low: f64, high: f64, node: &Node, log: bool) -> Parsed<Domain> {
    let step = node.number()?;
    if step <= 0.0 {
        return Err(node.must_be("above zero"));
    }
    if low.abs().max(high.abs()) / step > MOST_STEPS as f64 {
        return Err(
            node.fault("this `step` is too small for floats of this size to tell its values apart")
        );
    }
    Ok(Domain::Stepped {
        low,
        high,
        step,
        log,
    })
}
