//! Whether the best trials crowd one end of a range, and which range to try next.

use super::effect::Effect;
use super::note::{Finding, Note, Side};
use crate::assessment::{Assessment, Row};
use crate::space::{Domain, Parameter, Value};
use crate::study::Trial;

/// The part of a range that counts as its edge.
const EDGE: f64 = 0.15;
/// A parameter with less importance gets no advice, since a sampler can drift to the edge of one that does nothing.
const LEAST_SHARE: f64 = 0.08;
/// How far below its peak the marginal may be at the edge, as a part of its whole rise.
const MOST_DROP_AT_EDGE: f64 = 0.03;

/// The best tenth of the completed trials, within bounds, and any that tie with the last of them.
pub fn best_trials<'a>(assessment: &Assessment<'a>) -> Vec<&'a Trial> {
    let leaders: Vec<&Row> = assessment.leaders().collect();
    let count = (leaders.len() / 10).clamp(if leaders.len() < 15 { 3 } else { 5 }, 20);
    let score = |row: &Row| row.score.map(|score| score.mean);
    let Some(last) = leaders.get(count - 1) else {
        return Vec::new();
    };
    let tied = leaders[count..]
        .iter()
        .take_while(|row| score(row) == score(last))
        .count();
    leaders[..count + tied]
        .iter()
        .map(|row| row.trial)
        .collect()
}

pub fn note(axis: &Parameter, effect: &Effect, best: &[&Trial]) -> Option<Note> {
    let domain = axis.domain.without_null();
    if !domain.is_ordered()
        || domain.count().is_some_and(|count| count < 3)
        || effect.share < LEAST_SHARE
    {
        return None;
    }
    let ends = [domain.decode(0.0), domain.decode(1.0)];
    let first = domain.encode(&ends[0])?;
    let last = domain.encode(&ends[1])?;
    let position = |trial: &&Trial| {
        Some((domain.encode(trial.params.get(&axis.name)?)? - first) / (last - first))
    };
    let leader = position(best.first()?)?;
    let side = if leader < 0.5 { Side::Low } else { Side::High };
    let distance = |position: f64| {
        if side == Side::Low {
            position
        } else {
            1.0 - position
        }
    };
    let near = best
        .iter()
        .filter_map(position)
        .filter(|position| distance(*position) <= EDGE)
        .count();
    if 2 * near <= best.len() || distance(leader) > 2.0 * EDGE || !peaks_at(&effect.marginal, side)
    {
        return None;
    }
    let range = wider(domain, &ends, side)?;
    let (end, bound, beyond) = match side {
        Side::Low => ("lower", &ends[0], "lower"),
        Side::High => ("upper", &ends[1], "higher"),
    };
    let (name, count, [low, high]) = (&axis.name, best.len(), &range);
    let text = format!(
        "{near} of the best {count} trials have `{name}` at the {end} edge of its range, {bound}. If it can go \
         {beyond}, try {low} to {high}."
    );
    Some(Note {
        finding: Finding::Edge {
            name: name.clone(),
            side,
            range,
        },
        text,
    })
}

fn peaks_at(marginal: &[f64], side: Side) -> bool {
    let (least, most) = marginal
        .iter()
        .fold((f64::MAX, f64::MIN), |(least, most), at| {
            (at.min(least), at.max(most))
        });
    let edge = if side == Side::Low {
        marginal.first()
    } else {
        marginal.last()
    };
    edge.is_some_and(|edge| most - edge <= MOST_DROP_AT_EDGE * (most - least))
}

/// A range that reaches further on this side. The other end stays, so that every trial so far still counts. There is
/// none for whole numbers that already start at their least sensible value.
fn wider(domain: &Domain, ends: &[Value; 2], side: Side) -> Option<[Value; 2]> {
    let low = ends[0].as_f64()?;
    let high = ends[1].as_f64()?;
    let is_log = match domain {
        Domain::Choice(_) => low > 0.0 && high / low >= 10.0,
        _ => domain.is_log(),
    };
    let (bound, outward) = if side == Side::Low {
        (low, -1.0)
    } else {
        (high, 1.0)
    };
    let is_whole = ends.iter().all(|end| matches!(end, Value::Int(_)));
    let mut new = if is_log {
        bound * (high / low).min(10.0).powf(outward)
    } else {
        bound + outward * (high - low)
    };
    // A range that stops short of 0 or of 1, as a rate or a discount does, is likely meant to.
    if bound * outward < 0.0 && new * outward >= 0.0 {
        new = bound / 10.0;
    } else if side == Side::High && low >= 0.0 && (0.9..1.0).contains(&high) {
        new = 1.0 - (1.0 - high) / 10.0;
    }
    let step = match *domain {
        Domain::Stepped { step, .. } => Some(step),
        Domain::Int { step, .. } => Some(step as f64),
        _ => is_whole.then_some(1.0),
    };
    if let Some(step) = step {
        new = bound + outward * step * ((new - bound).abs() / step + 1e-9).floor();
    }
    if new == bound || !new.is_finite() || (is_whole && side == Side::Low && low == 0.0) {
        return None;
    }
    // Rounding to twelve digits turns a bound such as 0.30000000000000004 into the 0.3 that a person would write.
    let new = if is_whole {
        Value::Int(new as i64)
    } else {
        Value::Float(format!("{new:.11e}").parse().ok()?)
    };
    Some(if side == Side::Low {
        [new, ends[1].clone()]
    } else {
        [ends[0].clone(), new]
    })
}
