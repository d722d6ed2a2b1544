//! Words for hints: the known name nearest to a wrong one, and lists of names.

/// The candidate that this word is most likely a typo for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word
        .trim()
        .to_lowercase()
        .replace(['-', ' '], "_")
        .chars()
        .take(80)
        .collect();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let (shorter, longer) = if word.len() < candidate.len() {
            (&word, &candidate)
        } else {
            (&candidate, &word)
        };
        let by_edits = strsim::normalized_damerau_levenshtein(&word, &candidate);
        // `n_trials` and `max` are far from `trials` and `max_step` by edits alone.
        if shorter.len() >= 3 && longer.contains(shorter) {
            by_edits.max(0.5 + by_edits / 4.0)
        } else {
            by_edits
        }
    };
    let scored = candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate));
    let best = scored.reduce(|best, other| if other.0 > best.0 { other } else { best });
    best.filter(|(likeness, _)| *likeness >= 0.5)
        .map(|(_, candidate)| candidate)
}

/// `a`, `b` or `c`, each in backquotes.
pub fn listed<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 24;
    let mut words: Vec<_> = words
        .into_iter()
        .take(MOST + 1)
        .map(|word| format!("`{word}`"))
        .collect();
    let is_cut = words.len() > MOST;
    let last = words
        .pop()
        .filter(|_| !is_cut)
        .unwrap_or_else(|| "others".to_owned());
    if words.is_empty() {
        last
    } else {
        format!("{} or {last}", words.join(", "))
    }
}
