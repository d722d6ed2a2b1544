/** The two ends of a range. */
type Span = [low: number, high: number];

/** Whatever a trial has one value of. Charts and filters treat all dimensions alike. */
interface Dimension {
  kind: 'parameter' | 'score' | 'task' | 'metric' | 'flag';
  /** Its name in the address. */
  key: string;
  name: string;
  /** For a choice, this is a place among the `labels`. */
  value: (trial: Trial) => number | null;
  labels?: string[] | null;
  /** Which way is better, if the study says. */
  sign?: Sign | null;
  /** What a table says of a trial beside its value, or in place of it. */
  remark?: (trial: Trial) => string | undefined;
  log?: boolean;
  range?: Span | null;
}

type Parameter = Dimension & Omit<ParameterAxis, 'nulls'> & { nulls: Set<number> };

type Metric = Dimension & MetricColumn;

/** The trials whose value meets one of the `terms`. */
interface Filter {
  key: string;
  name: string;
  terms: string[];
  text: string;
  passes: (trial: Trial) => boolean;
}

/** One chart of curves, such as that of one environment. */
interface Panel {
  name: string | null;
  rungs: number[];
  /** The task whose runs it shows, if the study has tasks. */
  task: string | null;
  holds: (trial: Trial) => boolean;
}
