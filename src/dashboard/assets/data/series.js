// Splits a study into panels, such as one for each environment, and into the series that are
// compared in each.

import * as address from 'tune/base/address.js';
import { dimensions } from 'tune/data/dimensions.js';
import { remembered, study } from 'tune/data/study.js';

/** The parameters that can have a panel for each of their values. */
export const facets = () =>
  study.tasks.length ? [] : dimensions().parameters.filter(({ is_facet }) => is_facet);

export const environment = () =>
  dimensions().parameters.find(({ name }) => name === study.environment);

/**
 * The name of the parameter whose panels the reader has asked for. A grid with no environment of
 * its own is then assessed across that parameter, as by `tune best --columns`.
 */
export const chosenPanels = () => address.get('panels')?.match(/^p\.(.*)$/s)?.[1] ?? null;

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

/** Environments are never averaged in a chart, since their scores do not compare. */
export const seriesParameters = () =>
  dimensions().parameters.filter(
    (one) => one !== facet() && !one.is_derived && (!one.is_averaged || one === environment()),
  );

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

const winners = remembered(() => new Set(study.answer.winner?.trials));

/**
 * Whether the trial belongs to the best configuration.
 * @param {number | undefined} id
 */
export const isBest = (id) => id !== undefined && winners().has(id);
