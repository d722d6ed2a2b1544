// The mean and spread of some seeds' curves, which need not report at the same steps.

import { clamped } from 'tune/base/format.js';

/**
 * Dividing before the sum keeps huge values from overflowing.
 * @param {number[]} values
 */
export const meanOf = (values) => values.reduce((sum, value) => sum + value / values.length, 0);

/** @param {Polyline} line */
export const lastStep = ({ x }) => x[x.length - 1];

/**
 * It has the steps of the line that goes furthest. Each line counts only about as far as its own
 * steps go, and `counts` says how many do.
 * @param {Polyline[]} given
 */
export function bandOf(given) {
  const lines = given.map(oneValuePerStep);
  const { x } = lines.reduce((longest, line) =>
    lastStep(line) >= lastStep(longest) ? line : longest,
  );
  const columns = lines.map((line) => valuesAt(line, x));
  const rows = x.map((_, index) =>
    columns.map((column) => column[index]).filter((value) => value !== null),
  );
  return {
    x,
    y: rows.map(meanOf),
    spread: rows.map(deviationOf),
    counts: rows.map(({ length }) => length),
  };
}

/** @param {number[]} values */
function deviationOf(values) {
  const mean = meanOf(values);
  // Adding the squares with `hypot` keeps huge values from overflowing.
  const parts = values.map((value) => (value - mean) / Math.sqrt(values.length - 1));
  const deviation = Math.hypot(...parts);
  return Number.isFinite(deviation) ? deviation : 0;
}

/**
 * The reports of one step become their mean.
 * @param {Polyline} line
 */
function oneValuePerStep({ x, y }) {
  const steps = Map.groupBy(y, (_, index) => x[index]);
  return { x: [...steps.keys()], y: [...steps.values()].map(meanOf) };
}

/**
 * @param {Polyline} line
 * @param {number[]} steps
 */
function valuesAt(line, steps) {
  const { x, y } = line;
  const [first, last] = [x[0], lastStep(line)];
  // Seeds end a little apart, at the end of an episode. Without this slack the mean would jump to
  // the last seed's value.
  const slack = 0.05 * (last - first);
  let after = 0;
  return steps.map((wanted) => {
    if (wanted < first - slack || wanted > last + slack) return null;
    const step = clamped(wanted, first, last);
    while (x[after] < step) after++;
    if (x[after] === step) return y[after];
    const part = (step - x[after - 1]) / (x[after] - x[after - 1]);
    return y[after - 1] * (1 - part) + y[after] * part;
  });
}
