// What the study has shown: its warnings, how sure the winner is, which parameters matter, and what
// to change.

import { sum } from 'd3-array';
import { element, fill, find, nodesOf, note, prose, strong } from 'tune/base/dom.js';
import { percent } from 'tune/base/format.js';
import { dimensions } from 'tune/data/dimensions.js';
import { namesOf, settings } from 'tune/data/names.js';
import { environment, isSeed } from 'tune/data/series.js';
import { study } from 'tune/data/study.js';
import { columnWinners } from 'tune/sections/results.js';

/** @type {(title: string, ...content: Content[]) => Content} */
const part = (title, ...content) =>
  nodesOf(content).length > 0 && [element('h2', {}, title), content];

/** @param {number} id */
export function settingsOverSeeds(id) {
  const parameters = dimensions().parameters.filter((one) => !isSeed(one) && !one.is_derived);
  return settings(study.byId[id], parameters, study.trials).join(' ');
}

function confidenceNotes() {
  if (!study.best_series) {
    return study.confidence.map(({ text, good, warning }) =>
      note((good && 'good') || (warning && 'warning') || 'plain', prose(text)),
    );
  }
  const { trials, next } = study.best_series;
  if (!next) return null;
  const lead = next.is_tied
    ? ', but the seeds cannot tell it from '
    : ', and is clearly better than the next, ';
  return note(
    next.is_tied ? 'warning' : 'good',
    strong(settingsOverSeeds(trials[0])),
    ' has the best mean',
    lead,
    settingsOverSeeds(next.trial),
  );
}

/** @param {string} parameter */
const environmentNotes = (parameter) =>
  columnWinners(parameter).map(({ heading, best, tied }) =>
    note(
      tied ? 'warning' : 'good',
      `${heading}: `,
      strong(best),
      tied && `, but the seeds cannot tell it from ${tied}`,
    ),
  );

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
  const problem = environment();
  const whyNone = study.why_no_best && note('plain', prose(study.why_no_best));
  find('#warnings').hidden = !study.warnings.length;
  fill('#warnings', part('Warnings', study.warnings.map(warningNote)));
  fill(
    '#findings',
    problem
      ? part(`The best on each ${problem.name}`, whyNone, environmentNotes(problem.name))
      : part('How sure is the winner?', whyNone, confidenceNotes()),
    part('Parameter importance', study.axes.length > 1 && !problem && importanceBars()),
    part(
      'Advice',
      study.advice.notes.map(({ text }) => warningNote(text)),
    ),
  );
  find('#findings').hidden = !find('#findings').firstChild;
}
