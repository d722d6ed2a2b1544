// What the study has shown: its warnings, the best on each task, which parameters matter, and what
// to change.

import { sum } from 'd3-array';
import { element, fill, find, nodesOf, note, prose, strong } from 'tune/base/dom.js';
import { percent } from 'tune/base/format.js';
import { namesOf } from 'tune/data/names.js';
import { study } from 'tune/data/study.js';
import { trialLink } from 'tune/parts/trials.js';

/** @type {(title: string, ...content: Content[]) => Content} */
const part = (title, ...content) =>
  nodesOf(content).length > 0 && [element('h2', {}, title), content];

function taskLeaders() {
  const rows = study.answer.task_leaders.map(({ task, trial, name, score }) => [
    element('span', {}, task),
    strong(trialLink({ trial, task: study.tasks.length ? task : null }, name)),
    element('span', {}, score),
  ]);
  return rows.length > 0 && element('div', { className: 'shares leaders' }, rows);
}

const MOST_BARS = 10;

function importanceBars() {
  const { importance } = study.advice;
  if (!importance.length) return note('faint', 'The results so far single out no parameter.');
  const names = namesOf(importance, 24);
  /** @type {(label: string, share: number, title: string) => Content} */
  const row = (label, share, title) => {
    const width = percent(Math.min(1, share / importance[0].share));
    const bar = element('div', { className: 'bar', style: { width } });
    return [element('span', { title }, label), bar, element('span', {}, percent(share))];
  };
  const rest = importance.slice(MOST_BARS);
  const restShare = sum(rest, ({ share }) => share);
  return element(
    'div',
    { className: 'shares' },
    importance.slice(0, MOST_BARS).map(({ name, share }, index) => row(names[index], share, name)),
    rest.length > 0 &&
      row(`${rest.length} others`, restShare, rest.map(({ name }) => name).join(', ')),
  );
}

/** @param {string} text */
const warningNote = (text) => note('warning', prose(text));

export function showFindings() {
  const { advice, environment, warnings } = study;
  find('#warnings').hidden = !warnings.length;
  fill('#warnings', part('Warnings', warnings.map(warningNote)));
  fill(
    '#findings',
    part(`The best on each ${environment ?? 'task'}`, taskLeaders()),
    part('Parameter importance', study.axes.length > 1 && !environment && importanceBars()),
    part(
      'Advice',
      advice.notes.map(({ text }) => warningNote(text)),
    ),
  );
  find('#findings').hidden = !find('#findings').firstChild;
}
