// The JSON that the Rust half of the dashboard sends. Each type names the file that writes it.

type TrialState = 'completed' | 'pruned' | 'failed' | 'running' | 'waiting';

/** 1 where higher is better, and -1 where lower is. */
type Sign = 1 | -1;

/** A mean over `n` seeds, and half the width of its 95% interval. */
interface Mean {
  mean: number;
  margin: number | null;
  n: number;
}

/** snapshot.rs */
interface Snapshot {
  name: string;
  mode: string;
  direction: 'maximize' | 'minimize';
  metric: string;
  metrics: MetricColumn[];
  require: string[];
  /** Empty without `also` or `require`. */
  tradeoffs: Tradeoff[];
  state: string;
  phrase: string;
  /** The process that runs the study does not answer. */
  is_silent: boolean;
  seconds: number;
  planned: number | null;
  counts: Record<TrialState, number>;
  remaining_seconds: number | null;
  /** The parameter of a grid whose values are problems, with scores that do not compare. */
  environment: string | null;
  answer: Answer;
  warnings: string[];
  advice: { importance: { name: string; share: number }[]; notes: { text: string }[] };
  failures: FailureKind[];
  /** In the leaderboard's order. */
  trials: Trial[];
  axes: ParameterAxis[];
  slices: Slice[];
  rungs: number[];
  tasks: { name: string; rungs: number[] }[];
  max_step: number | null;
  /** The name over the columns of the usual results table, which is empty for a single column. */
  table_columns: string | null;
  spent: number;
  saving: { share: number; steps: number; seconds: number | null } | null;
  completions: [spent: number, trial: number][];
  timeline: { lanes: string[]; bars: Bar[] };
  /** Only the server sends this. */
  revision?: number;
  /** Only a file has these: when it was saved, and how many trials have curves of extra metrics. */
  saved?: string;
  trials_with_metrics?: number;
}

/** file.rs */
interface Embedded {
  snapshot: Snapshot;
  /** By each parameter that the reader may take for the environment. */
  across: Record<string, Snapshot>;
  tables: (TableChoice & { table: ResultsTable })[];
}

/** answer.rs: the assessment, in the words of `tune best`. */
interface Answer {
  winner: Winner | null;
  why_none: string | null;
  notes: { text: string; tone: 'good' | 'warning' | 'plain' }[];
  task_leaders: { task: string; trial: number; name: string; score: string }[];
  recommended: { values: NamedValue[]; estimate: string; trial: number | null } | null;
}

type NamedValue = [name: string, value: string];

interface Winner {
  /** All that differ only in their seed or their environment. The first stands for them. */
  trials: number[];
  name: string;
  /** Such as `confirmed score`. */
  kind: string;
  score: string;
  interval: string | null;
  seeds: string;
  values: NamedValue[];
  tasks: NamedValue[];
  /** Each repeats the winner. Of two, the second also sets up the folder and the environment. */
  commands: string[];
  schedule: Phase[];
}

/** The values that a fork and its ancestors trained with, from a step on. */
interface Phase {
  step: number;
  trial: number;
  values: NamedValue[];
}

/** answer.rs: a configuration's deciding score, and the metrics that it is weighed against. */
interface Tradeoff {
  trials: number[];
  score: number;
  metrics: Record<string, number | undefined>;
}

/** rows.rs. Its scores are its own, and its rank is that of its configuration. */
interface Trial {
  id: number;
  state: TrialState;
  rank: number | null;
  score: Mean | null;
  confirmed: Mean | null;
  estimate: Omit<Mean, 'n'> | null;
  /** In the order of the snapshot's tasks. They are those of its confirmations, if it has any. */
  tasks: ({ mean: number; n: number } | null)[];
  step: number | null;
  seconds: number;
  /** The number of its runs that have a curve. */
  curves: number;
  live: LiveRun[];
  outdated?: true;
  front?: true;
  killed?: true;
  added?: true;
  recommended?: true;
  /** The trial from whose checkpoint at this step it went on. */
  parent?: { trial: number; step: number };
  /** The step that it trains to, if that is not the study's. */
  max_step?: number;
  /** Why it has no rank, as the word of `tune export`. */
  excluded?: string;
  /** The same in a sentence, where its state does not say it all. */
  why?: string;
  /** For a pruned trial, the score that its pace suggests. */
  projected?: number;
}

interface LiveRun {
  name: string;
  purpose: string;
  step: number | null;
  /** A reward that is not finite comes as a word. */
  reward: number | string | null;
  seconds: number;
}

/** extra_metrics.rs */
interface MetricColumn {
  name: string;
  /** `[metric] also` or `require` names it. */
  is_named: boolean;
  sign: Sign | null;
  /** By the trial's number. */
  values: (number | null)[];
  /** For each trial in which only some runs ended with a finite value, words that say so. */
  remarks: Record<number, string | undefined>;
  /** The values at which a condition of `require` begins or ends to hold. */
  limits: { value: number; text: string }[];
}

/** failures.rs */
interface FailureKind {
  /** Its name in the address. */
  key: string;
  cause: string;
  examples: string[];
  other_examples: number;
  /** `run` is a place among the trial's runs. */
  runs: { trial: number; run: number }[];
}

/** compute.rs */
type Bar = [lane: number, start: number, end: number, trial: number, outcome: string, run: number];

/** slices.rs */
interface Slice {
  names: [string, string];
  stops: [number[], number[]];
  scores: number[];
}

/** axes.rs */
interface ParameterAxis {
  name: string;
  is_facet: boolean;
  is_derived: boolean;
  /** It is a seed or the environment, or follows from one. */
  is_averaged: boolean;
  log: boolean;
  range: Span | null;
  labels: string[] | null;
  values: (number | null)[];
  nulls: number[];
}

/** thin.rs */
interface Polyline {
  x: number[];
  y: number[];
}

interface Curve {
  raw: Polyline;
  smooth?: Polyline;
  reports: number;
  not_finite: number;
}

/** curves.rs */
interface RunCurve {
  seed: string;
  task: string | null;
  purpose: string;
  state: TrialState;
  current: boolean;
  /** It ran before an edit, and its score does not count. */
  outdated: boolean;
  curve: Curve | null | undefined;
}

/** detail.rs */
interface TrialDetail {
  id: number;
  dropped: string | null;
  params: NamedValue[];
  runs: RunDetail[];
  /** The place of the run whose command gives the trial's score again. */
  representative: number | null;
  schedule: Phase[];
}

interface RunDetail extends RunCurve {
  curve: Curve;
  metrics: Record<string, Curve | undefined>;
  edits: string[];
  score: number | null;
  verdicts: Verdict[];
  rung_rule: string | null;
  attempts: Attempt[];
  command: string;
  log: string[];
  error_at: number | null;
  log_path: string;
}

interface Verdict {
  text: string;
  rung: number;
  step: number;
  value: number | null;
  cutoff: number | null;
  prunes: boolean;
}

interface Attempt {
  host: string;
  gpus: string[];
  outcome: string;
  cause: string | null;
  seconds: number;
}

/** table.rs */
interface TableChoice {
  columns: string;
  /** An extra metric, or nothing for the score. */
  metric: string;
}

/** Where there is no table, only the notes come, and say why. */
interface ResultsTable {
  names?: string[];
  rows?: { labels: string[]; trials: number[] }[];
  columns?: ResultsColumn[];
  notes: string[];
}

interface ResultsColumn {
  heading: string;
  /** Null for the aggregate. */
  trials: number[] | null;
  cells: {
    value: string | null;
    interval: string[] | null;
    seeds: string | null;
    mark: 'best' | 'tied' | null;
  }[];
}
