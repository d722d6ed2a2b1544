// The scales of charts, and their ticks.

import { range, ticks } from 'd3-array';
import * as address from 'tune/base/address.js';
import { present } from 'tune/base/dom.js';
import { clamped, MOST_DIGITS, number, short, tellingDigits, timeUnit } from 'tune/base/format.js';
import { lastStep } from 'tune/data/band.js';
import { isLog, isNormalised, isResult, likelySign } from 'tune/data/dimensions.js';
import { labelsOf } from 'tune/data/names.js';
import { study } from 'tune/data/study.js';

/** @typedef {Omit<Scale, 'range'> & {room?: number}} ScaleOptions `room` is left at both ends. */

/** Scales end here, so that the arithmetic on their ends cannot overflow. */
const LARGEST = 1e300;
const LARGEST_POWER = 305;

/**
 * Covers these lists of values.
 * @param {Iterable<number | null>[]} lists
 * @param {ScaleOptions} options
 * @returns {Scale}
 */
export function scaleOver(lists, { log = false, room = 0.04, ...rest } = {}) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value === null || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) return log ? scaleOver(lists, { room, ...rest }) : { range: [0, 1], ...rest };
  return { range: (log ? logRange : linearRange)([low, high], room), log, ...rest };
}

/** @type {(ends: Span, room: number) => Span} */
function linearRange(ends, room) {
  const [low, high] = ends.map((end) => clamped(end, -LARGEST, LARGEST));
  const isPoint = high - low <= 1e-13 * Math.abs(high);
  const margin = isPoint ? Math.abs(high) * 0.1 || 1 : (high - low) * room;
  return [low - margin, high + margin];
}

/** @type {(ends: Span, room: number) => Span} */
function logRange(ends, room) {
  const [low, high] = ends.map((end) => Math.log10(clamped(end, 1 / LARGEST, LARGEST)));
  const isPoint = high - low <= 1e-13 * Math.max(Math.abs(high), 1);
  const margin = isPoint ? 0.5 : (high - low) * room;
  return [
    10 ** Math.max(low - margin, -LARGEST_POWER),
    10 ** Math.min(high + margin, LARGEST_POWER),
  ];
}

/**
 * For results. The reader can have it leave out the worst tenth, since one diverged run flattens
 * all the others. Where neither way is known to be better, each end loses a twentieth.
 * @param {(number | null)[][]} lists
 * @param {ScaleOptions & {sign: Sign | null, always?: number[]}} options It covers `always` anyway.
 */
export function resultScale(lists, { sign, always = [], ...options }) {
  if (!address.isSet('trim')) return scaleOver(lists, options);
  const ascending = Float64Array.from(present(lists.flat())).sort();
  // Even a few values lose one, as long as two are left to span a scale.
  const least = Number(ascending.length >= (sign ? 3 : 4));
  const cut = Math.max(least, Math.floor(ascending.length / (sign ? 10 : 20)));
  const kept = ascending.subarray(sign === -1 ? 0 : cut, ascending.length - (sign === 1 ? 0 : cut));
  return scaleOver([kept, always], options);
}

/** @typedef {NonNullable<Scale['ticks']>} Ticker */

/**
 * d3 may give more ticks than it is asked for.
 * @type {Ticker}
 */
const evenTicks = (low, high, most) => ticks(low, high, Math.max(2, 0.7 * most));

/** @type {Ticker} */
const wholeTicks = (low, high, most) => evenTicks(low, high, most).filter(Number.isInteger);

/** @type {(values: number[], most: number) => number[]} */
const thinned = (values, most) =>
  values.filter((_, index) => index % Math.ceil(values.length / most) === 0);

/** @type {Ticker} */
function logTicks(low, high, most) {
  const powers = range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)) + 1);
  /** @param {number[]} factors */
  const at = (factors) =>
    powers
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((tick) => tick >= low && tick <= high);
  if (at([1, 2, 5]).length < 3) return evenTicks(low, high, most);
  const fitting = [at([1, 2, 5]), at([1, 3])].find((choice) => choice.length <= most);
  return fitting ?? thinned(at([1]), most);
}

/**
 * @param {Polyline[]} lines
 * @param {number} room
 */
export function stepScale(lines, room) {
  const log = address.isSet('logstep');
  const isWhole = lines.every((line) => Number.isInteger(lastStep(line)));
  const steps = lines.map(({ x }) => x);
  return scaleOver(steps, {
    log,
    room,
    title: 'step',
    spacing: 52,
    ticks: isWhole && !log ? wholeTicks : undefined,
    labels: (shown) => shown.map((step) => short(step, 7)),
  });
}

