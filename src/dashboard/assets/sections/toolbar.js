// The bar that stays at the top: how many trials are on show, each filter, the selection, and an
// editor for one filter.

import * as address from 'tune/base/address.js';
import { button, menu, optionByKey, toggle } from 'tune/base/controls.js';
import { element, faint, fill, find, strong } from 'tune/base/dom.js';
import { counted, number, tellingDigits, whole } from 'tune/base/format.js';
import { scaleOver } from 'tune/charts/scales.js';
import { dimensionByKey, dimensions } from 'tune/data/dimensions.js';
import {
  ABSENT_TERM,
  activeFilters,
  clearFilters,
  setFilter,
  shownTrials,
  toggleTerm,
} from 'tune/data/filters.js';
import { labelsOf, namesOf } from 'tune/data/names.js';
import { selection, study } from 'tune/data/study.js';

/** @type {string | null} */
let editedKey = null;

/** @param {string | null} key Null, or the key that is being edited, closes the editor. */
export function editFilter(key) {
  editedKey = key === editedKey ? null : key;
  showToolbar();
}

addEventListener('keydown', ({ key }) => {
  if (key === 'Escape' && editedKey !== null) editFilter(null);
});

/** @type {(filter: Filter, shortName: string) => HTMLElement} */
function filterChip({ key, name, text }, shortName) {
  return element(
    'span',
    { className: 'chip' },
    button([faint(`${shortName} `), text], () => editFilter(key), { title: `${name} ${text}` }),
    button('×', () => setFilter(key, []), { ariaLabel: `Remove the filter on ${name}` }),
  );
}

function selectionChip() {
  return element(
    'span',
    { className: 'chip selected' },
    button(`Compare ${selection().size}`, () => find('#compare').scrollIntoView()),
    button('×', () => address.set({ select: null }), { ariaLabel: 'Clear the selection' }),
  );
}

/** @param {Dimension} dimension */
function choiceEditor(dimension) {
  const { key, labels, value } = dimension;
  const byPlace = Map.groupBy(study.trials, value);
  /** @type {(term: string, label: string, place: number | null) => Content} */
  const option = (term, label, place) => {
    const trials = byPlace.get(place);
    if (!trials) return null;
    const isOn = address.all(key).includes(term);
    return toggle([label, faint(` ${whole(trials.length)}`)], isOn, () => toggleTerm(key, term));
  };
  return [
    labels?.map((label, place) => option(label, labelsOf(dimension, 40)[place], place)),
    option(ABSENT_TERM, 'none', null),
  ];
}

/**
 * The ends stay as they were typed, since one may pass the other while the reader changes both.
 * @param {Dimension} dimension
 */
function rangeEditor({ key, value }) {
  const terms = address.all(key);
  const [from = '', to = from] = terms.find((term) => term !== ABSENT_TERM)?.split('..') ?? [];
  const { range } = scaleOver([study.trials.map(value)], { room: 0 });
  const onchange = () => {
    const inputs = [...find('#filter-editor').querySelectorAll('input')];
    const ends = inputs.map((input) => input.value && String(input.valueAsNumber));
    const typed = ends.some((end) => end !== '') ? [ends.join('..')] : [];
    setFilter(key, [...typed, ...terms.filter((term) => term === ABSENT_TERM)]);
  };
  /** @type {(label: string, text: string, usual: number) => HTMLElement} */
  const end = (label, text, usual) => {
    const placeholder = number(usual, tellingDigits(range));
    const input = element('input', {
      type: 'number',
      step: 'any',
      value: text,
      placeholder,
      onchange,
    });
    return element('label', {}, `${label} `, input);
  };
  return [end('from', from, range[0]), end('to', to, range[1])];
}

function showEditor() {
  const dimension = dimensionByKey(editedKey);
  find('#filter-editor').hidden = !dimension;
  fill(
    '#filter-editor',
    dimension && [
      strong(dimension.name),
      !dimension.labels && rangeEditor(dimension),
      choiceEditor(dimension),
      button('Done', () => editFilter(null)),
    ],
  );
}

export function showToolbar() {
  const filters = activeFilters();
  const names = namesOf(filters, 18);
  const total = counted(study.trials.length, study.unit);
  const count = filters.length ? `${whole(shownTrials().length)} of ${total}` : total;
  const options = [{ value: '', label: 'Filter…' }, ...dimensions().all.map(optionByKey)];
  fill(
    '#filters',
    element('strong', { id: 'count', role: 'status' }, count),
    menu('Filter', options, '', editFilter),
    button('Clear filters', clearFilters, { hidden: !filters.length }),
    filters.map((filter, index) => filterChip(filter, names[index])),
    selection().size > 0 && selectionChip(),
  );
  showEditor();
}
