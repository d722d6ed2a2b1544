// The rows of the tables of trials, which are linked to the charts.

import { element } from 'tune/base/dom.js';
import { lightUp } from 'tune/charts/plot.js';
import { isBest } from 'tune/data/series.js';
import { openedTrial, openTrial } from 'tune/data/study.js';

/**
 * The handlers of an element that opens a trial, and picks it out in the charts while it is pointed
 * at.
 * @param {import('tune/data/study.js').Target} target
 * @returns {Pick<HTMLElement, 'onclick' | 'onpointerenter' | 'onpointerleave'>}
 */
export const opening = (target) => ({
  onclick: ({ currentTarget }) => {
    // Closing the trial gives the focus back to whatever had it.
    if (currentTarget instanceof Element) currentTarget.querySelector('a')?.focus();
    openTrial(target);
  },
  onpointerenter: ({ pointerType }) => pointerType !== 'touch' && lightUp(target.trial),
  onpointerleave: () => lightUp(),
});

/**
 * @param {Trial} trial
 * @param {Content} cells
 */
export function trialRow(trial, cells) {
  const row = element('tr', opening({ trial: trial.id }), cells);
  row.classList.toggle('winner', isBest(trial.id));
  row.classList.toggle('open', trial === openedTrial());
  return row;
}
