// Dimensions' names and values as text that fits.

import { present } from 'tune/base/dom.js';
import { columnWriter, number, tellingDigits } from 'tune/base/format.js';
import { shortLabels } from 'tune/base/labels.js';
import { dimensions, isResult } from 'tune/data/dimensions.js';
import { remembered } from 'tune/data/study.js';

/**
 * Shortening is slow, and a table asks for each of its cells.
 * @type {() => Map<string, string[]>}
 */
const shortened = remembered(() => new Map());

/**
 * @param {string} key
 * @param {() => string[]} work
 */
function shortenedOnce(key, work) {
  const labels = shortened().get(key) ?? work();
  shortened().set(key, labels);
  return labels;
}

/**
 * A choice's labels, in about `most` characters each.
 * @param {Dimension} dimension
 * @param {number} most
 */
export const labelsOf = ({ key, labels }, most) =>
  shortenedOnce(`${most} ${key}`, () => shortLabels(labels ?? [], most));

/**
 * @param {{name: string}[]} some
 * @param {number} most
 */
export function namesOf(some, most) {
  const names = some.map(({ name }) => name);
  return shortLabels(names, most);
}

/**
 * A dimension's name in about `most` characters, which no other dimension has.
 * @param {Dimension} dimension
 * @param {number} most
 */
export function nameOf(dimension, most) {
  const { all } = dimensions();
  return shortenedOnce(String(most), () => namesOf(all, most))[all.indexOf(dimension)];
}

/**
 * @param {Dimension} dimension
 * @param {Trial[]} trials
 * @returns {(value: number) => string}
 */
function numberWriter(dimension, trials) {
  if (dimension.labels) return (place) => labelsOf(dimension, 28)[place];
  const values = present(trials.map(dimension.value));
  if (isResult(dimension)) return columnWriter(values).value;
  const digits = tellingDigits(values);
  return (value) => (Number.isSafeInteger(value) ? String(value) : number(value, digits));
}

/**
 * A function that writes the value of any of these trials, or nothing where there is none.
 * @param {Dimension} dimension
 * @param {Trial[]} trials
 * @returns {(trial: Trial) => string}
 */
export function valueWriter(dimension, trials) {
  const write = numberWriter(dimension, trials);
  return (trial) => {
    const value = dimension.value(trial);
    return present([value !== null && write(value), dimension.remark?.(trial)]).join(' ');
  };
}

/**
 * `lr=0.01`, for each of these dimensions that the trial has.
 * @param {Trial} trial
 * @param {Dimension[]} some
 * @param {Trial[]} among The trials that it must be told from.
 */
export function settings(trial, some = dimensions().parameters, among = [trial]) {
  return some
    .filter(({ value, remark }) => value(trial) !== null || remark?.(trial))
    .map((one) => `${nameOf(one, 24)}=${valueWriter(one, among)(trial)}`);
}