/**
 * Places 0, 1, 2, … for these labels.
 * @param {string[]} labels
 * @returns {Scale}
 */
export function choiceScale(labels) {
  return {
    range: [-0.5, Math.max(labels.length, 1) - 0.5],
    ticks(low, high, most) {
      const inside = [...labels.keys()].filter((place) => place >= low && place <= high);
      return thinned(inside, most);
    },
    labels: (places) => places.map((place) => labels[place]),
  };
}

/**
 * A result's scale covers these trials. A parameter's covers the whole study, so that a filter does
 * not move it.
 * @param {Dimension} dimension
 * @param {Trial[]} trials
 * @param {ScaleOptions & {widest?: number}} options A label has at most `widest` characters.
 * @returns {Scale}
 */
export function dimensionScale(dimension, trials, { widest = 14, ...options } = {}) {
  if (dimension.labels)
    return { ...choiceScale(labelsOf(dimension, widest)), title: options.title };
  if (isResult(dimension)) {
    const log = isLog(dimension) && !isNormalised(dimension);
    const sign = likelySign(dimension);
    return resultScale([trials.map(dimension.value)], { sign, log, ...options });
  }
  const { log } = dimension;
  const values = study.trials.map(dimension.value);
  const isWhole = values.every((value) => value === null || Number.isInteger(value));
  const ticker = isWhole && !log ? wholeTicks : undefined;
  return scaleOver([values, dimension.range ?? []], { log, ticks: ticker, ...options });
}

/**
 * For the bottom of a chart, where a choice's labels must fit side by side.
 * @param {Parameter} parameter
 * @param {number} width About the chart's width, in pixels.
 * @param {ScaleOptions} [options]
 * @returns {Scale}
 */
export function bottomScale(parameter, width, options) {
  if (!parameter.labels) return dimensionScale(parameter, [], options);
  const widest = clamped(Math.floor((width - 110) / parameter.labels.length / 6.5) - 1, 6, 24);
  const first = labelsOf(parameter, widest).slice(0, 100);
  const longest = Math.max(...first.map((label) => label.length));
  return { ...dimensionScale(parameter, [], { widest, ...options }), spacing: 6.2 * longest + 6 };
}

/**
 * Seconds from zero, with ticks at round numbers of the unit that suits them.
 * @param {number} seconds
 * @param {string} title
 * @returns {Scale}
 */
export function timeScale(seconds, title) {
  const { unit, suffix } = timeUnit(seconds);
  return {
    range: [0, Math.max(seconds, 0.001) * 1.01],
    ticks: (low, high, most) => evenTicks(low / unit, high / unit, most).map((tick) => tick * unit),
    labels: (shown) => shown.map((tick) => `${number(tick / unit, 6)} ${suffix}`),
    title,
    spacing: 70,
  };
}

/**
 * @param {Scale} scale
 * @param {number} most
 */
export function ticksOf(scale, most) {
  const ticker = scale.ticks ?? (scale.log ? logTicks : evenTicks);
  return ticker(...scale.range, Math.max(most, 2));
}

/**
 * @param {Scale} scale
 * @param {number[]} shown
 */
export function tickLabels(scale, shown) {
  if (scale.labels) return scale.labels(shown);
  /** @type {(tick: number, digits: number) => string} */
  const write = (tick, digits) => (Math.abs(tick) >= 1e4 ? short : number)(tick, digits);
  const digits = Math.min(MOST_DIGITS, tellingDigits(shown, write, 6) + 1);
  return shown.map((tick) => write(tick, digits));
}

/**
 * A function from a value to its place, which is between 0 and 1 within the range. On a log scale,
 * zero and less lie infinitely far below.
 * @param {Scale} scale
 * @returns {(value: number) => number}
 */
export function placing({ log, range: [low, high] }) {
  if (!log) return (value) => (value - low) / (high - low);
  const [start, length] = [Math.log(low), Math.log(high) - Math.log(low)];
  return (value) => (Math.log(Math.max(value, 0)) - start) / length;
}

/**
 * The inverse of `placing`.
 * @param {Scale} scale
 * @param {number} place
 */
export const valueAt = ({ log, range: [low, high] }, place) =>
  log ? low ** (1 - place) * high ** place : low + place * (high - low);
