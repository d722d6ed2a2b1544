// The columns that the leaderboard and the comparison share.

import { present } from 'tune/base/dom.js';
import { columnWriter, duration, short } from 'tune/base/format.js';
import { dimensions, isAskedFor } from 'tune/data/dimensions.js';
import { valueWriter } from 'tune/data/names.js';
import { study } from 'tune/data/study.js';
import { withInterval } from 'tune/parts/trials.js';

/**
 * @typedef {object} Column
 * @property {string} key Its name in the address.
 * @property {string} title
 * @property {(trial: Trial) => number | null} value What it is sorted by.
 * @property {(trials: Trial[]) => (trial: Trial) => Content} writer It gets the trials on show.
 * @property {Sign | null} [sign] Which way is better.
 * @property {(trial: Trial) => string | undefined} [hint] What pointing at a cell shows.
 * @property {string} [className]
 */

/**
 * @param {import('tune/parts/trials.js').ScoreKind} key
 * @param {string} title
 * @returns {Column | null}
 */
function meanColumn(key, title) {
  if (!study.trials.some((trial) => trial[key])) return null;
  /** @param {Trial} trial */
  const value = (trial) => trial[key]?.mean ?? null;
  return {
    key,
    title,
    value,
    sign: study.sign,
    writer(trials) {
      const write = columnWriter(present(trials.map(value)));
      return (trial) => trial[key] && withInterval(trial[key], write);
    },
  };
}

/**
 * @param {Dimension} dimension
 * @returns {Column}
 */
export function dimensionColumn(dimension) {
  const { key, name, value, sign, labels } = dimension;
  return {
    key,
    title: name,
    value,
    sign,
    writer: (trials) => valueWriter(dimension, trials),
    hint: (trial) => labels?.[value(trial) ?? -1],
  };
}

/**
 * @param {string} key
 * @param {(trial: Trial) => number | null} value
 * @param {(value: number) => string} write
 * @returns {Column}
 */
export function plainColumn(key, value, write) {
  /** @param {Trial} trial */
  const cell = (trial) => {
    const found = value(trial);
    return found !== null && write(found);
  };
  return { key, title: key, value, writer: () => cell };
}

/** @param {number} mostMetrics Further ones are left out, unless they were asked for. */
export function resultColumns(mostMetrics) {
  const { score, tasks, metrics } = dimensions();
  const shown = metrics.filter((metric, index) => index < mostMetrics || isAskedFor(metric));
  const hasSeeds = study.trials.some((trial) => (trial.score?.n ?? 0) > 1);
  return present([
    meanColumn('confirmed', 'confirmed'),
    meanColumn('estimate', 'estimate'),
    meanColumn('score', score.name),
    ...[...tasks, ...shown].map(dimensionColumn),
    hasSeeds && plainColumn('seeds', (trial) => trial.score?.n ?? null, String),
  ]);
}

export function costColumns() {
  /** @param {number} step */
  const writeStep = (step) => short(step, 5);
  return present([
    study.trials.some(({ curves }) => curves) && plainColumn('step', ({ step }) => step, writeStep),
    plainColumn('time', ({ seconds }) => seconds, duration),
  ]);
}
