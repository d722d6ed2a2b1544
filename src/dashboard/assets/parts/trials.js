// How a trial is named and described, wherever it appears.

import * as address from 'tune/base/address.js';
import { element, faint, pill, present, prose, strong } from 'tune/base/dom.js';
import { columnWriter } from 'tune/base/format.js';
import { dimensions, isAskedFor } from 'tune/data/dimensions.js';
import { settings } from 'tune/data/names.js';
import { addressOf, openTrial, study } from 'tune/data/study.js';

/** @typedef {'score' | 'estimate' | 'confirmed'} ScoreKind */

/** @param {import('tune/data/study.js').Target} target */
export function trialLink(target, label = `#${target.trial}`) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    openTrial(target);
  };
  return element('a', { href: address.hashWith(addressOf(target)), onclick }, label);
}

/**
 * A mean, with its 95% interval if it has one.
 * @param {Omit<Mean, 'n'>} result
 * @param {ReturnType<typeof columnWriter>} write
 */
export const withInterval = ({ mean, margin }, write) => [
  write.value(mean),
  margin !== null && faint(` ± ${write.margin(margin)}`),
];

/**
 * A trial's result, with the digits that tell it from the nearest on either side.
 * @param {Trial} trial
 * @param {ScoreKind} kind
 */
export function resultOf(trial, kind) {
  const result = trial[kind];
  if (!result) return [];
  const { mean } = result;
  let [below, above] = [-Infinity, Infinity];
  for (const other of study.trials) {
    const value = other[kind]?.mean ?? mean;
    if (value < mean && value > below) below = value;
    if (value > mean && value < above) above = value;
  }
  return withInterval(result, columnWriter([below, mean, mean, above]));
}

/** @param {Trial} trial */
export function statePills(trial) {
  const marks = present([
    trial.killed && 'killed',
    trial.added && 'added',
    trial.outdated && 'outdated',
    trial.breach !== undefined && 'infeasible',
    trial.front && 'front',
  ]);
  return [pill(trial.state), marks.map((word) => [' ', pill(word)])];
}

const MOST_SETTINGS = 12;

/**
 * The lines of a tooltip.
 * @param {Trial} trial
 * @param {string | undefined} further What there is to say of the mark that is pointed at.
 */
export function describeTrial(trial, further) {
  /** @type {ScoreKind[]} */
  const kinds = ['score', 'estimate', 'confirmed'];
  const values = settings(trial);
  /** @type {Content[]} */
  const lines = [
    [strong(`Trial ${trial.id} `), statePills(trial)],
    further,
    trial.breach && prose(trial.breach),
    ...kinds.map((kind) => trial[kind] && [`${kind} `, resultOf(trial, kind)]),
    ...settings(trial, dimensions().metrics.filter(isAskedFor)),
    ...values.slice(0, MOST_SETTINGS).map((setting) => faint(setting)),
    values.length > MOST_SETTINGS && faint(`and ${values.length - MOST_SETTINGS} more`),
  ];
  return lines.filter(Boolean).map((line) => element('div', {}, line));
}
