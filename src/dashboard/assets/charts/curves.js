// Learning curves as marks and pictures, for each section that shows some.

import { leastIndex } from 'd3-array';
import * as address from 'tune/base/address.js';
import { entry } from 'tune/base/dom.js';
import { counted, short } from 'tune/base/format.js';
import { colour } from 'tune/base/theme.js';
import { resultScale, stepScale } from 'tune/charts/scales.js';
import { OUTDATED_DASH } from 'tune/charts/trials.js';
import { bandOf } from 'tune/data/band.js';
import { chosenMetric, isLog, likelySign, measure } from 'tune/data/dimensions.js';
import { whyEmpty } from 'tune/data/filters.js';
import { joinedToParents } from 'tune/data/lineage.js';
import { panels } from 'tune/data/series.js';
import { source } from 'tune/data/source.js';
import { study } from 'tune/data/study.js';

/** @typedef {RunCurve & {trial: Trial, place: number, line: Polyline}} DrawnRun */

const curveName = () => chosenMetric()?.name ?? study.metric;

/** @param {(number | null)[][]} lists */
export const curveScale = (lists) =>
  resultScale(lists, { sign: likelySign(measure()), log: isLog(measure()), title: curveName() });

/**
 * @param {number[]} rungs
 * @returns {RuleMark[]}
 */
export const rungMarks = (rungs) =>
  rungs.map((x) => ({ kind: 'rule', x, text: short(x), colour: colour('faint'), alpha: 0.7 }));

/**
 * The runs of these trials that have a curve of the chosen metric.
 * @param {Trial[]} trials
 */
export function curvesOf(trials) {
  const ids = trials.map(({ id }) => id);
  const found = source.curves(ids, chosenMetric()?.name ?? null);
  const isSmooth = address.isSet('smooth', true);
  /** @type {DrawnRun[]} */
  const runs = [];
  for (const [index, trial] of trials.entries()) {
    for (const [place, run] of (found[index] ?? []).entries()) {
      if (!run.current || !run.curve?.raw.x.length) continue;
      runs.push({ ...run, trial, place, line: (isSmooth && run.curve.smooth) || run.curve.raw });
    }
  }
  return { runs: joinedToParents(runs), isLoading: found.includes(undefined) };
}

/** @param {RunCurve} run */
export const isStopped = ({ state }) => state === 'pruned' || state === 'failed';

/** @type {(run: DrawnRun, paint: Colouring['of']) => LineMark} */
export const runLine = (run, paint) => ({
  kind: 'line',
  ...run.line,
  trial: run.trial.id,
  run: run.place,
  note: () => `seed ${run.seed}${run.purpose === 'confirm' ? ' (unseen)' : ''}`,
  isStopped: isStopped(run),
  dash: run.outdated ? OUTDATED_DASH : undefined,
  colour: paint(run.trial),
});

/** @type {(runs: DrawnRun[], paint: Colouring['of']) => LineMark & {spread: number[]}} */
function meanLine(runs, paint) {
  const [{ trial, place, outdated }] = runs;
  const { x, y, spread, counts } = bandOf(runs.map(({ line }) => line));
  const lacksSeeds = counts.some((count) => count < runs.length);
  return {
    kind: 'line',
    x,
    y,
    spread,
    full: lacksSeeds
      ? [counts.indexOf(runs.length), counts.lastIndexOf(runs.length) + 1]
      : undefined,
    trial: trial.id,
    run: place,
    isStopped: runs.every(isStopped),
    dash: outdated ? OUTDATED_DASH : undefined,
    colour: paint(trial),
    note(step) {
      const count = counts[leastIndex(x, (one) => Math.abs(one - step)) ?? 0];
      return `mean of ${count < runs.length ? `${count} of ` : ''}${counted(runs.length, 'run')}`;
    },
  };
}

/**
 * A mean and its band for each group of runs. A failed run would bend the mean with its last
 * reports, so it has a thin line of its own. Runs from before an edit have a mean of their own.
 * @param {Iterable<DrawnRun[]>} groups
 * @param {Colouring['of']} paint
 */
