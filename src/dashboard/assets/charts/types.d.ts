/** One side of a chart. */
interface Scale {
  range: Span;
  log?: boolean;
  title?: string;
  /** At most about `most` values between the two ends. */
  ticks?: (low: number, high: number, most: number) => number[];
  labels?: (ticks: number[]) => string[];
  /** The least room for a tick, in pixels. */
  spacing?: number;
  isHidden?: boolean;
}

/** What `Plot` draws. */
interface Picture {
  title: string;
  x: Scale;
  y: Scale;
  marks: Mark[];
  /** What is said when there are no marks. */
  empty?: string;
}

/** The plotting area. `x` and `y` turn values into its pixels. */
interface Frame {
  width: number;
  height: number;
  x: (value: number) => number;
  y: (value: number) => number;
  /** The reader has zoomed in, and so knows that there is more outside. */
  isZoomed: boolean;
}

interface Pixel {
  x: number;
  y: number;
}

type Mark = LineMark | BandMark | DotMark | BoxMark | RuleMark | AreaMark;

interface MarkBase {
  colour: string;
  alpha?: number;
  /** A mark with a trial can be pointed at. It opens the trial at its `run` or `task`. */
  trial?: number;
  run?: number;
  task?: string | null;
  /** What its tooltip adds, given the value across at which it is pointed at. */
  note?: (x: number) => string;
}

interface LineMark extends MarkBase, Polyline {
  kind: 'line';
  width?: number;
  dash?: number[];
  /** A cross at its end shows that the run was stopped. */
  isStopped?: boolean;
  /** The slice of its points that has all its seeds. Outside that, the line is thin. */
  full?: Span;
}

/** The area within `spread` of a line. */
interface BandMark extends MarkBase, Polyline {
  kind: 'band';
  spread: number[];
}

interface DotMark extends MarkBase {
  kind: 'dot';
  x: number;
  /** Null for a trial with no value, which goes in a row along the foot. */
  y: number | null;
  shape?: 'disc' | 'ring' | 'cross' | 'diamond' | 'square';
  radius?: number;
  width?: number;
}

interface BoxMark extends MarkBase {
  kind: 'box';
  x: Span;
  y: Span;
}

/** A dashed vertical line. */
interface RuleMark extends MarkBase {
  kind: 'rule';
  x: number;
  text: string;
}

/** The inside of some closed outlines, of which the inner ones are holes. */
interface AreaMark extends MarkBase {
  kind: 'area';
  outlines: Polyline[];
}

/** A way to colour trials, and the legend that explains the colours of some of them. */
interface Colouring {
  of: (trial: Trial) => string;
  legend: (trials: Trial[]) => Content;
}
