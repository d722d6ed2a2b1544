// How a trial is named and described, wherever it appears.

import * as address from 'tune/base/address.js';
import { element, faint, pill, present, prose, strong } from 'tune/base/dom.js';
import { columnWriter, short } from 'tune/base/format.js';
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

/** @type {Record<string, string | undefined>} The words of `excluded` that need another here. */
const REASONS = { failed: 'failed runs', no_score: 'no score' };

/** @param {Trial} trial */
export function statePills(trial) {
  const words = new Set(
    present([
      trial.state,
      trial.killed && 'killed',
      trial.added && 'added',
      trial.recommended && 'recommended',
      trial.parent && 'fork',
      !trial.parent && trial.max_step !== undefined && 'extended',
      trial.outdated && 'outdated',
      trial.front && 'front',
    ]),
  );
  const [state, ...marks] = [...words].map(pill);
  // Only a reason that nothing else shows needs a pill.
  if (trial.why && !words.has(trial.excluded ?? '')) {
    const reason = pill(trial.excluded ?? '');
    reason.textContent = REASONS[reason.textContent] ?? reason.textContent;
    marks.push(Object.assign(reason, { title: trial.why }));
  }
  return [state, marks.map((mark) => [' ', mark])];
}

/** @param {NamedValue[]} rows */
export function valueTable(rows) {
  const lines = rows.map(([name, value]) =>
    element('tr', {}, element('td', {}, name), element('td', {}, element('code', {}, value))),
  );
  return element('table', { className: 'values' }, lines);
}

/**
 * A row for each stretch of a fork's training. Nothing is shown for a trial with no parent.
 * @param {Phase[]} schedule
 */
export function scheduleTable(schedule = []) {
  if (!schedule.length) return null;
  const names = [...new Set(schedule.flatMap(({ values }) => values.map(([name]) => name)))];
  const rows = schedule.map(({ step, trial, values }) => {
    const byName = new Map(values);
    const cells = [short(step, 7), trialLink({ trial }), ...names.map((name) => byName.get(name))];
    return element(
      'tr',
      {},
      cells.map((cell) => element('td', {}, cell)),
    );
  });
  const headings = ['from step', 'trial', ...names].map((name) => element('th', {}, name));
  const table = element('table', {}, element('tr', {}, headings), rows);
  return element('div', { className: 'scroller schedule' }, table);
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
    trial.why && prose(trial.why),
    ...kinds.map((kind) => trial[kind] && [`${kind} `, resultOf(trial, kind)]),
    ...settings(trial, dimensions().metrics.filter(isAskedFor)),
    ...values.slice(0, MOST_SETTINGS).map((setting) => faint(setting)),
    values.length > MOST_SETTINGS && faint(`and ${values.length - MOST_SETTINGS} more`),
  ];
  return lines.filter(Boolean).map((line) => element('div', {}, line));
}
