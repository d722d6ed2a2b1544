// Parallel coordinates: a line for each trial, through its parameters to its results. Dragging
// along an axis filters by it.

import { entry, fill, find, swatch } from 'tune/base/dom.js';
import { clamped, counted } from 'tune/base/format.js';
import { colour } from 'tune/base/theme.js';
import { colouring } from 'tune/charts/colours.js';
import { Plot } from 'tune/charts/plot.js';
import { placing, valueAt } from 'tune/charts/scales.js';
import { hideTooltip } from 'tune/charts/tooltip.js';
import {
  alphaFor,
  bestLegend,
  bestLine,
  isFailure,
  isOutdated,
  leftOutLegend,
  OUTDATED_DASH,
  sampleLegend,
} from 'tune/charts/trials.js';
import { dimensions, isAskedFor, measure } from 'tune/data/dimensions.js';
import { ABSENT_TERM, setFilter, shownTrials, toggleTerm } from 'tune/data/filters.js';
import { namesOf } from 'tune/data/names.js';
import { sample } from 'tune/data/sample.js';
import { environment, isBest } from 'tune/data/series.js';
import { selection, study } from 'tune/data/study.js';
import { ABSENT, Axis, HEIGHTS } from 'tune/sections/parallel-axes.js';

const MOST_LINES = 600;
const AXIS_WIDTH = 76;
const LETTER_WIDTH = 7.2;

/** How much of a range a finger's tap takes on either side. */
const TAP_REACH = 0.12;

const holder = find('#parallel .plot');
const plot = new Plot(holder, { tap, drag, drop, cancel });

/** @type {Axis[]} */
let axes = [];

/** @type {{key: string, heights: Span} | null} The drag in progress. */
let brush = null;

/** @returns {Scale} */
const widths = () => ({ range: [-0.3, axes.length - 0.4], isHidden: true });

/** @param {PointerEvent} event */
function heightAt({ clientY }) {
  const { bottom, height } = holder.getBoundingClientRect();
  return valueAt(HEIGHTS, (bottom - clientY) / height);
}

/** @type {(start: PointerEvent, end: PointerEvent) => Span} */
function spanned(start, end) {
  const heights = [start, end].map(heightAt);
  return [Math.min(...heights), Math.max(...heights)];
}

/**
 * The axis whose strip or label was hit, if any.
 * @type {(event: PointerEvent) => Axis | undefined}
 */
function hitAxis({ target }) {
  const nodes = [...holder.querySelectorAll('.axis')];
  return axes[nodes.findIndex((node) => target instanceof Node && node.contains(target))];
}

/**
 * A drag belongs to the axis that is nearest to where it began, wherever it goes from there.
 * @param {PointerEvent} start
 */
function draggedAxis(start) {
  const { left, width } = holder.getBoundingClientRect();
  const nearest = Math.round(valueAt(widths(), (start.clientX - left) / width));
  const brushed = axes.find(({ dimension }) => dimension.key === brush?.key);
  return brushed ?? hitAxis(start) ?? axes[clamped(nearest, 0, axes.length - 1)];
}

/** @type {(start: PointerEvent, now: PointerEvent) => void} */
function drag(start, now) {
  const [low, high] = spanned(start, now).map((height) => clamped(height, ABSENT - 0.03, 1.02));
  brush = { key: draggedAxis(start).dimension.key, heights: [low, high] };
  hideTooltip();
  showAxes();
}

function cancel() {
  brush = null;
  showAxes();
}

/** @type {(start: PointerEvent, end: PointerEvent) => void} */
function drop(start, end) {
  const axis = draggedAxis(start);
  cancel();
  const isSideways = Math.abs(end.clientY - start.clientY) <= 4;
  if (!isSideways) setFilter(axis.dimension.key, axis.termsBetween(spanned(start, end)));
}

/**
 * A tap on a choice switches it. A finger's tap on a range takes the values near it, and any tap on
 * those ends that.
 * @type {(event: PointerEvent) => void}
 */
