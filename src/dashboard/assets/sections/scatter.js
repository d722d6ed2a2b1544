// The score, or the chosen metric, against each parameter on that parameter's own scale.

import { entry, fill, find } from 'tune/base/dom.js';
import { clamped } from 'tune/base/format.js';
import { colouring } from 'tune/charts/colours.js';
import { PlotGrid } from 'tune/charts/grid.js';
import { bottomScale, dimensionScale, tickLabels, ticksOf, valueAt } from 'tune/charts/scales.js';
import {
  bestLegend,
  isFailure,
  leftOutLegend,
  shapeLegend,
  spreadOut,
  trialDots,
} from 'tune/charts/trials.js';
import { dimensions, isNormalised, measure } from 'tune/data/dimensions.js';
import { shownTrials, whyEmpty } from 'tune/data/filters.js';
import { study } from 'tune/data/study.js';
import { colourMenu, logToggle, metricMenu } from 'tune/parts/menus.js';

/** The colours of more trials than this add up to grey, so their states say more. */
const MOST_COLOURED = 500;

const grid = new PlotGrid(find('#scatter .multiples'));

/**
 * A range's scale, with a place to the left of it for the trials that had null, and each trial's
 * value on that.
 * @param {Parameter} parameter
 * @param {Scale} scale
 * @returns {{scale: Scale, across: Dimension['value']}}
 */
function withNull(parameter, scale) {
  if (!parameter.nulls.size) return { scale, across: spreadOut(parameter) };
  const [start, end] = scale.range;
  const place = valueAt(scale, -0.2);
  return {
    scale: {
      ...scale,
      range: [valueAt(scale, -0.3), end],
      ticks(low, high, most) {
        const numbers =
          high > start ? ticksOf({ ...scale, range: [Math.max(low, start), high] }, most - 1) : [];
        return low <= place && place <= high ? [place, ...numbers] : numbers;
      },
      labels: (ticks) =>
        ticks[0] === place
          ? ['null', ...tickLabels(scale, ticks.slice(1))]
          : tickLabels(scale, ticks),
    },
    across: (trial) => (parameter.nulls.has(trial.id) ? place : parameter.value(trial)),
  };
}

export function showScatter() {
  const result = measure();
  const { parameters, state } = dimensions();
  const hasResults = study.trials.some((trial) => trial.score || isFailure(trial));
  find('#scatter').hidden = !hasResults || !parameters.length;
  const trials = shownTrials().filter((trial) => result.value(trial) !== null || isFailure(trial));
  const paint = colouring(study.trials.length > MOST_COLOURED ? state : undefined);
  // The row of failures along the foot must not touch the lowest result.
  const room = trials.some(isFailure) ? 0.1 : 0.06;
  const y = dimensionScale(result, trials, { room, title: result.name });
  const { clientWidth } = grid.holder;
  const width = clientWidth / clamped(Math.floor((clientWidth + 20) / 320), 1, parameters.length);
  const pictures = parameters.map((parameter) => {
    const { scale, across } = withNull(parameter, bottomScale(parameter, width));
    const lacking = trials.filter((trial) => across(trial) === null).length;
    return {
      heading: parameter.name,
      title: `${result.name} by ${parameter.name}`,
      x: scale,
      y,
      marks: trialDots(trials, { x: across, y: result.value, paint: paint.of }),
      empty: whyEmpty(`No trial with this parameter has a ${result.name}.`),
      lacking,
    };
  });
  grid.show(pictures);
  fill('#scatter h2', `${result.name === 'score' ? 'Score' : result.name} by parameter`);
  fill('#scatter .controls', colourMenu(), metricMenu(), !isNormalised(result) && logToggle());
  fill(
    '#scatter .legend',
    bestLegend(trials),
    trials.length > 0 && paint.legend(trials),
    shapeLegend(trials),
    trials.some((trial) => trial.state === 'pruned') &&
      entry('a pruned trial has its value from when it was stopped'),
    trials.some((trial) => trial.max_step !== undefined) &&
      entry('an extended trial has its value from its own last step'),
    leftOutLegend(shownTrials().length - trials.length, `with no ${result.name}`),
    pictures.some(({ lacking }) => lacking) &&
      entry('a chart has only the trials that have its parameter'),
  );
}
