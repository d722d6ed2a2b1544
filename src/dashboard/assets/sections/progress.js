// The best score that the compute had bought so far.

import { fill, find, swatch } from 'tune/base/dom.js';
import { colour } from 'tune/base/theme.js';
import { Plot } from 'tune/charts/plot.js';
import { resultScale, timeScale } from 'tune/charts/scales.js';
import { leftOutLegend, trialDots } from 'tune/charts/trials.js';
import { dimensions, isLog, isNormalised } from 'tune/data/dimensions.js';
import { shownTrials, whyEmpty } from 'tune/data/filters.js';
import { environment } from 'tune/data/series.js';
import { study } from 'tune/data/study.js';

const plot = new Plot(find('#progress .plot'));

/**
 * Steps up at each new record, and runs on to the present.
 * @param {Map<Trial, number>} completions What had been spent when each trial completed, in order.
 * @returns {LineMark}
 */
function recordLine(completions) {
  /** @type {{spent: number, score: number}[]} */
  const records = [];
  for (const [{ score }, spent] of completions) {
    const last = records.at(-1);
    if (!score || (last && study.sign * score.mean <= study.sign * last.score)) continue;
    records.push({ spent, score: score.mean });
  }
  return {
    kind: 'line',
    x: records.flatMap(({ spent }, index) => [spent, records[index + 1]?.spent ?? study.spent]),
    y: records.flatMap(({ score }) => [score, score]),
    colour: colour('best'),
    width: 2,
  };
}

export function showProgress() {
  // Scores on different environments set no records against each other.
  find('#progress').hidden = Boolean(environment());
  const { score } = dimensions();
  const shown = new Set(shownTrials());
  /** @type {Map<Trial, number>} */
  const completions = new Map();
  for (const [spent, id] of study.completions) {
    if (shown.has(study.byId[id])) completions.set(study.byId[id], spent);
  }
  const trials = shownTrials().filter((trial) => completions.has(trial));
  /** @param {Trial} trial */
  const spentOn = (trial) => completions.get(trial) ?? 0;
  const dots = trialDots(trials, { x: spentOn, y: score.value, paint: () => colour('completed') });
  /** @type {DotMark[]} */
  const confirmations = trials
    .filter(({ confirmed }) => confirmed)
    .map((trial) => ({
      kind: 'dot',
      x: spentOn(trial),
      y: trial.confirmed?.mean ?? null,
      trial: trial.id,
      colour: colour('confirmation'),
      shape: 'ring',
      radius: 4,
    }));
  const points = [...dots, ...confirmations];
  const log = isLog(score) && !isNormalised(score);
  plot.show({
    title: 'Best score against compute',
    x: timeScale(study.spent, 'compute, summed over slots'),
    y: resultScale([points.map(({ y }) => y)], {
      sign: study.sign,
      log,
      room: 0.06,
      title: score.name,
    }),
    marks: dots.length ? [recordLine(completions), ...points] : [],
    empty: whyEmpty('No trial has completed with a score.'),
  });
  fill(
    '#progress .legend',
    dots.length > 0 && [
      swatch(colour('best'), 'best so far'),
      swatch(colour('completed'), `completed ${study.unit}`),
      confirmations.length > 0 && swatch(colour('confirmation'), 'its confirmed score'),
      leftOutLegend(shown.size - trials.length, 'with no rank'),
    ],
  );
}
