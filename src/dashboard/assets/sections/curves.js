// Learning curves: each run of a search, or each series of a grid as a mean and a band, in a chart
// for each panel.

import { ascending, sort, sum } from 'd3-array';
import * as address from 'tune/base/address.js';
import { addressToggle } from 'tune/base/controls.js';
import { entry, fill, find } from 'tune/base/dom.js';
import { counted } from 'tune/base/format.js';
import { colouring } from 'tune/charts/colours.js';
import { curvePictures, curvesOf, lineLegend, meanLines, runLine } from 'tune/charts/curves.js';
import { PlotGrid } from 'tune/charts/grid.js';
import { alphaFor, bestLegend, bestLine, leftOutLegend, sampleLegend } from 'tune/charts/trials.js';
import { shownTrials } from 'tune/data/filters.js';
import { ancestry } from 'tune/data/lineage.js';
import { sample } from 'tune/data/sample.js';
import { facet, isBest, seriesNumbers } from 'tune/data/series.js';
import { selection, study } from 'tune/data/study.js';
import { colourMenu, logToggle, metricMenu, panelsMenu } from 'tune/parts/menus.js';

/** More curves than this only darken a chart. A grid's means take several each. */
const MOST_RUNS = { search: 1000, grid: 3000 };
const MOST_PANELS = 30;

const grid = new PlotGrid(find('#curves .multiples'));

/** @param {Trial[]} trials */
const runCount = (trials) => sum(trials, ({ curves }) => curves);

/**
 * The trials of the first panels, and a legend's entry if there are further ones.
 * @param {Trial[]} trials
 */
function inFirstPanels(trials) {
  const by = facet();
  /** @param {Trial} trial */
  const placeOf = (trial) => by?.value(trial) ?? Infinity;
  const places = sort(new Set(trials.map(placeOf)), ascending);
  if (!by || places.length <= MOST_PANELS) return { trials, legend: null };
  const total = counted(places.length, 'panel');
  return {
    trials: trials.filter((trial) => placeOf(trial) < places[MOST_PANELS]),
    legend: entry(`${MOST_PANELS} of ${total} drawn; filter by ${by.name} for the others`),
  };
}

/**
 * Whole series are sampled, so that a series has all its seeds and is in every panel.
 * @param {Trial[]} reported
 */
function sampledTrials(reported) {
  const numbers = seriesNumbers();
  const byNumber = Map.groupBy(reported, ({ id }) => numbers[id]);
  const series = [...byNumber].map(([id, trials]) => ({ id, trials }));
  const mostRuns = study.isGrid ? MOST_RUNS.grid : MOST_RUNS.search;
  const most = Math.max(20, (mostRuns * series.length) / (runCount(reported) || 1));
  const kept = new Set(sample(series, most).flatMap(({ trials }) => trials));
  return reported.filter((trial) => kept.has(trial) || trial.live.length || selection().has(trial));
}

/**
 * Better ones come last, so that they are on top, and above them the live, the selected and the
 * best.
 * @param {LineMark[]} lines The best comes first.
 * @param {{width: number, alpha: number}} usual
 */
function layered(lines, usual) {
  // An outline around each of many seeds would hide the other trials.
  const outlined = lines.find(({ trial }) => isBest(trial));
  /** @type {Record<'rest' | 'live' | 'chosen', LineMark[]>} */
  const layers = { rest: [], live: [], chosen: [] };
  for (const line of lines.toReversed()) {
    if (line === outlined) continue;
    const trial = study.byId[line.trial ?? -1];
    if (isBest(trial.id)) layers.chosen.push({ ...line, width: 1.5 });
    else if (selection().has(trial)) layers.chosen.push({ ...line, width: 2.5 });
    else if (trial.live.length) layers.live.push({ ...line, width: Math.max(1.5, usual.width) });
    else layers.rest.push({ ...line, ...usual, alpha: usual.alpha * (line.isStopped ? 0.6 : 1) });
  }
  return [
    ...layers.rest,
    ...layers.live,
    ...layers.chosen,
    ...(outlined ? bestLine(outlined) : []),
  ];
}

const bestTrial = () => study.byId.at(study.answer.winner?.trials[0] ?? Infinity);

/** @typedef {import('tune/charts/curves.js').DrawnRun} DrawnRun */

/** @type {(runs: DrawnRun[], paint: Colouring['of']) => LineMark[]} */
function eachRun(runs, paint) {
  const lines = runs.map((run) => runLine(run, paint));
  const usual = { width: lines.length > 30 ? 1 : 1.5, alpha: alphaFor(lines.length) };
  const inherited = ancestry(bestTrial(), runs).flatMap((run) =>
    bestLine({ ...runLine(run, paint), isStopped: false }),
  );
  return [...layered(lines, usual), ...inherited];
}

/** @type {(runs: DrawnRun[], paint: Colouring['of']) => (LineMark | BandMark)[]} */
function eachSeries(runs, paint) {
  const numbers = seriesNumbers();
  const own = runs.filter(({ purpose }) => purpose !== 'confirm');
  const series = Map.groupBy(own, ({ trial }) => numbers[trial.id]);
  const { lines, bands, failed } = meanLines(series.values(), paint);
  const usual =
    lines.length > 16 ? { width: 1, alpha: alphaFor(lines.length) } : { width: 2, alpha: 1 };
  return [...bands, ...failed, ...layered(lines, usual)];
}

export function showCurves() {
  const { trials, legend: panelsLegend } = inFirstPanels(shownTrials());
  const reported = trials.filter(({ curves }) => curves);
  const sampled = sampledTrials(reported);
  const found = curvesOf(sampled);
  const paint = colouring();
  const hasBands = study.isGrid && !address.isSet('each');
  const marksOf = hasBands ? eachSeries : eachRun;
  const pictures = curvePictures(trials, found, (runs) => marksOf(runs, paint.of));
  grid.show(pictures);
  fill(
    '#curves .controls',
    study.trials.some(({ curves }) => curves) && [
      panelsMenu(),
      colourMenu(),
      metricMenu(),
      logToggle(),
      addressToggle('Log step', 'logstep'),
      study.isGrid && addressToggle('Each run', 'each'),
      found.runs.some(({ curve }) => curve?.smooth) && addressToggle('Smooth', 'smooth', true),
    ],
  );
  const drawn = [...new Set(found.runs.map(({ trial }) => trial))];
  const lacking =
    trials.length - reported.length + (found.isLoading ? 0 : sampled.length - drawn.length);
  fill(
    '#curves .legend',
    drawn.length > 0 && [
      bestLegend(drawn),
      bestTrial()?.parent && entry('the outline follows its lineage'),
      paint.legend(drawn),
      hasBands && entry('mean ± one standard deviation over seeds'),
      study.rungs.length > 0 && entry('┆ rung'),
      lineLegend(pictures),
      sampleLegend(runCount(sampled), runCount(reported), 'run'),
      leftOutLegend(lacking, 'with no curve'),
    ],
    panelsLegend,
  );
}
