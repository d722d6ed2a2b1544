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

/** @typedef {{trial: Trial, x: number, y: number}} Point A configuration, and the trial for it. */

/**
 * One for each configuration that has a trial on show. Its seeds and environments are averaged, as
 * they are for the front.
 * @param {Metric} metric
 * @returns {Point[]}
 */
function pointsOf(metric) {
  const shown = new Set(shownTrials());
  return study.tradeoffs.flatMap(({ trials, score, metrics }) => {
    const trial = trials.map((id) => study.byId[id]).find((one) => shown.has(one));
    const x = metrics[metric.name];
    return trial && x !== undefined ? [{ trial, x, y: score }] : [];
  });
}

/**
 * Steps along the front. A score holds for every worse value of the metric.
 * @type {(front: Point[], metric: Metric) => LineMark}
 */
function frontLine(front, metric) {
  const ordered = sort(front, (point) => point.x);
  const x = ordered.flatMap((point) => [point.x, point.x]);
  const y = ordered.flatMap((point) => [point.y, point.y]);
  const steps =
    metric.sign === 1 ? { x: x.slice(0, -1), y: y.slice(1) } : { x: x.slice(1), y: y.slice(0, -1) };
  return { kind: 'line', ...steps, colour: colour('running'), width: 1.5 };
}

/** @type {(metric: Metric) => RuleMark[]} */
const limitRules = ({ limits }) =>
  limits.map(({ value, text }) => ({ kind: 'rule', x: value, text, colour: colour('failed') }));

/** @param {Point[]} points */
function dotsOf(points) {
  const byTrial = new Map(points.map((point) => [point.trial, point]));
  const dots = trialDots([...byTrial.keys()], {
    x: (trial) => byTrial.get(trial)?.x ?? null,
    y: (trial) => byTrial.get(trial)?.y ?? null,
    paint: (trial) => colour(toneOf(trial)),
  });
  return dots.map((dot) =>
    study.byId[dot.trial ?? -1]?.front ? { ...dot, radius: 4, alpha: 1 } : dot,
  );
}

/** @param {Trial} trial */
function toneOf(trial) {
  if (trial.front) return 'running';
  if (trial.excluded === 'infeasible') return 'failed';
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
  const points = pointsOf(metric);
  const trials = points.map(({ trial }) => trial);
  const front = points.filter(({ trial }) => trial.front);
  const rules = limitRules(metric);
  const dots = dotsOf(points);
  const placed = study.tradeoffs.filter((one) => metric.name in one.metrics);
  const covered = new Set(placed.flatMap((one) => one.trials));
  const lacking = shownTrials().filter(({ id }) => !covered.has(id));
  const hasLine = objectives[0] === metric && objectives.length === 1 && front.length > 1;
  const better = metric.sign ? ` (${metric.sign > 0 ? 'higher' : 'lower'} is better)` : '';
  const limits = rules.map(({ x }) => x);
  plot.show({
    title: `${score.name} against ${metric.name}`,
    x: scaleOver([points.map(({ x }) => x), limits], {
      log: isLog(metric),
      title: nameOf(metric, 24) + better,
    }),
    y: resultScale([points.map(({ y }) => y)], {
      sign: study.sign,
      // The cheapest trial of a front has its worst score, and is no outlier.
      always: front.map(({ y }) => y),
      log: isLog(score) && !isNormalised(score) && !study.environment,
      room: 0.06,
      title: study.environment ? `normalised score over every ${study.environment}` : score.name,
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
    leftOutLegend(lacking.length, `with no ${score.name} or no ${metric.name}`),
  );
}
