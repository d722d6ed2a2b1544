// Which trials are on show. A filter is a dimension's key in the address with some terms, of which
// a trial must meet one: a choice's label, a range such as `0.1..0.5` or `..3`, or nothing at all
// for a trial that lacks the value.

import * as address from 'tune/base/address.js';
import { dimensions } from 'tune/data/dimensions.js';
import { labelsOf } from 'tune/data/names.js';
import { remembered, study } from 'tune/data/study.js';

export const ABSENT_TERM = '';

/**
 * The ends may come in either order. They are NaN for a term that is no range.
 * @param {string} term
 * @returns {Span}
 */
function rangeOf(term) {
  const [from, to = from] = term.split('..');
  const ends = [from === '' ? -Infinity : Number(from), to === '' ? Infinity : Number(to)];
  return [Math.min(...ends), Math.max(...ends)];
}

/**
 * @param {Dimension} dimension
 * @param {string} term
 */
function termText(dimension, term) {
  if (term === ABSENT_TERM) return 'none';
  if (dimension.labels) return labelsOf(dimension, 20)[dimension.labels.indexOf(term)] ?? term;
  return term
    .replace(/^\.\./, '≤ ')
    .replace(/^(.*)\.\.$/, '≥ $1')
    .replace('..', ' to ');
}

/**
 * @param {Dimension} dimension
 * @returns {Filter & {ranges: Span[], places: Set<number>}}
 */
export function dimensionFilter(dimension) {
  const { key, name, labels, value } = dimension;
  const terms = address.all(key);
  const given = terms.filter((term) => term !== ABSENT_TERM);
  const ranges = labels ? [] : given.map(rangeOf);
  const places = new Set(labels ? given.map((label) => labels.indexOf(label)) : []);
  return {
    key,
    name,
    terms,
    ranges,
    places,
    text: terms.map((term) => termText(dimension, term)).join(', '),
    passes(trial) {
      const found = value(trial);
      if (found === null) return terms.includes(ABSENT_TERM);
      return places.has(found) || ranges.some(([low, high]) => low <= found && found <= high);
    },
  };
}

/** @returns {Filter} */
function failureFilter() {
  const terms = address.all('failure');
  const chosen = study.failures.filter(({ key }) => terms.includes(key));
  const ids = new Set(chosen.flatMap(({ runs }) => runs.map(({ trial }) => trial)));
  const text = chosen.map(({ cause }) => cause).join(', ');
  return { key: 'failure', name: 'failure', terms, text, passes: ({ id }) => ids.has(id) };
}

/** @returns {Filter[]} */
export function activeFilters() {
  const filters = [...dimensions().all.map(dimensionFilter), failureFilter()];
  return filters.filter(({ terms }) => terms.length);
}

export const filterKey = () =>
  JSON.stringify(activeFilters().map(({ key, terms }) => [key, terms]));

/** @param {Filter[]} filters */
export const trialsPassing = (filters) =>
  study.trials.filter((trial) => filters.every(({ passes }) => passes(trial)));

/** The trials that pass every filter, in the leaderboard's order. */
export const shownTrials = remembered(() => trialsPassing(activeFilters()), filterKey);

/**
 * A new filter makes a new list, which the leaderboard shows from its start.
 * @param {string} key
 * @param {string[]} terms
 */
export const setFilter = (key, terms) => address.set({ [key]: terms, page: null });

export function clearFilters() {
  const cleared = Object.fromEntries(activeFilters().map(({ key }) => [key, null]));
  address.set({ ...cleared, page: null });
}

/**
 * @param {string} key
 * @param {string} term
 */
export function toggleTerm(key, term) {
  const terms = new Set(address.all(key));
  if (!terms.delete(term)) terms.add(term);
  setFilter(key, [...terms]);
}

/**
 * What an empty chart or table says.
 * @param {string} otherwise
 */
export const whyEmpty = (otherwise) =>
  study.trials.length && !shownTrials().length ? `No ${study.unit} passes the filters.` : otherwise;
