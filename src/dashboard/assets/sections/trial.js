// The panel of the trial that the address names: its results and its parameters, and one of its runs.

import * as address from 'tune/base/address.js';
import { button, toggle } from 'tune/base/controls.js';
import { element, faint, fill, find, note, prose, strong } from 'tune/base/dom.js';
import { counted, number } from 'tune/base/format.js';
import { dimensions } from 'tune/data/dimensions.js';
import { source } from 'tune/data/source.js';
import { openedTrial, openTrial, selection, study, toggleSelected } from 'tune/data/study.js';
import { resultOf, statePills } from 'tune/parts/trials.js';
import { showRun } from 'tune/sections/run.js';

const panel = find('#trial');

/** @type {number | undefined} */
let shownId;

/** @type {Element | null} What had the focus before the panel took it. */
let opener = null;

addEventListener('keydown', ({ key }) => {
  if (key === 'Escape' && !panel.hidden) openTrial(null);
});

/** @param {[name: string, value: string][]} rows */
function valueTable(rows) {
  const lines = rows.map(([name, value]) =>
    element('tr', {}, element('td', {}, name), element('td', {}, element('code', {}, value))),
  );
  return element('table', {}, lines);
}

/** @type {(title: string, figure: Content, remark: string) => HTMLElement} */
const resultLine = (title, figure, remark) =>
  element('p', {}, `${title} `, strong(figure), faint(` ${remark}`));

/** @param {Trial} trial */
function resultLines(trial) {
  const { confirmed, estimate, score, tasks } = trial;
  const when = trial.state === 'pruned' ? ', when it was stopped' : '';
  return [
    confirmed &&
      resultLine(
        'Confirmed',
        resultOf(trial, 'confirmed'),
        `on ${counted(confirmed.n, 'unseen seed')}`,
      ),
    estimate && resultLine('Estimate', resultOf(trial, 'estimate'), 'for a fresh seed'),
    score && resultLine('Score', resultOf(trial, 'score'), `on ${counted(score.n, 'seed')}${when}`),
    tasks.map(
      (task, place) =>
        task &&
        resultLine(study.tasks[place].name, number(task.mean, 6), `on ${counted(task.n, 'seed')}`),
    ),
  ];
}

/** @param {Trial} trial */
function metricTable(trial) {
  /** @type {[name: string, value: string][]} */
  const rows = [];
  for (const { name, value, remark } of dimensions().metrics) {
    const found = value(trial);
    const text = `${found === null ? '' : number(found, 6)} ${remark?.(trial) ?? ''}`.trim();
    if (text) rows.push([name, text]);
  }
  return rows.length > 0 && [element('h3', {}, 'Last metrics'), valueTable(rows)];
}

/** @type {(trial: Trial, detail: TrialDetail | null | undefined) => void} */
function showFacts(trial, detail) {
  const controls = element(
    'span',
    { className: 'controls' },
    toggle('Compare', selection().has(trial), () => toggleSelected(trial)),
    button('Close', () => openTrial(null), { className: 'close' }),
  );
  fill('#trial header', element('h2', {}, `Trial ${trial.id}`), statePills(trial), controls);
  fill(
    '#trial .facts',
    resultLines(trial),
    trial.breach && note('failed', prose(`It cannot be the best: it ${trial.breach}.`)),
    trial.added && note('plain', prose('It was queued with `tune add`.')),
    trial.killed && note('warning', prose('It was ended with `tune kill`.')),
    detail?.dropped && note('plain', `Its other tasks were not started: ${detail.dropped}`),
    detail ? valueTable(detail.params) : note('faint', 'Reading the trial…'),
    metricTable(trial),
  );
}

/**
 * The run that the address names. Otherwise it is the one with most to explain, among those of the
 * task that the address names.
 * @param {TrialDetail} detail
 * @returns {RunDetail | undefined}
 */
function chosenRun({ runs }) {
  const named = runs[address.parseIndex(address.get('run')) ?? -1];
  if (named) return named;
  const ofTask = runs.filter(({ task }) => task === address.get('task'));
  const candidates = ofTask.length ? ofTask : runs;
  /** @param {TrialState} wanted */
  const firstIn = (wanted) => candidates.find(({ state }) => state === wanted);
  return firstIn('failed') ?? firstIn('pruned') ?? candidates[0];
}

/** @param {Trial | undefined} trial */
function moveFocus(trial) {
  if (trial && shownId === undefined) opener = document.activeElement;
  const next = trial ? panel : opener;
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

export function showTrial() {
  const trial = openedTrial();
  panel.hidden = !trial;
  if (trial?.id !== shownId) {
    moveFocus(trial);
    shownId = trial?.id;
    panel.scrollTop = 0;
    delete find('#trial .log').dataset.subject;
  }
  if (!trial) return;
  const detail = source.trial(trial.id);
  showFacts(trial, detail);
  const run = detail && chosenRun(detail);
  find('#trial .runs').hidden = !run;
  if (detail && run) showRun(trial, detail, run);
}
