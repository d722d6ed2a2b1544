// A grid's results table: a row for each method and a column for each panel, as `tune table` prints
// it.

import { element, fill, find, prose, square } from 'tune/base/dom.js';
import { shortLabels } from 'tune/base/labels.js';
import { colouring } from 'tune/charts/colours.js';
import { opening } from 'tune/charts/rows.js';
import { chosenMetric } from 'tune/data/dimensions.js';
import { activeFilters, shownTrials } from 'tune/data/filters.js';
import { source } from 'tune/data/source.js';
import { study } from 'tune/data/study.js';
import { metricMenu } from 'tune/parts/menus.js';

/**
 * @param {ResultsColumn} column
 * @param {number} row
 * @param {number[]} rowTrials
 */
function resultCell({ heading, trials, cells }, row, rowTrials) {
  const { value, interval, seeds, mark } = cells[row];
  const trial = rowTrials.find((id) => trials?.includes(id));
  const task = study.tasks.length ? heading : null;
  const cell = element(
    'td',
    trial === undefined ? {} : { className: 'opens', ...opening({ trial, task }) },
    element(mark === 'best' ? 'strong' : 'span', {}, value ?? '–', mark === 'tied' && '~'),
    element('small', {}, interval && `[${interval.join(', ')}] `, seeds),
  );
  cell.classList.toggle('best', mark === 'best');
  return cell;
}

/** The names of a row share one cell, which stays in sight while the table scrolls. */
const BETWEEN_NAMES = ' · ';

export function showResults() {
  find('#results').hidden = study.table_columns === null || !study.trials.length;
  if (study.table_columns === null || !study.trials.length) return;
  const metric = chosenMetric()?.name;
  const table = source.table({ columns: study.table_columns, metric: metric ?? '' }) ?? {
    notes: ['Working out the table…'],
  };
  fill('#results h2', `Results: ${metric ?? study.metric}`);
  fill('#results .controls', metricMenu());
  const { names = [], rows = [], notes } = table;
  const isFiltered = activeFilters().length > 0;
  const shown = new Set(shownTrials().map(({ id }) => id));
  /** @param {{trials: number[] | null}} rowOrColumn */
  const isShown = ({ trials }) => !isFiltered || !trials || trials.some((id) => shown.has(id));
  const columns = (table.columns ?? []).filter(isShown);
  const headings = shortLabels(
    columns.map(({ heading }) => heading),
    24,
  );
  const labels = names.map((_, index) =>
    shortLabels(
      rows.map((row) => row.labels[index]),
      32,
    ),
  );
  const paint = colouring().of;

  const body = rows.map((row, place) => {
    if (!isShown(row)) return null;
    const first = study.byId[row.trials[0]];
    const name = element(
      'td',
      { className: 'words pinned', title: row.labels.join(BETWEEN_NAMES) },
      first && square(paint(first)),
      labels.map((own) => own[place]).join(BETWEEN_NAMES),
    );
    return element(
      'tr',
      {},
      name,
      columns.map((column) => resultCell(column, place, row.trials)),
    );
  });
  const corner = element(
    'th',
    { className: 'words pinned' },
    shortLabels(names, 24).join(BETWEEN_NAMES),
  );
  fill(
    '#results thead',
    rows.length > 0 &&
      element(
        'tr',
        {},
        corner,
        headings.map((text) => element('th', {}, text)),
      ),
  );
  fill('#results tbody', body);
  fill(
    '#results .caption',
    isFiltered &&
      'The marks and the aggregate are those of the whole grid, whatever the filters hide. ',
    prose(notes.join(' ')),
  );
}
