// The table of trials. Its order and its page are in the address, and so stay when the study
// changes.

import * as address from 'tune/base/address.js';
import { button, menu } from 'tune/base/controls.js';
import { element, faint, fill, square } from 'tune/base/dom.js';
import { clamped, counted, whole } from 'tune/base/format.js';
import { shortLabels } from 'tune/base/labels.js';
import { colouring } from 'tune/charts/colours.js';
import { trialRow } from 'tune/charts/rows.js';
import { dimensions, isAskedFor, STATES } from 'tune/data/dimensions.js';
import { setFilter, shownTrials, whyEmpty } from 'tune/data/filters.js';
import { remembered, selection, study, toggleSelected } from 'tune/data/study.js';
import { costColumns, dimensionColumn, resultColumns } from 'tune/parts/columns.js';
import { statePills, trialLink } from 'tune/parts/trials.js';

/** @typedef {import('tune/parts/columns.js').Column} Column */
/** @typedef {{column: Column, isDescending: boolean}} Order */

const ROWS = 15;
const MOST_METRICS = 4;

/** Each trial's place in the study's own order, which also covers the trials that have no rank. */
const places = remembered(() => new Map(study.trials.map((trial, place) => [trial, place])));

/** @returns {Column[]} */
function allColumns() {
  const paint = colouring().of;
  const { parameters, state } = dimensions();
  return [
    {
      key: 'rank',
      title: 'rank',
      value: (trial) => places().get(trial) ?? null,
      writer: () => (trial) => trial.rank,
    },
    {
      key: 'trial',
      title: 'trial',
      className: 'words pinned',
      value: (trial) => trial.id,
      writer: () => (trial) => [square(paint(trial)), trialLink({ trial: trial.id })],
    },
    {
      key: 'state',
      title: 'state',
      className: 'words',
      value: state.value,
      writer: () => statePills,
    },
    ...resultColumns(MOST_METRICS),
    ...parameters.map(dimensionColumn),
    ...costColumns(),
  ];
}

/**
 * The address has the key of the column, after a `-` for descending order.
 * @param {Column[]} columns
 * @returns {Order}
 */
function chosenOrder(columns) {
  const text = address.get('sort') ?? '';
  const column = columns.find(({ key }) => key === text.replace(/^-/, '')) ?? columns[0];
  return { column, isDescending: text.startsWith('-') };
}

/**
 * Trials without a value come last either way.
 * @type {(trials: Trial[], order: Order) => Trial[]}
 */
function sorted(trials, { column, isDescending }) {
  const keyed = trials.map((trial) => {
    const value = column.value(trial);
    return { trial, key: value === null ? Infinity : value * (isDescending ? -1 : 1) };
  });
  return keyed
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ trial }) => trial);
}

/**
 * A first click on a score puts the best first.
 * @type {(column: Column, label: string, order: Order) => HTMLElement}
 */
function heading(column, label, order) {
  const isSorted = order.column === column;
  const descendsNext = isSorted ? !order.isDescending : column.sign === 1;
  const onclick = () => address.set({ sort: (descendsNext ? '-' : '') + column.key, page: null });
  const direction = order.isDescending ? 'descending' : 'ascending';
  const properties = { className: column.className ?? '', ariaSort: isSorted ? direction : null };
  return element('th', properties, button(label, onclick, { title: column.title }));
}

/** @param {Trial} trial */
function selector(trial) {
  const box = element('input', {
    type: 'checkbox',
    checked: selection().has(trial),
    ariaLabel: `Compare trial ${trial.id}`,
    onchange: () => toggleSelected(trial),
  });
  return element(
    'td',
    { className: 'selector', onclick: (event) => event.stopPropagation() },
    element('label', {}, box),
  );
}

function caption() {
  if (!shownTrials().length) return whyEmpty('No trial has started.');
  /** @param {keyof Trial} key */
  const any = (key) => study.trials.some((trial) => trial[key]);
  const hasInterval =
    any('estimate') || study.trials.some((trial) => ((trial.confirmed ?? trial.score)?.n ?? 0) > 1);
  const hidden = dimensions()
    .metrics.slice(MOST_METRICS)
    .filter((metric) => !isAskedFor(metric));
  const averaged = study.axes
    .filter((axis) => axis.is_averaged && !axis.is_derived)
    .map(({ name }) => name);
  return [
    averaged.length > 0 &&
      `A rank is that of the mean over ${averaged.join(' and ')}, and a score is the row's own. `,
    any('confirmed') && 'Confirmed scores come from unseen seeds, and rank first. ',
    any('estimate') &&
      'An estimate is what a fresh seed should score, judging by this trial and those like it. ',
    study.tasks.length > 0 &&
      'A score is the aggregate of normalised scores, and each task has its raw mean. ',
    study.tasks.length > 0 &&
      any('confirmed') &&
      'That of a confirmed trial is from its unseen seeds. ',
    study.metrics.length > 0 && 'An extra metric is its last value, averaged over the runs. ',
    hidden.length > 0 && `The Metric menu has ${counted(hidden.length, 'further metric')}. `,
    any('outdated') && 'An outdated trial has results from before an edit. ',
    any('why') && 'A trial with no rank says why when you open it. ',
    any('front') &&
      'A trial on the front is one that no other beats without being worse on some objective. ',
    hasInterval && '± is the 95% interval of a mean.',
  ];
}

/** @param {{page: number, pages: number, count: number}} paging Pages count from 1. */
function showControls({ page, pages, count }) {
  /** @type {(label: string, to: number) => HTMLElement} */
  const turn = (label, to) =>
    button(label, () => address.set({ page: to > 1 ? to : null }), {
      hidden: pages === 1,
      disabled: to < 1 || to > pages,
    });
  const rows = `${whole((page - 1) * ROWS + 1)}–${whole(Math.min(count, page * ROWS))}`;
  const states = [
    { value: '', label: 'all states' },
    ...STATES.map((state) => ({ value: state, label: state })),
  ];
  fill(
    '#leaderboard .controls',
    faint(pages > 1 ? `${rows} of ${whole(count)}` : counted(count, study.unit)),
    turn('Previous', page - 1),
    turn('Next', page + 1),
    menu('State', states, address.get('state'), (state) =>
      setFilter('state', state ? [state] : []),
    ),
  );
}

export function showLeaderboard() {
  const columns = allColumns();
  const order = chosenOrder(columns);
  const trials = sorted(shownTrials(), order);
  const pages = Math.max(1, Math.ceil(trials.length / ROWS));
  const page = clamped(address.parseIndex(address.get('page')) ?? 1, 1, pages);
  const first = (page - 1) * ROWS;
  // The rows just before and after the page count too, so that no false tie spans two pages.
  const around = trials.slice(Math.max(0, first - 1), first + ROWS + 1);
  const writers = columns.map(({ writer }) => writer(around));
  const rows = trials.slice(first, first + ROWS).map((trial) => {
    const cells = columns.map(({ className = '', hint }, index) =>
      element('td', { className, title: hint?.(trial) ?? '' }, writers[index](trial)),
    );
    return trialRow(trial, [selector(trial), cells]);
  });
  const labels = shortLabels(
    columns.map(({ title }) => title),
    20,
  );
  const headings = columns.map((column, index) => heading(column, labels[index], order));
  showControls({ page, pages, count: trials.length });
  fill('#leaderboard thead', element('tr', {}, element('th', { ariaLabel: 'Compare' }), headings));
  fill('#leaderboard tbody', rows);
  fill('#leaderboard .caption', caption());
}