function tap(event) {
  const axis = hitAxis(event);
  if (!axis) return plot.openMarkAt(event);
  const { key, labels } = axis.dimension;
  const height = heightAt(event);
  const isOnBrush = axis.filteredSpans().some(([low, high]) => low <= height && height <= high);
  if (axis.hasAbsent && height < ABSENT / 2) toggleTerm(key, ABSENT_TERM);
  else if (labels) toggleTerm(key, axis.labelAt(height));
  else if (isOnBrush) setFilter(key, []);
  else if (event.pointerType !== 'touch') plot.openMarkAt(event);
  else setFilter(key, axis.termsBetween([Math.max(0, height - TAP_REACH), height + TAP_REACH]));
}

function showAxes() {
  const across = placing(widths());
  const nodes = axes.map((axis, index) => {
    const brushes = brush?.key === axis.dimension.key ? [brush.heights] : axis.filteredSpans();
    return axis.element(across(index), brushes);
  });
  fill('#parallel .axes', nodes);
}

/** @param {Trial[]} trials */
function buildAxes(trials) {
  const { parameters, tasks, metrics, score } = dimensions();
  const shownMetrics = metrics.length <= 2 ? metrics : metrics.filter(isAskedFor);
  const shown = [...parameters, ...tasks, ...shownMetrics, score];
  holder.style.minWidth = `${AXIS_WIDTH * shown.length}px`;
  const letters = Math.floor(holder.clientWidth / (shown.length - 0.1) / LETTER_WIDTH);
  const names = namesOf(shown, Math.max(8, letters));
  const widest = clamped(letters - 1, 8, 24);
  return shown.map((one, index) => new Axis(one, trials, { shortName: names[index], widest }));
}

/** @param {Trial} trial */
const hasLine = (trial) => trial.score !== null || isFailure(trial);

/** @type {(trial: Trial, paint: string) => LineMark} */
const pathOf = (trial, paint) => ({
  kind: 'line',
  x: [...axes.keys()],
  y: axes.map((axis) => axis.heightOf(trial)),
  colour: paint,
  dash: isOutdated(trial) ? OUTDATED_DASH : undefined,
});

export function showParallel() {
  const all = study.trials.filter(hasLine);
  find('#parallel').hidden = !all.length || !study.axes.length;
  if (find('#parallel').hidden) return;
  axes = buildAxes(all);
  const passing = shownTrials().filter(hasLine);
  const selected = passing.filter((trial) => selection().has(trial));
  const trials = [...new Set([...sample(passing, MOST_LINES), ...selected])];
  const isPassing = new Set(passing);
  const filteredOut = all.filter((trial) => !isPassing.has(trial));
  const paint = colouring(environment() ? undefined : measure());
  const usual = {
    alpha: Math.min(0.85, 1.6 * alphaFor(trials.length)),
    width: trials.length > 150 ? 1 : 1.4,
  };
  const background = sample(filteredOut, MOST_LINES / 3).map((trial) => ({
    ...pathOf(trial, colour('pruned')),
    alpha: 0.12,
  }));
  const lines = trials.toReversed().flatMap((trial) => {
    const own = isFailure(trial) ? colour('failed') : paint.of(trial);
    const line = { ...pathOf(trial, own), ...usual, trial: trial.id };
    if (isBest(trial.id)) return bestLine(line);
    return selection().has(trial) ? { ...line, width: 3, alpha: 1 } : line;
  });
  plot.show({
    title: 'Parallel coordinates',
    x: widths(),
    y: HEIGHTS,
    marks: [...background, ...lines],
  });
  showAxes();
  const offScale = trials.filter((trial) => axes.some((axis) => axis.isOffScale(trial))).length;
  fill(
    '#parallel .legend',
    bestLegend(trials),
    trials.length > 0 && paint.legend(trials),
    trials.some(isFailure) && swatch(colour('failed'), 'failed, with no score'),
    trials.some(isOutdated) && entry('┈ from before an edit'),
    sampleLegend(trials.length, passing.length, study.unit),
    offScale > 0 && entry(`${counted(offScale, study.unit)} off the scale`),
    leftOutLegend(shownTrials().length - passing.length, 'with no score'),
  );
}
