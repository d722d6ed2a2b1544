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
  state: string;
  phrase: string;
  seconds: number;
  planned: number | null;
  counts: Record<TrialState, number>;
  best: number | null;
  best_series:
    | (Mean & { trials: number[]; next: { trial: number; is_tied: boolean } | null })
    | null;
  why_no_best: string | null;
  confidence: { text: string; good: boolean; warning: boolean }[];
  warnings: string[];
  advice: { importance: { name: string; share: number }[]; notes: { text: string }[] };
  failures: FailureKind[];
  /** In the leaderboard's order. */
  trials: Trial[];
  axes: ParameterAxis[];
  rungs: number[];
  tasks: { name: string; rungs: number[] }[];
  task_name: string | null;
  max_step: number | null;
  has_table: boolean;
  spent: number;
  saving: { share: number; steps: number; seconds: number | null } | null;
  completions: [spent: number, trial: number][];
  timeline: { lanes: string[]; bars: Bar[] };
  /** Only the server sends this. */
  revision?: number;
  /** Only a file has these. */
  saved?: string;
  tables?: [columns: string, table: ResultsTable][];
}

/** snapshot.rs */
interface Trial {
  id: number;
  state: TrialState;
  rank: number | null;
  score: Mean | null;
  confirmed: Mean | null;
  estimate: Omit<Mean, 'n'> | null;
  /** In the order of the snapshot's tasks. */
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
  breach?: string;
}

interface LiveRun {
  name: string;
  purpose: string;
  step: number | null;
  /** A reward that is not finite comes as a word. */
  reward: number | string | null;
  seconds: number;
}

interface MetricColumn {
  name: string;
  /** `[metric] also` or `require` names it. */
  is_named: boolean;
  sign: Sign | null;
  /** By the trial's number. */
  values: (number | null)[];
}

interface FailureKind {
  cause: string;
  example: string | null;
  runs: number;
  trials: number[];
}

/** compute.rs */
type Bar = [lane: number, start: number, end: number, trial: number, outcome: string];

/** axes.rs */
interface ParameterAxis {
  name: string;
  is_facet: boolean;
  is_derived: boolean;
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
  curve: Curve | null | undefined;
}

/** detail.rs */
interface TrialDetail {
  id: number;
  dropped: string | null;
  params: [name: string, value: string][];
  runs: RunDetail[];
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

/** table.rs. Where there is no table, only the notes come, and say why. */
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
