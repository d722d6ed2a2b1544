// The panel of the trial that the address names: its results and its parameters, and one of its
// runs.

import * as address from 'tune/base/address.js';
import { button, toggle } from 'tune/base/controls.js';
import { element, faint, fill, find, note, prose, strong } from 'tune/base/dom.js';
import { counted, number, short } from 'tune/base/format.js';
import { dimensions } from 'tune/data/dimensions.js';
import { source } from 'tune/data/source.js';
import { openedTrial, openTrial, selection, study, toggleSelected } from 'tune/data/study.js';
import { resultOf, scheduleTable, statePills, trialLink, valueTable } from 'tune/parts/trials.js';
import { showRun } from 'tune/sections/run.js';

const panel = find('#trial');

/** @type {number | undefined} */
let shownId;

/** @type {Element | null} What had the focus before the panel took it. */
let opener = null;

addEventListener('keydown', ({ key }) => {
  if (key === 'Escape' && !panel.hidden) openTrial(null);
});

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
        resultLine(
          study.tasks[place].name,
          number(task.mean, 6),
          `on ${counted(task.n, confirmed ? 'unseen seed' : 'seed')}`,
        ),
    ),
  ];
}

/** @param {Trial} trial */
const lineageNotes = ({ parent, max_step: length }) => [
  parent &&
    note(
      'plain',
      'It went on from ',
      trialLink({ trial: parent.trial }, `trial ${parent.trial}`),
      ` at step ${short(parent.step, 7)}.`,
    ),
  length !== undefined &&
    note(
      'plain',
      `It trains to step ${short(length, 7)}, and ranks among the trials of that length.`,
    ),
];

/** @param {Trial} trial */
function metricTable(trial) {
  /** @type {NamedValue[]} */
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
    trial.why && note('failed', prose(trial.why)),
    lineageNotes(trial),
    trial.added && note('plain', prose('It was queued with `tune add`.')),
    trial.killed && note('warning', prose('It was ended with `tune kill`.')),
    detail?.dropped && note('plain', `Its other tasks were not started: ${detail.dropped}`),
    detail ? valueTable(detail.params) : note('faint', 'Reading the trial…'),
    trial.parent && [element('h3', {}, 'Schedule'), scheduleTable(detail?.schedule)],
    metricTable(trial),
  );
}

/**
 * The run that the address names, or else one of the task that it names. A trial with a rank shows
 * the run that gives its score, and any other the run that explains why it has none.
 * @type {(trial: Trial, detail: TrialDetail) => RunDetail | undefined}
 */
function chosenRun({ rank }, { runs, representative }) {
  const named = runs[address.parseIndex(address.get('run')) ?? -1];
  if (named) return named;
  const ofTask = runs.filter(({ task }) => task === address.get('task'));
  const candidates = ofTask.length ? ofTask : runs;
  /** @param {TrialState} wanted */
  const firstIn = (wanted) => candidates.find(({ state }) => state === wanted);
  const usual =
    candidates.find((run) => run === runs[representative ?? -1]) ?? firstIn('completed');
  const telling = rank === null ? (firstIn('failed') ?? firstIn('pruned')) : undefined;
  return telling ?? usual ?? candidates[0];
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
  const run = detail && chosenRun(trial, detail);
  find('#trial .runs').hidden = !run;
  if (detail && run) showRun(trial, detail, run);
}
