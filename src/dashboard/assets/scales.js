// Scales for charts: `{ range, log, ticks, labels, title, spacing }`, of which only `range` is required.

/** Scales end here, so that the arithmetic on their ends cannot overflow. */
const [LARGEST, LARGEST_POWER] = [1e300, 305];

/** Covers these lists of values, with some room at both ends. */
function scaleOver(lists, { log = false, room = 0.04, ...rest } = {}) {
  const [to, from] = log ? [Math.log10, (power) => 10 ** clamped(power, -LARGEST_POWER, LARGEST_POWER)] : [Number, Number];
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value === null || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (log && low > high) return scaleOver(lists, { room, ...rest });
  [low, high] = low > high ? [0, 1] : [low, high].map((end) => to(clamped(end, log ? 1 / LARGEST : -LARGEST, LARGEST)));
  const isPoint = high - low <= 1e-13 * Math.max(Math.abs(high), Number(log));
  const margin = isPoint ? (log ? 0.5 : Math.abs(high) * 0.1 || 1) : (high - low) * room;
  return { range: [from(low - margin), from(high + margin)], log, ...rest };
}

/** For results. It can leave out the worst tenth, since one diverged run flattens all the others. */
function resultScale(lists, { sign, ...options }) {
  if (!isSet('trim')) return scaleOver(lists, options);
  const ascending = Float64Array.from(lists.flat().filter((value) => value !== null)).sort();
  // Even a few values lose one, as long as two are left to span a scale.
  const least = Number(ascending.length >= (sign ? 3 : 4));
  const cut = Math.max(least, Math.floor(ascending.length / (sign ? 10 : 20)));
  return scaleOver([ascending.subarray(sign < 0 ? 0 : cut, ascending.length - (sign > 0 ? 0 : cut))], options);
}

const wholeTicks = (...bounds) => evenTicks(...bounds).filter(Number.isInteger);

function stepScale(lines, room) {
  const log = isSet('logstep');
  const isWhole = lines.every(({ x }) => Number.isInteger(x.at(-1)));
  const look = { room, title: 'step', spacing: 52, labels: (steps) => steps.map((step) => short(step, 7)) };
  return scaleOver(lines.map(({ x }) => x), { log, ticks: log ? logTicks : isWhole ? wholeTicks : evenTicks, ...look });
}

/** Places 0, 1, 2, … for these labels. */
function choiceScale(labels) {
  return {
    range: [-0.5, Math.max(labels.length, 1) - 0.5],
    ticks(low, high, most) {
      const inside = [...labels.keys()].filter((place) => place >= low && place <= high);
      return inside.filter((_, index) => index % Math.ceil(inside.length / most) === 0);
    },
    labels: (places) => places.map((place) => labels[place]),
  };
}

/** A result's scale covers these trials. A parameter's covers the whole study, so that a filter does not move it. */
function dimensionScale(dimension, trials, { widest = 14, ...options } = {}) {
  const { labels, values, range, log } = dimension;
  if (labels) return { ...choiceScale(labelsOf(dimension, widest)), title: options.title };
  if (dimension.isResult) {
    return resultScale([trials.map(dimension.value)], { sign: likelySign(dimension), log: isLog(dimension) && !isNormalised(dimension), ...options });
  }
  const isWhole = values.every((value) => value === null || Number.isInteger(value));
  return scaleOver([values, range ?? []], { log, ticks: isWhole && !log ? wholeTicks : undefined, ...options });
}

/** For the bottom of a chart that is about `width` pixels wide, where a choice's labels must fit side by side. */
function bottomScale(dimension, trials, width, options) {
  if (!dimension.labels) return dimensionScale(dimension, trials, options);
  const widest = clamped(Math.floor((width - 110) / dimension.labels.length / 6.5) - 1, 6, 24);
  const longest = Math.max(...labelsOf(dimension, widest).slice(0, 100).map((label) => label.length));
  return { ...dimensionScale(dimension, trials, { widest, ...options }), spacing: 6.2 * longest + 6 };
}

/** Seconds from zero, with ticks at round numbers of the unit that suits them. */
function timeScale(seconds, title) {
  const [unit, suffix] = timeUnit(seconds);
  const ticks = (low, high, most) => evenTicks(low / unit, high / unit, most).map((tick) => tick * unit);
  const labels = (ticks) => ticks.map((tick) => `${number(tick / unit, 6)} ${suffix}`);
  return { range: [0, Math.max(seconds, 0.001) * 1.01], ticks, labels, title };
}

function evenTicks(low, high, most) {
  const least = (high - low) / most;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(Math.floor(high / step) - first, most) + 1 }, (_, index) => (first + index) * step);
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

function tickLabels(scale, ticks) {
  if (scale.labels) return scale.labels(ticks);
  const write = (tick, digits) => (Math.abs(tick) >= 1e4 ? short(tick, digits) : number(tick, digits));
  const digits = Math.min(MOST_DIGITS, tellingDigits(ticks, write, 6) + 1);
  return ticks.map((tick) => write(tick, digits));
}

/** A function from a value to its place between 0 and 1. */
function placing({ log }, [low, high]) {
  if (!log) return (value) => (value - low) / (high - low);
  // What a log scale has no place for lies on its lower edge.
  const [start, length] = [Math.log(low), Math.log(high) - Math.log(low)];
  return (value) => (Math.log(value > 0 ? value : Math.min(low, high)) - start) / length;
}

/** The inverse of `placing`. */
const valueAt = ({ log }, [low, high], place) => (log ? low ** (1 - place) * high ** place : low + place * (high - low));
