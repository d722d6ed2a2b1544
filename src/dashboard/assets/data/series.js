// Splits a study into panels, such as one for each environment, and into the series that are
// compared in each.

import * as address from 'tune/base/address.js';
import { isPlainValue } from 'tune/base/labels.js';
import { dimensions } from 'tune/data/dimensions.js';
import { remembered, study } from 'tune/data/study.js';

/** @param {Parameter} parameter */
export const isSeed = ({ name }) => name === 'seed';

/** The parameters that can have a panel for each of their values. */
export const facets = () =>
  study.tasks.length ? [] : dimensions().parameters.filter(({ is_facet }) => is_facet);

const PROBLEM_NAME =
  /(^|[._-])(env|environment|gym|task|data|dataset|corpus|game|map|scenario|benchmark|problem|world)s?([._-]?(id|name))?$/i;

/** The parameter of a grid whose values are different problems, with scores that do not compare. */
export const environment = remembered(() => {
  const candidates = facets().filter(
    ({ labels }) => study.isGrid && labels?.some((label) => !isPlainValue(label)),
  );
  return (
    candidates.find(({ name }) => PROBLEM_NAME.test(name)) ??
    candidates.find(
      ({ name, labels }) =>
        !/algo|model|method/i.test(name) && labels?.every((label) => /^[A-Z].*-v\d+$/.test(label)),
    )
  );
});

/** The parameter that has a panel for each of its values, if any. */
export function facet() {
  const chosen = address.get('panels');
  return chosen === null ? environment() : facets().find(({ key }) => key === chosen);
}

/** @returns {Panel[]} */
export function panels() {
  if (study.tasks.length) {
    return study.tasks.map(({ name, rungs }) => ({ name, rungs, task: name, holds: () => true }));
  }
  const by = facet();
  const { rungs } = study;
  if (!by?.labels) return [{ name: null, rungs, task: null, holds: () => true }];
  /** @type {(name: string, place: number | null) => Panel} */
  const panel = (name, place) => ({
    name,
    rungs,
    task: null,
    holds: (trial) => by.value(trial) === place,
  });
  return [...by.labels.map(panel), panel(`no ${by.name}`, null)];
}

export const seriesParameters = () =>
  dimensions().parameters.filter((one) => one !== facet() && !isSeed(one) && !one.is_derived);

/**
 * For each trial, by its number, the number of its series. In a grid, cells that differ only in
 * their panel or seed are one series. Series are numbered as they first ran, so a number never
 * changes.
 */
export const seriesNumbers = remembered(() => {
  if (!study.isGrid) return study.byId.map(({ id }) => id);
  const parameters = seriesParameters();
  /** @type {Map<string, number>} */
  const numbers = new Map();
  return study.byId.map((trial) => {
    const key = parameters.map(({ value }) => value(trial)).join();
    const number = numbers.get(key) ?? numbers.size;
    numbers.set(key, number);
    return number;
  });
}, facet);

/**
 * Whether charts mark this trial as the best, or as a seed of the best.
 * @param {number | undefined} id
 */
export const isBest = (id) =>
  (study.best_series?.trials.includes(id ?? -1) ?? id === study.best) && !environment();
