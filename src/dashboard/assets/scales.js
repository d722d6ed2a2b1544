// Scales for charts: `{ range, log, ticks, label, title }`, of which only `range` is required.

const LARGEST = 1e300;

/** Covers these lists of values, with some room at both ends. */
function scaleOver(lists, { log = false, room = 0.04, ...rest } = {}) {
  const [to, from] = log ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value === null || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  [low, high] = low > high ? [0, 1] : [low, high].map((end) => to(Math.max(-LARGEST, Math.min(LARGEST, end))));
  const isPoint = high - low <= 1e-9 * Math.abs(high);
  const margin = isPoint ? (log ? 0.5 : Math.abs(high) * 0.1 || 1) : (high - low) * room;
  return { range: [from(low - margin), from(high + margin)], log, ...rest };
}

const outliers = toggle('Ignore outliers', () => render());

/** For rewards and scores. It can leave out the worst tenth, since one diverged run flattens all the others. */
function rewardScale(lists, options) {
  if (!isOn(outliers)) return scaleOver(lists, options);
  const worstFirst = Float64Array.from(lists.flat(), (value) => study.sign * value).sort();
  const kept = worstFirst.subarray(Math.floor(worstFirst.length / 10));
  return scaleOver([kept.map((value) => study.sign * value)], options);
}

const wholeTicks = (...bounds) => evenTicks(...bounds).filter(Number.isInteger);

function stepScale(lines, log) {
  const look = { room: 0.01, title: 'step', spacing: 70, label: (step) => short(step, 7) };
  return scaleOver(lines.map(({ x }) => x), { log, ticks: log ? logTicks : wholeTicks, ...look });
}

/** Places 0, 1, 2, … for these labels. */
function choiceScale(labels, widest = 14) {
  return {
    range: [-0.5, Math.max(labels.length, 1) - 0.5],
    ticks(low, high, most) {
      const inside = [...labels.keys()].filter((place) => place >= low && place <= high);
      return inside.filter((_, index) => index % Math.ceil(inside.length / most) === 0);
    },
    label: (place) => clipped(labels[place], widest),
  };
}

function parameterScale(axis, options) {
  if (axis.labels) return choiceScale(axis.labels, options?.widest);
  const isWhole = axis.values.every((value) => value === null || Number.isInteger(value));
  const ticks = isWhole && !axis.log ? wholeTicks : undefined;
  return scaleOver([axis.values, axis.range ?? []], { log: axis.log, ticks, ...options });
}

/** Seconds from zero, with ticks at round numbers of the unit that suits them. */
function timeScale(seconds, title) {
  const [unit, suffix] = timeUnit(seconds);
  const ticks = (low, high, most) => evenTicks(low / unit, high / unit, most).map((tick) => tick * unit);
  const label = (tick) => `${number(tick / unit, 6)} ${suffix}`;
  return { range: [0, Math.max(seconds, 0.001) * 1.01], ticks, label, title };
}

function evenTicks(low, high, most) {
  const least = (high - low) / most;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function logTicks(low, high, most) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const powers = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const at = (factors) =>
    powers.flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`))).filter((tick) => tick >= low && tick <= high);
  if (at([1, 2, 5]).length < 3) return evenTicks(low, high, most);
  const ticks = [at([1, 2, 5]), at([1, 3])].find((choice) => choice.length <= most) ?? at([1]);
  return ticks.filter((_, index) => index % Math.ceil(ticks.length / most) === 0);
}

const ticksOf = (scale, [low, high], most) => (scale.ticks ?? (scale.log ? logTicks : evenTicks))(low, high, Math.max(most, 2));

const tickLabel = (scale, tick) => (scale.label ? scale.label(tick) : Math.abs(tick) >= 1e4 ? short(tick, 7) : number(tick, 7));

/** A function from a value to its place between 0 and 1. */
function placing({ log }, [low, high]) {
  if (!log) return (value) => (value - low) / (high - low);
  return (value) => Math.log(Math.max(value, Number.MIN_VALUE) / low) / Math.log(high / low);
}
