//! Every key of a study file. A key's doc comment is also its description in the JSON Schema, which editors show.

use std::time::Duration;

use serde_json::json;

use super::key::EditRule::{Judging, Reading, Scores, Secret, Unlisted};
use super::key::{Declaration, Keys, keys, table};
use super::types::*;
use crate::primitives::{Repeats, Step};
use crate::spec::document::{Node, Parsed};
use crate::spec::keywords::*;
use crate::spec::limits;
use crate::wire::{Gpus, Idle, Resources, StopSignal};

keys! {
    pub struct StudyKeys {
        /// The program and its fixed arguments. Parameters are appended, or put where it says {tune.args}.
        command: Node = command().required(COMMAND_HINT).on_edit(Scores),
        /// Run the command string with sh -c. Everything filled in is shell-quoted.
        shell: bool = boolean().or(false).on_edit(Scores),
        /// Sample the space, run every cell of it, or train a population whose weak members copy strong ones.
        mode: Mode = keyword(MODES).or(Mode::Search).on_edit(Judging),
        /// Whether a higher or a lower score is better. Left out, it is "maximize", unless the metric looks like a loss.
        direction: Option<Direction> = direction().optional().on_edit(Judging),
        /// The study's total number of trials. A search needs this or time_limit. "auto" ends it when more are unlikely to help.
        trials: Option<Trials> = trials().optional(),
        /// Running time of the search, summed over restarts.
        time_limit: Option<Duration> = time_limit().optional(),
        /// Start no more trials once a completed trial scores this well.
        target: Option<f64> = number().optional(),
        /// Seeds the sampling. By default it is drawn once and stored.
        study_seed: Option<u64> = integer(0..=u64::MAX).optional(),
        /// Where the journal and the runs' folders go. By default the file's stem with .tune added.
        dir: Option<String> = text().optional().on_edit(Unlisted),
        /// Only its owner can open the study directory. With false, the umask decides.
        private: bool = boolean().or(true),
        /// The parameters, passed in this order. Quote a dotted name.
        space: Option<Node> =
            deferred(map_schema(json!({"anyOf": [value_schema(), {"$ref": "#/definitions/parameter"}]}))).optional(),
        /// Conditions on the parameters, such as "batch <= rollout * envs". What breaks one is never run.
        constraints: Option<Node> = conditions("batch <= rollout * envs"),
        /// Earlier studies for the sampler to learn from. Their trials do not become this study's.
        warm_start: Vec<String> = paths().or(Vec::new()),
        /// Parameter values to try first. What a table leaves out is sampled.
        start: Option<Node> = deferred(json!({
            "type": ["array", "object"], "items": map_schema(value_schema()), "additionalProperties": value_schema(),
        })).optional(),
        /// How parameters are spelled as arguments.
        args: ArgsKeys = table::<ArgsKeys>().on_edit(Scores),
        /// How a search proposes values.
        sampler: SamplerKeys = table::<SamplerKeys>(),
        /// Stops poor trials early. Without this table nothing is pruned.
        pruner: Option<PrunerKeys> = table::<PrunerKeys>().optional().on_edit(Judging),
        /// Where reports come from, and how they become a score.
        metric: MetricKeys = table::<MetricKeys>().on_edit(Reading),
        /// The seeds that each trial runs on.
        seeds: Option<SeedsKeys> = table::<SeedsKeys>().optional(),
        /// The problems that every trial runs on. Its score is the aggregate of its normalised scores on them.
        tasks: Option<TasksKeys> = table::<TasksKeys>().optional(),
        /// When the search ends, rerun the best trials on the same unseen seeds.
        confirm: Option<Confirm> = table::<Confirm>().optional(),
        /// Only in grid mode.
        grid: GridKeys = table::<GridKeys>(),
                /// Only with mode "pbt".
        pbt: Option<Pbt> = table::<Pbt>().optional(),
        /// The slots that runs are given.
        resources: ResourcesKeys = table::<ResourcesKeys>(),
        /// The rules for each run.
        run: RunKeys = table::<RunKeys>(),
        /// Extra environment for runs. Its values never reach an export or the dashboard.
        env: Option<Node> =
            deferred(map_schema(json!({"type": ["string", "number", "boolean"]}))).optional().on_edit(Scores),
        /// Which copy of the code runs start from.
        code: CodeKeys = table::<CodeKeys>(),
        /// Commands that are run when a run or the study ends.
        hooks: HooksKeys = table::<HooksKeys>(),
        /// Run on these hosts, through ssh.
        ssh: Option<SshKeys> = table::<SshKeys>().optional(),
        /// Run in Slurm allocations.
        slurm: Option<Slurm> = table::<Slurm>().optional().excludes(&["ssh"]),
    }

    pub struct ArgsKeys {
        ..spelling: SpellingKeys,
        /// A template with {name} and {value}, "hydra" or "none".
        style: Option<Node> = deferred(json!({
            "type": "string", "default": DEFAULT_STYLE, "examples": ["--{name} {value}", "hydra", "none"],
        })).optional(),
        /// Give each run a copy of a config file, with its parameters set at their dotted paths, in place of arguments.
        config: Option<ConfigKeys> = table::<ConfigKeys>().optional(),
    }

    pub struct ConfigKeys {
        /// The YAML, JSON or TOML file to copy.
        base: String = text().required("for example: config = { base = \"base.yaml\", arg = \"--config={value}\" }"),
        /// The argument that names a run's copy, with {value} for its path.
        arg: Option<Node> = deferred(json!({"type": "string", "default": DEFAULT_CONFIG_ARG})).optional(),
    }

    /// The keys that `[args]` gives to all parameters, and that one parameter may override.
    pub struct SpellingKeys {
        /// How a boolean is passed. "flag": --x or nothing. "no-flag": --x or --no-x. "value": --x=true.
        /// "python": --x=True.
        bools: Option<Bools> = keyword(BOOLS).optional(),
        /// How a list is passed. "words": --x 64 64. "commas": --x=64,64. "brackets": --x=[64,64].
        /// "repeat": --x=64 --x=64.
        lists: Option<Lists> = keyword(LISTS).optional(),
        /// With style "hydra" text is quoted, unless this is false. Then Hydra reads null, a dict or an interpolation.
        quote: Option<bool> = boolean().optional(),
    }

    pub struct SamplerKeys {
        /// "auto" is the best measured sampler, and may improve between releases.
        kind: SamplerKind = keyword(SAMPLERS).or(SamplerKind::Auto),
    }

    pub struct PrunerKeys {
        /// "auto" is the best measured pruner, and may improve between releases.
        kind: Option<PrunerKind> = keyword(PRUNERS).or(Some(PrunerKind::Auto)),
        /// The step at which a full run ends by itself.
        max_step: Option<Step> = step().optional().on_edit(Scores),
        /// The first rung. By default it follows from max_step.
        min_step: Option<Step> = step().optional(),
        /// Growth between rungs; 3 for hyperband and asha.
        reduction_factor: Option<u64> = integer(2..=u64::from(limits::COUNT)).optional(),
    }

    pub struct MetricKeys {
        /// Which reports give the score. A value given to finish wins over either.
        score: Score = keyword(SCORES).or(Score::Last),
        /// Scores and rung values are means of this many latest reports. Without it, noisy curves score the mean
        /// of their tails, and others their last report.
        window: Option<u32> = count().optional(),
        /// Read reports from the script's output: a regex with a reward group and an optional step group.
        pattern: Option<String> = regex_with("reward", r"step=(?<step>\d+) reward=(?<reward>\S+)").optional(),
        /// With pattern: a regex with a step group. A reward takes the latest step seen before it.
        step_pattern: Option<String> = regex_with("step", r"Epoch (?<step>\d+)/").optional(),
        /// Read this scalar tag from event files under the run's folder. It may start with a folder.
        tensorboard: Option<String> = text().optional().excludes(&["pattern"]),
        /// Follow this CSV or JSON-lines log: a glob under the run's folder.
        file: Option<String> = run_file().optional().excludes(&["pattern", "tensorboard"]),
        /// With file: the column that holds the reward.
        reward: Option<String> = text().optional(),
        /// With file: the column that holds the step. Without it, the rows that have a reward are counted.
        step: Option<String> = text().optional(),
        /// Which of several reports at one step count.
        repeats: Repeats = keyword(REPEATS).or(Repeats::All),
        /// What to do when a run's steps start again, as in a second phase. "ask" stops the study, "continue"
        /// numbers the steps on, and "ignore" keeps to the first phase.
        restarts: Restarts = keyword(RESTARTS).or(Restarts::Ask),
        /// Conditions on a run's last metrics, such as "latency < 20". A trial that breaks one cannot be the best.
        require: Option<Node> = conditions("latency < 20"),
        /// Further objectives: metrics, each with "maximize" or "minimize".
        also: Option<Node> = deferred(map_schema(direction_schema())).optional(),
    }

    pub struct SeedsKeys {
        /// Run each trial on this many seeds, from 0. "auto", the default of a search: aim for the best mean over seeds, and
        /// repeat the leading trials on new seeds.
        count: Option<Option<u64>> = count_or_word(limits::SEEDS, "auto").optional(),
        /// Run each trial on these seeds.
        values: Option<Vec<u64>> = seeds().optional().excludes(&["count"]),
        /// The parameter that carries the seed. "" means that the script reads TUNE_SEED.
        name: String = any_text().or(DEFAULT_SEED_NAME.to_owned()),
        /// Give every run its own seed.
        distinct: bool = boolean().or(false),
    }

    pub struct TasksKeys {
        ..own_spelling: OwnSpellingKeys,
        /// The parameter that carries the task.
        name: String = text().or("task".to_owned()).on_edit(Scores),
        /// The tasks, in the order in which a trial runs them.
        values: Option<Node> =
            deferred(json!({"type": "array", "items": {"type": ["string", "number", "boolean"]}, "minItems": 1})).optional(),
        /// Named tasks whose members are passed together. The member max_step is that task's {tune.max_step}.
        sets: Option<Node> = sets().excludes(&["values"]),
        /// How a trial's normalised scores on the tasks become one score.
        aggregate: Aggregate = keyword(AGGREGATES).or(Aggregate::Mean),
        /// For each task, the scores that count as 0 and 1. By default the study's own results on it set them.
        range: Option<Node> = deferred(map_schema(pair_schema(json!({"type": "number"})))).optional(),
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Confirm {
        /// How many of the best trials.
        top: u32 = count().or(Confirm::default().top),
        /// How many unseen seeds.
        seeds: u32 = integer(1..=limits::SEEDS as u32).or(Confirm::default().seeds),
        /// Never prune the start trials, confirm them too, and say by how much the winner beats them.
        baseline: bool = boolean().or(false),
        /// What {tune.max_step} holds in confirmation runs: tune short, confirm long.
        max_step: Option<Step> = step().optional(),
    }

        #[derive(Clone, Debug, PartialEq)]
    pub struct Pbt {
        /// How many members train side by side. They take turns if there are fewer slots.
        population: u32 = integer(2..=limits::POPULATION).or(8),
        /// Steps between comparisons. By default a tenth of max_step.
        interval: Option<Step> = step().optional(),
        /// The step at which training ends.
        max_step: Step = step().required("it is the step at which training ends, such as `max_step = 1e6`").on_edit(Scores),
        /// Parameters that a checkpoint cannot change, such as a network's width.
        frozen: Vec<String> = paths().or(Vec::new()),
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct Keep {
        /// How many of the best trials keep all their files.
        top: u32 = count().or(Keep::DEFAULT_TOP),
        /// What to delete of the others: globs under a run's folder.
        files: Vec<String> = run_globs().required("for example: keep = { top = 3, files = [\"checkpoint-*\"] }"),
    }

    pub struct GridKeys {
        /// Start runs in a seeded random order.
        shuffle: bool = boolean().or(false),
    }

    pub struct ResourcesKeys {
        /// "auto": idle GPUs, or CPU slots on a host that has none to offer. Or "all", "none", or a list of indices or
        /// UUIDs.
        gpus: Gpus = gpus().or(Resources::default().gpus),
        /// Runs that share one GPU. "auto": as many as fit and still raise the card's throughput.
        runs_per_gpu: Option<u32> = count_or_word(limits::COUNT, "auto").or(Resources::default().runs_per_gpu),
        /// GPUs that one run gets.
        gpus_per_run: u32 = count().or(Resources::default().gpus_per_run),
        /// Most attempts at once on a host. By default the GPU slots, or on CPUs the cores up to 8.
        parallel: Option<u32> = count().optional(),
        /// A GPU is idle if it is under both percentages for a second.
        idle: IdleKeys = table::<IdleKeys>(),
        /// Set CUDA_VISIBLE_DEVICES for each run.
        mask: bool = boolean().or(Resources::default().mask),
    }

    pub struct IdleKeys {
        /// Percent busy.
        utilization: f64 = percentage().or(Idle::default().utilization),
        /// Percent of memory in use.
        memory: f64 = percentage().or(Idle::default().memory),
        /// Most compute processes; 0 demands none.
        processes: Option<u32> = count_or_zero().optional(),
    }

    pub struct RunKeys {
        ..rules: RunRules,
        /// Runs to its end on each host before the runs that need it, once for each distinct filling of its
        /// placeholders.
        prepare: Option<Node> = command().optional().on_edit(Scores),
        /// Where runs start. By default the study file's folder.
        workdir: Option<Node> = deferred(json!({"type": "string"})).optional().on_edit(Scores),
        /// Words added to the arguments of an attempt that finds an earlier one's folder. It turns checkpoints on.
        resume_args: Option<Node> = command().optional(),
    }

    pub struct CodeKeys {
        /// Runs start from a copy of the code that is taken once: what git tracks or would track, or these globs.
        snapshot: Snapshot = snapshot().or(Snapshot::Off),
    }

    pub struct HooksKeys {
        /// Run when a run has ended, on that run's host. It gets TUNE_STATE, and the run as JSON on its input.
        run_end: Option<Node> = command().optional(),
        /// Run when the study has ended or stopped. It gets TUNE_STATE, and the result as JSON on its input.
        study_end: Option<Node> = command().optional(),
        /// A hook that takes longer is ended.
        timeout: Duration = time_limit().or(Duration::from_secs(30)),
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct RunRules {
        /// Longest attempt.
        timeout: Option<Duration> = time_limit().optional(),
        /// Longest time without a report. Without it, a run fails once it has been wholly idle for far longer than
        /// any completed run, and for at least 30 minutes.
        stall_timeout: Option<Duration> = time_limit().optional(),
        /// Time to end after a verdict, and again between the stop signal and SIGKILL.
        grace: Duration = duration().or(Duration::from_secs(10)),
        /// The signal that asks a run to save and end.
        stop_signal: StopSignal = stop_signal().or(StopSignal::Term),
        /// Further attempts after a failure.
        retries: u32 = count_or_zero().or(0),
        /// Failures with no success that abort the study; twice as many like ones in a row do so later. 0 for never.
        abort_after: u32 = count_or_zero().or(5),
        /// A new attempt finds the run's folder as the last one left it.
        checkpoints: bool = boolean().or(false),
                /// Delete these files of the trials that can no longer be among the best.
        keep: Option<Keep> = table::<Keep>().optional(),
        /// Least time between starts on a host.
        stagger: Duration = duration().or(Duration::ZERO),
    }

    pub struct SshKeys {
        /// Names as ssh knows them, or tables. "local" is this machine.
        hosts: Node = deferred(json!({
            "type": ["array", "string"], "minItems": 1,
            "items": {"anyOf": [{"type": "string"}, {"$ref": "#/definitions/host"}]},
        })).with_keys(HostKeys::declared()).required(HOSTS_HINT),
        /// Arguments for ssh.
        options: Vec<String> = options().or(Vec::new()),
        /// The remote folder that stands for the study file's; ~ is allowed. The same path by default.
        workdir: Option<String> = text().optional(),
        /// Shell lines that run on each remote host first, such as activating an environment.
        setup: Option<String> = lines().optional().on_edit(Secret),
        /// The remote tune. If not given, this one is uploaded.
        program: Option<String> = text().optional(),
    }

    pub struct HostKeys {
        /// As ssh knows it.
        name: String = host_name().required("for example: { name = \"gpu1\", runs_per_gpu = 2 }"),
        /// This host's own workdir.
        workdir: Option<String> = text().optional(),
        /// This host's own setup lines.
        setup: Option<String> = lines().optional().on_edit(Secret),
        /// This host's own GPUs, in the form of resources.gpus.
        gpus: Option<Gpus> = gpus().optional(),
        /// Runs that share one GPU on this host.
        runs_per_gpu: Option<Option<u32>> = count_or_word(limits::COUNT, "auto").optional(),
        /// Most attempts at once on this host.
        parallel: Option<u32> = count().optional(),
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct Slurm {
        /// Most allocations held at once.
        jobs: u32 = count().or(1),
        /// GPUs that each allocation asks for.
        gpus_per_job: u32 = count_or_zero().or(1),
        /// Time that each allocation asks for.
        time: Option<Duration> = time_limit().optional(),
        /// This long before a job ends, its runs get the stop signal.
        warn: Option<Duration> = time_limit().optional(),
        /// Arguments that go to Slurm untouched.
        options: Vec<String> = options().or(Vec::new()),
        /// Shell lines that run on the node first, such as activating an environment.
        setup: Option<String> = lines().optional().on_edit(Secret),
    }

    /// An entry of `[space]` that is a table.
    pub struct EntryKeys {
        ..form: FormKeys,
        ..own_spelling: OwnSpellingKeys,
        /// With a range: only the lower bound and whole steps from it.
        step: Option<Node> = deferred(json!({"type": "number", "exclusiveMinimum": 0})).optional(),
        /// With a range: this many evenly, or log-evenly, spaced values.
        points: Option<u64> = integer(2..=limits::VALUES).optional().excludes(&["step"]),
        /// With choice or sets: how likely each value is before there are results.
        weights: Option<Node> =
            deferred(json!({"type": "array", "items": {"type": "number", "minimum": 0}, "minItems": 1})).optional(),
        /// The value may also be none: no argument, and null for Hydra, in a config file and in params.json.
        nullable: bool = boolean().or(false),
        /// Present only when each of these choices has this value, or one of a list.
        when: Option<Node> = deferred(map_schema(value_schema())).optional(),
    }

    /// An entry has exactly one of these.
    pub struct FormKeys {
        /// Floats between two bounds.
        uniform: Option<Node> = bounds(json!({"type": "number"})),
        /// Floats between two bounds, evenly on a log scale.
        log_uniform: Option<Node> = bounds(json!({"type": "number", "exclusiveMinimum": 0})),
        /// Integers, both ends included.
        int: Option<Node> = bounds(json!({"type": "integer"})),
        /// Integers, both ends included, evenly on a log scale.
        log_int: Option<Node> = bounds(json!({"type": "integer", "minimum": 1})),
        /// One of these values. Numbers count as ordered.
        choice: Option<Node> = choice(),
        /// A choice among the paths that match, relative to the study file.
        glob: Option<Node> = deferred(json!({"type": "string"})).optional(),
        /// A named choice whose members set several parameters together. A later entry overrides an earlier one.
        sets: Option<Node> = sets(),
        /// Worked out from other parameters, such as "1 - gap".
        expr: Option<Node> = deferred(json!({"type": "string", "minLength": 1})).optional(),
        /// A constant, passed to every run.
        value: Option<Node> = deferred(json!({"allOf": [value_schema()]})).optional(),
    }

    pub struct OwnSpellingKeys {
        ..spelling: SpellingKeys,
        /// This parameter's own template, such as "-c {value}". "" passes nothing.
        arg: Option<Node> = deferred(json!({"type": "string"})).optional(),
    }
}

pub const DEFAULT_STYLE: &str = "--{name}={value}";
pub const DEFAULT_CONFIG_ARG: &str = "--config={value}";
pub const DEFAULT_SEED_NAME: &str = "seed";
/// The member of a task's set that stands in for `[pruner] max_step`.
pub const MAX_STEP: &str = "max_step";
pub const COMMAND_HINT: &str = "write one first, such as: command = \"python train.py\"";
pub const HOSTS_HINT: &str = "for example: hosts = [\"gpu1\", \"me@gpu2\", \"local\"]";

impl Default for Confirm {
    fn default() -> Self {
        Self {
            top: 3,
            seeds: 5,
            baseline: false,
            max_step: None,
        }
    }
}

impl Keep {
    pub const DEFAULT_TOP: u32 = 3;
}
