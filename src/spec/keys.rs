//! The keys of each table. A test keeps `proto/study.schema.json` in step with them.

pub type Keys = &'static [&'static str];

pub const STUDY: Keys = &[
    "command",
    "shell",
    "mode",
    "direction",
    "trials",
    "time_limit",
    "target",
    "study_seed",
    "dir",
    "space",
    "start",
    "args",
    "sampler",
    "pruner",
    "metric",
    "seeds",
    "confirm",
    "grid",
    "resources",
    "run",
    "env",
    "ssh",
    "slurm",
];
pub const ARGS: Keys = &["style", "bools", "lists", "quote"];
pub const SAMPLER: Keys = &["kind"];
pub const PRUNER: Keys = &["kind", "max_step", "min_step", "reduction_factor"];
pub const METRIC: Keys = &["score", "window", "pattern", "tensorboard"];
pub const SEEDS: Keys = &["count", "values", "name", "distinct"];
pub const CONFIRM: Keys = &["top", "seeds"];
pub const GRID: Keys = &["shuffle"];
pub const RESOURCES: Keys = &["gpus", "runs_per_gpu", "gpus_per_run", "parallel", "idle", "mask"];
pub const IDLE: Keys = &["utilization", "memory", "processes"];
pub const RUN: Keys =
    &["timeout", "stall_timeout", "grace", "retries", "abort_after", "checkpoints", "stagger", "prepare", "workdir"];
pub const SSH: Keys = &["hosts", "options", "workdir", "setup", "program"];
pub const SSH_HOST: Keys = &["name", "workdir", "setup", "gpus", "runs_per_gpu", "parallel"];
pub const SLURM: Keys = &["jobs", "gpus_per_job", "time", "options", "setup"];

/// An entry of `[space]` has exactly one of these.
pub const FORMS: Keys = &["uniform", "log_uniform", "int", "log_int", "choice", "glob", "sets", "value"];
/// And any of these.
pub const MODIFIERS: Keys = &["step", "points", "when", "arg", "bools", "lists", "quote"];

/// The top-level tables whose keys are fixed.
pub const TABLES: &[(&str, Keys)] = &[
    ("args", ARGS),
    ("pruner", PRUNER),
    ("sampler", SAMPLER),
    ("metric", METRIC),
    ("seeds", SEEDS),
    ("confirm", CONFIRM),
    ("grid", GRID),
    ("resources", RESOURCES),
    ("run", RUN),
    ("ssh", SSH),
    ("slurm", SLURM),
];

/// The candidate that this is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.trim().to_lowercase().replace(['-', ' '], "_").chars().take(80).collect();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let (shorter, longer) = if word.len() < candidate.len() { (&word, &candidate) } else { (&candidate, &word) };
        let by_edits = strsim::normalized_damerau_levenshtein(&word, &candidate);
        // `n_trials` and `max` are far from `trials` and `max_step` by edits alone.
        if shorter.len() >= 3 && longer.contains(shorter) { by_edits.max(0.5 + by_edits / 4.0) } else { by_edits }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let best = scored.reduce(|best, other| if other.0 > best.0 { other } else { best });
    best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, candidate)| candidate)
}

/// `a`, `b` or `c`, each in backquotes.
pub fn listed<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 24;
    let mut words: Vec<_> = words.into_iter().take(MOST + 1).map(|word| format!("`{word}`")).collect();
    let is_cut = words.len() > MOST;
    let last = words.pop().filter(|_| !is_cut).unwrap_or_else(|| "others".to_owned());
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