export function meanLines(groups, paint) {
  const all = [...groups].flatMap((runs) => [...Map.groupBy(runs, (run) => run.outdated).values()]);
  const sound = all.map((runs) => runs.filter(({ state }) => state !== 'failed'));
  const lines = sound.filter((runs) => runs.length).map((runs) => meanLine(runs, paint));
  const failedRuns = all.flat().filter(({ state }) => state === 'failed');
  // Overlapping bands add up, and would hide the lines in grey.
  const alpha = Math.min(0.15, 0.8 / lines.length);
  /** @type {BandMark[]} */
  const bands = lines.map(({ x, y, spread, full: [from, to] = [0, Infinity], colour: own }) => ({
    kind: 'band',
    x: x.slice(from, to),
    y: y.slice(from, to),
    spread: spread.slice(from, to),
    colour: own,
    alpha,
  }));
  return {
    lines,
    bands: alpha < 0.01 ? [] : bands.filter(({ x }) => x.length),
    failed: failedRuns.map((run) => ({ ...runLine(run, paint), alpha: 0.5 })),
  };
}

const isCutInFile = () =>
  chosenMetric() !== undefined && (study.trials_with_metrics ?? Infinity) < study.trials.length;

/** @param {Picture[]} pictures */
export function lineLegend(pictures) {
  const lines = pictures.flatMap(({ marks }) => marks.filter((mark) => mark.kind === 'line'));
  return [
    lines.some(({ full }) => full) && entry('a thin line has only some of its seeds'),
    lines.some(({ isStopped: hasCross }) => hasCross) && entry('× pruned or failed'),
    lines.some(({ dash }) => dash === OUTDATED_DASH) && entry('┈ from before an edit'),
    isCutInFile() &&
      entry(
        `this file has ${curveName()} curves for ${counted(study.trials_with_metrics ?? 0, `leading ${study.unit}`)}`,
      ),
  ];
}

/** @param {LineMark | BandMark} mark */
function heightsOf(mark) {
  // A band or an outline would count a line's values again, and so change which are outliers.
  if (mark.trial === undefined && address.isSet('trim')) return [];
  if (mark.kind === 'line') return mark.y;
  return mark.y.flatMap((mean, index) => [mean - mark.spread[index], mean + mark.spread[index]]);
}

/** @param {Trial[]} trials Those of a panel that has no curve. */
function whyNoCurve(trials) {
  if (trials.length && trials.every(({ state }) => state === 'failed')) {
    return `Every ${study.unit} failed before it reported ${curveName()}.`;
  }
  if (isCutInFile()) return `This file has no curve of ${curveName()} here. The live page may.`;
  return `No run has reported ${curveName()}.`;
}

/**
 * A picture for each panel that has some of these trials, even if none of them has a curve there.
 * @param {Trial[]} trials
 * @param {ReturnType<typeof curvesOf>} found
 * @param {(runs: DrawnRun[]) => (LineMark | BandMark)[]} marksOf
 */
export function curvePictures(trials, { runs, isLoading }, marksOf) {
  /** @param {Panel} panel */
  const picture = ({ name, rungs, task, holds }) => {
    const marks = marksOf(runs.filter((run) => run.task === task && holds(run.trial)));
    return {
      heading: name,
      title: name ? `Learning curves on ${name}` : 'Learning curves',
      x: stepScale(marks, 0.01),
      y: curveScale(marks.map(heightsOf)),
      marks: marks.length ? [...marks, ...rungMarks(rungs)] : [],
      empty: isLoading ? 'Reading the curves…' : whyEmpty(whyNoCurve(trials.filter(holds))),
    };
  };
  const filled = panels().filter(({ holds }) => trials.some(holds));
  if (filled.length) return filled.map(picture);
  return [picture({ name: null, rungs: [], task: null, holds: () => true })];
}
