// The study's answer, as `tune best` gives it: the winner, its values, and the command to repeat
// it.

import { button, copyText } from 'tune/base/controls.js';
import { element, faint, fill, find, note, prose } from 'tune/base/dom.js';
import { study } from 'tune/data/study.js';
import { scheduleTable, trialLink } from 'tune/parts/trials.js';

/** @param {NamedValue[]} values */
function valueList(values, prefix = '') {
  const items = values.map(([name, value]) =>
    element('li', {}, faint(`${prefix}${name} `), element('code', {}, value)),
  );
  return values.length > 0 && element('ul', { className: 'settings' }, items);
}

/** @param {Winner} winner */
function headline({ trials, name, kind, score, interval, seeds }) {
  return [
    element(
      'h2',
      {},
      study.environment ? `Best over every ${study.environment}: ` : 'Best: ',
      trialLink({ trial: trials[0] }, name),
    ),
    element('p', { className: 'figure' }, score, element('small', {}, ` ${kind}`)),
    element('p', { className: 'caption' }, interval && `95% interval ${interval}, `, seeds),
    // The notes name a grid's winner by its number.
    study.isGrid && element('small', { className: 'faint' }, `trial ${trials[0]}`),
  ];
}

/** @type {(command: string, place: number) => HTMLElement} */
function commandLine(command, place) {
  const copy = () => copyText(find('#winner').querySelectorAll('pre')[place]);
  return element(
    'div',
    { className: 'repeat' },
    element('span', { className: 'faint' }, place === 0 ? 'Run it again' : 'or from any folder'),
    element('pre', { className: 'command' }, command),
    button('Copy', copy),
  );
}

function recommendation() {
  const { recommended, winner } = study.answer;
  if (!recommended) return null;
  const { values, estimate, trial } = recommended;
  if (trial !== null && winner?.trials.includes(trial)) {
    return element(
      'p',
      { className: 'caption' },
      'These are also the values that the model recommends.',
    );
  }
  const subject =
    trial === null ? 'values that have not run yet' : trialLink({ trial }, `trial ${trial}`);
  const words = ['By the search alone, the model recommends ', subject, `, at about ${estimate}:`];
  return element('div', {}, element('p', { className: 'caption' }, words), valueList(values));
}

export function showWinner() {
  const { winner, why_none: whyNone, notes } = study.answer;
  const details = winner && [
    valueList(winner.values),
    scheduleTable(winner.schedule),
    valueList(winner.tasks, 'on '),
    notes.map(({ text, tone }) => note(tone, prose(text))),
    winner.commands.map(commandLine),
  ];
  fill(
    '#winner',
    element(
      'div',
      { className: 'headline' },
      winner ? headline(winner) : element('h2', {}, 'No winner'),
    ),
    element(
      'div',
      { className: 'details' },
      details,
      whyNone && note('plain', prose(whyNone)),
      recommendation(),
    ),
  );
}
