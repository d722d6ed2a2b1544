// The score against a metric of `[metric] also` or `require`, with the Pareto front and the trials
// that are ruled out.

import { sort } from 'd3-array';
import * as address from 'tune/base/address.js';
import { labelledMenu, optionByName, toggle } from 'tune/base/controls.js';
import { entry, fill, find, present, swatch } from 'tune/base/dom.js';
import { colour } from 'tune/base/theme.js';
import { Plot } from 'tune/charts/plot.js';
import { resultScale, scaleOver } from 'tune/charts/scales.js';
import { bestLegend, leftOutLegend, shapeLegend, trialDots } from 'tune/charts/trials.js';
import { dimensions, isLog, isNormalised } from 'tune/data/dimensions.js';
import { shownTrials, toggleTerm, whyEmpty } from 'tune/data/filters.js';
import { nameOf } from 'tune/data/names.js';
import { study } from 'tune/data/study.js';

const plot = new Plot(find('#pareto .plot'));

/**
 * The number that places a trial in the ranking, and so on the front.
 * @param {Trial} trial
 */
const deciding = (trial) => (trial.confirmed ?? trial.estimate ?? trial.score)?.mean ?? null;

/**
 * Steps along the front.
 * @param {Trial[]} front
 * @param {Metric} metric
 * @returns {LineMark}
 */
function frontLine(front, metric) {
  const ordered = sort(front, metric.value);
  const x = present(ordered.map(metric.value)).flatMap((value) => [value, value]);
  const y = present(ordered.map(deciding)).flatMap((value) => [value, value]);
  // A trial's score holds for every worse value of the metric.
  const steps =
    metric.sign === 1 ? { x: x.slice(0, -1), y: y.slice(1) } : { x: x.slice(1), y: y.slice(0, -1) };
  return { kind: 'line', ...steps, colour: colour('running'), width: 1.5 };
}

/**
 * @param {Metric} metric
 * @returns {RuleMark[]}
 */
function limitRules({ name }) {
  const limits = study.require.flatMap((text) => {
    const sides = text.split(/\s*[<>]=?\s*/);
    const x = Number(sides.find((side) => side !== name));
    return sides.includes(name) && Number.isFinite(x) ? [{ x, text }] : [];
  });
  return sort(limits, ({ x }) => x).map((limit) => ({
    kind: 'rule',
    ...limit,
    colour: colour('failed'),
  }));
}

/** @param {Trial} trial */
function toneOf(trial) {
  if (trial.front) return 'running';
  if (trial.breach) return 'failed';
  return trial.rank === null ? 'pruned' : 'completed';
}

/** @type {(label: string, key: string, term: string) => HTMLElement} */
const filterToggle = (label, key, term) =>
  toggle(label, address.all(key).includes(term), () => toggleTerm(key, term));

export function showPareto() {
  const { metrics, score } = dimensions();
  const named = metrics.filter(({ is_named }) => is_named);
  find('#pareto').hidden = !named.length;
  if (!named.length) return;
  const metric = named.find(({ name }) => name === address.get('against')) ?? named[0];
  const objectives = named.filter(({ sign }) => sign);
  const trials = shownTrials().filter(
    (trial) => metric.value(trial) !== null && deciding(trial) !== null,
  );
  const front = trials.filter((trial) => trial.front);
  const rules = limitRules(metric);
  const dots = trialDots(trials, {
    x: metric.value,
    y: deciding,
    paint: (trial) => colour(toneOf(trial)),
  }).map((dot) => (study.byId[dot.trial ?? -1]?.front ? { ...dot, radius: 4, alpha: 1 } : dot));
  const hasLine = objectives[0] === metric && objectives.length === 1 && front.length > 1;
  const better = metric.sign ? ` (${metric.sign > 0 ? 'higher' : 'lower'} is better)` : '';
  const limits = rules.map(({ x }) => x);
  plot.show({
    title: `${score.name} against ${metric.name}`,
    x: scaleOver([trials.map(metric.value), limits], {
      log: isLog(metric),
      title: nameOf(metric, 24) + better,
    }),
    y: resultScale([trials.map(deciding)], {
      sign: study.sign,
      // The cheapest trial of a front has its worst score, and is no outlier.
      always: present(front.map(deciding)),
      log: isLog(score) && !isNormalised(score),
      room: 0.06,
      title: score.name,
    }),
    marks: dots.length ? present([hasLine && frontLine(front, metric), ...rules, ...dots]) : [],
    empty: whyEmpty(`No trial has a score and a ${metric.name}.`),
  });
  fill('#pareto h2', objectives.length ? 'Pareto front' : 'Requirements');
  fill(
    '#pareto .controls',
    named.length > 1 &&
      labelledMenu('Against', named.map(optionByName), metric.name, (against) =>
        address.set({ against }),
      ),
    objectives.length > 0 && filterToggle('Only the front', 'front', 'on'),
    study.require.length > 0 && filterToggle('Only feasible', 'require', 'met'),
  );
  const tones = new Set(trials.map(toneOf));
  fill(
    '#pareto .legend',
    bestLegend(trials),
    tones.has('running') && swatch(colour('running'), `on the front (${front.length})`),
    tones.has('completed') &&
      swatch(colour('completed'), objectives.length ? 'dominated' : 'feasible'),
    tones.has('pruned') && swatch(colour('pruned'), 'not ranked'),
    shapeLegend(trials),
    objectives.length > 1 && entry(`the front is over all ${objectives.length + 1} objectives`),
    leftOutLegend(
      shownTrials().length - trials.length,
      `with no ${score.name} or no ${metric.name}`,
    ),
  );
}
