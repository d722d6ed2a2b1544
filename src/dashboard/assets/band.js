// The mean and spread of some seeds' curves, which need not report at the same steps.

/** Dividing before the sum keeps huge values from overflowing. */
const meanOf = (values) => values.reduce((sum, value) => sum + value / values.length, 0);

/** It has the steps of the line that goes furthest. Each line counts only about as far as its own steps go, and `counts` says how many do. */
function bandOf(given) {
  const lines = given.map(withoutRepeats);
  const { x } = lines.reduce((longest, line) => (line.x.at(-1) >= longest.x.at(-1) ? line : longest));
  const columns = lines.map((line) => valuesAt(line, x));
  const [y, spread, counts] = [[], [], []];
  for (const index of x.keys()) {
    const values = columns.map((column) => column[index]).filter((value) => value !== null);
    const mean = meanOf(values);
    // Adding the squares with `hypot` keeps huge values from overflowing.
    const deviation = Math.hypot(...values.map((value) => (value - mean) / Math.sqrt(values.length - 1)));
    y.push(mean);
    counts.push(values.length);
    spread.push(Number.isFinite(deviation) ? deviation : 0);
  }
  return { x, y, spread, counts };
}

/** The reports of one step become their mean. */
function withoutRepeats({ x, y }) {
  const steps = Map.groupBy(y, (_, index) => x[index]);
  return { x: [...steps.keys()], y: [...steps.values()].map(meanOf) };
}

function valuesAt({ x, y }, steps) {
  // Seeds end a little apart, at the end of an episode. Without this slack the mean would jump to the last seed's value.
  const slack = 0.05 * (x.at(-1) - x[0]);
  let after = 0;
  return steps.map((wanted) => {
    if (wanted < x[0] - slack || wanted > x.at(-1) + slack) return null;
    const step = clamped(wanted, x[0], x.at(-1));
    while (x[after] < step) after++;
    if (x[after] === step) return y[after];
    const part = (step - x[after - 1]) / (x[after] - x[after - 1]);
    return y[after - 1] * (1 - part) + y[after] * part;
  });
}
