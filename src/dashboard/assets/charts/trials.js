// How trials look in every chart, and the legends that explain it.

import { element, entry } from 'tune/base/dom.js';
import { clamped, counted, whole } from 'tune/base/format.js';
import { colour } from 'tune/base/theme.js';
import { isBest } from 'tune/data/series.js';
import { selection, study } from 'tune/data/study.js';

/**
 * Fainter as a chart gets fuller.
 * @param {number} count
 */
export const alphaFor = (count) => clamped(4.5 / Math.sqrt(count), 0.12, 0.85);

/**
 * It is drawn although it has no score, since where trials fail tells why they do.
 * @param {Trial} trial
 */
export const isFailure = ({ state, score }) => state === 'failed' && !score;

/**
 * Its score is from before an edit, and does not compare with the others.
 * @param {Trial} trial
 */
export const isOutdated = ({ excluded }) => excluded === 'outdated';

export const OUTDATED_DASH = [2, 3];

/**
 * @param {Trial} trial
 * @returns {DotMark['shape']}
 */
function shapeOf(trial) {
  if (isFailure(trial)) return 'diamond';
  if (isOutdated(trial)) return 'square';
  if (trial.excluded === 'infeasible') return 'cross';
  return trial.state === 'pruned' ? 'ring' : 'disc';
}

/**
 * The best and the selected trials stand out. A failure with no `y` goes along the foot, and any
 * other trial that lacks a value is left out.
 * @param {Trial[]} trials The best comes first.
 * @param {{x: Dimension['value'], y: Dimension['value'], paint: Colouring['of']}} look
 */
export function trialDots(trials, look) {
  const selected = selection();
  const radius = trials.length > 1500 ? 1.25 : 3;
  const alpha = Math.min(0.85, 2.5 * alphaFor(trials.length));
  /** @type {DotMark[]} */
  const dots = [];
  /** @type {DotMark[]} */
  const above = [];
  for (const trial of trials.toReversed()) {
    const x = look.x(trial);
    const y = look.y(trial);
    if (x === null || (y === null && !isFailure(trial))) continue;
    const paint = isFailure(trial) ? colour('failed') : look.paint(trial);
    const shape = shapeOf(trial);
    /** @type {DotMark} */
    const dot = { kind: 'dot', x, y, trial: trial.id, colour: paint, shape, radius, alpha };
    if (isBest(trial.id) || selected.has(trial)) {
      const outline = colour(isBest(trial.id) ? 'best' : 'text');
      above.push({ kind: 'dot', x, y, colour: outline, shape: 'ring', radius: 6.5, width: 2 });
      above.push({ ...dot, radius: 4, alpha: 1 });
    } else {
      dots.push(dot);
    }
  }
  return dots.concat(above);
}

/**
 * The best trial's line keeps its own colour, inside an outline.
 * @param {LineMark} line
 * @returns {LineMark[]}
 */
export function bestLine(line) {
  const under = { ...line, trial: undefined, isStopped: false, alpha: 1 };
  return [
    { ...under, colour: colour('best'), width: 6.5 },
    { ...under, colour: colour('card'), width: 3.5 },
    { ...line, width: 2, alpha: 1 },
  ];
}

/**
 * A function that gives a trial's value. The trials of one choice are spread out, always in the
 * same way, which `turn` varies.
 * @param {Dimension} dimension
 * @returns {Dimension['value']}
 */
export function spreadOut({ labels, value }, turn = 0.754878) {
  if (!labels) return value;
  const width = Math.min(0.5, study.trials.length / 100);
  return (trial) => {
    const place = value(trial);
    return place === null ? null : place + (((trial.id * turn) % 1) - 0.5) * width;
  };
}

/** @param {Trial[]} trials */
export const bestLegend = (trials) =>
  trials.some(({ id }) => isBest(id)) &&
  entry(element('span', { className: 'swatch ring' }), 'best');

/**
 * Explains the shapes that `trialDots` gives to these trials.
 * @param {Trial[]} trials
 */
export function shapeLegend(trials) {
  const shapes = new Set(trials.map(shapeOf));
  const diamond = element('span', { className: 'swatch diamond' });
  return [
    shapes.has('cross') && entry(`× breaks ${study.require.join(' or ') || 'a constraint'}`),
    shapes.has('square') && entry('□ from before an edit'),
    shapes.has('ring') && entry('○ pruned'),
    shapes.has('diamond') && entry(diamond, 'failed, with no score'),
  ];
}

/**
 * Says how many trials a chart has no place for.
 * @param {number} count
 * @param {string} which Such as `with no score`.
 */
export const leftOutLegend = (count, which) =>
  count > 0 && entry(`not drawn: ${counted(count, study.unit)} ${which}`);

/** @type {(drawn: number, total: number, noun: string) => Content} */
export const sampleLegend = (drawn, total, noun) =>
  drawn < total && entry(`${whole(drawn)} of ${counted(total, noun)} drawn`);
