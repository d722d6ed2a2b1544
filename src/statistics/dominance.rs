//! Pareto dominance among points on whose every axis higher is better.

pub fn is_no_worse(one: &[f64], other: &[f64]) -> bool {
    one.iter().zip(other).all(|(one, other)| one >= other)
}

pub fn dominates(one: &[f64], other: &[f64]) -> bool {
    is_no_worse(one, other) && one != other
}

/// The positions of the points that no other dominates. The points must be in descending
/// lexicographic order, so that only an earlier one can dominate a later one.
pub fn front(descending: &[Vec<f64>]) -> Vec<usize> {
    let mut members: Vec<usize> = Vec::new();
    for (position, point) in descending.iter().enumerate() {
        // The latest member is the best so far on the other axes, and so the likeliest to dominate.
        let mut earlier = members.iter().rev().map(|member| &descending[*member]);
        if !earlier.any(|member| dominates(member, point)) {
            members.push(position);
        }
    }
    members
}
