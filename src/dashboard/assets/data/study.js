// The snapshot on show, and the trials that the reader has opened or selected.

import * as address from 'tune/base/address.js';
import { present } from 'tune/base/dom.js';

/** @param {Snapshot} snapshot */
function indexed(snapshot) {
  const isGrid = snapshot.mode === 'grid';
  return {
    ...snapshot,
    byId: snapshot.trials.toSorted((a, b) => a.id - b.id),
    isGrid,
    /** What the page calls a trial. */
    unit: isGrid ? 'cell' : 'trial',
    /** @type {Sign} */
    sign: snapshot.direction === 'minimize' ? -1 : 1,
  };
}

/**
 * Nothing is drawn before the first snapshot has set it.
 * @type {ReturnType<typeof indexed>}
 */
export let study;

/** @param {Snapshot} snapshot */
export function adopt(snapshot) {
  study = indexed(snapshot);
}

/**
 * Has `work` done once for each snapshot and each value of `key`.
 * @template Result
 * @param {() => Result} work
 * @param {() => unknown} key
 * @returns {() => Result}
 */
export function remembered(work, key = () => null) {
  /** @type {{study: unknown, key: unknown, result: Result} | undefined} */
  let last;
  return () => {
    const now = key();
    if (!last || last.study !== study || last.key !== now)
      last = { study, key: now, result: work() };
    return last.result;
  };
}

/**
 * @param {string | null} text
 * @returns {Trial | undefined}
 */
const trialNamed = (text) => study.byId[address.parseIndex(text) ?? -1];

export const openedTrial = () => trialNamed(address.get('trial'));

/**
 * A trial, and perhaps the run to show of it: by its place among the trial's runs, or by its task.
 * @typedef {{trial: number, run?: number, task?: string | null}} Target
 */

/** @param {Target | null} target */
export const addressOf = (target) => ({
  trial: target?.trial ?? null,
  run: target?.run ?? null,
  task: target?.task ?? null,
});

/** @param {Target | null} target Null closes the open trial. */
export const openTrial = (target) => address.set(addressOf(target));

/** The trials to compare, in the order in which they were chosen. */
export const selection = remembered(
  () => new Set(present((address.get('select') ?? '').split(',').map(trialNamed))),
  () => address.get('select'),
);

/** @param {Trial} trial */
export function toggleSelected(trial) {
  const trials = new Set(selection());
  if (!trials.delete(trial)) trials.add(trial);
  address.set({ select: [...trials].map(({ id }) => id).join() || null });
}
