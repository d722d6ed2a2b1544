// The few figures under the page's heading.

import { element, fill } from 'tune/base/dom.js';
import { counted, duration, percent, short, whole } from 'tune/base/format.js';
import { STATES } from 'tune/data/dimensions.js';
import { study } from 'tune/data/study.js';

/** @type {(title: string, figure: Content, ...caption: Content[]) => HTMLElement} */
const tile = (title, figure, ...caption) =>
  element(
    'div',
    { className: 'tile' },
    element('h2', {}, title),
    element('p', { className: 'figure' }, figure),
    element('p', {}, caption),
  );

/** @param {Content} text */
const small = (text) => element('small', {}, text);

function countTile() {
  const { completed, pruned, failed } = study.counts;
  const states = STATES.filter((state) => study.counts[state]);
  const planned = study.planned !== null && small(` of ${whole(study.planned)}`);
  return tile(
    study.isGrid ? 'Cells ended' : 'Trials ended',
    [whole(completed + pruned + failed), planned],
    states.map((state) => `${whole(study.counts[state])} ${state}`).join(', ') ||
      'none has started',
  );
}

function computeTile() {
  const slots = counted(study.timeline.lanes.length, 'slot');
  return tile('Compute spent', duration(study.spent), `on ${slots} in ${duration(study.seconds)}`);
}

function remainingTile() {
  if (study.remaining_seconds === null) return null;
  const from = study.saved ? new Date(study.saved).getTime() : Date.now();
  const end = new Date(from + 1000 * study.remaining_seconds);
  const when = end.toLocaleString([], { weekday: 'short', hour: 'numeric', minute: '2-digit' });
  return tile('Time left', [small('about '), duration(study.remaining_seconds)], `until ${when}`);
}

function savingTile() {
  if (!study.saving) return null;
  const { share, steps, seconds } = study.saving;
  const time = seconds ? `, about ${duration(seconds)}` : '';
  return tile(
    'Pruning saved',
    [percent(share), small(' of steps')],
    `${short(steps, 3)} steps${time}`,
  );
}

export function showSummary() {
  fill('#summary', countTile(), remainingTile(), computeTile(), savingTile());
}
