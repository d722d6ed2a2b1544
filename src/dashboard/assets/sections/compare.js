// The selected trials side by side: their results, the parameters in which they differ, and their
// curves.

import * as address from 'tune/base/address.js';
import { button } from 'tune/base/controls.js';
import { element, entry, fill, find, present, square, swatch } from 'tune/base/dom.js';
import { nthColour } from 'tune/charts/colours.js';
import { curvePictures, curvesOf, lineLegend, meanLines } from 'tune/charts/curves.js';
import { PlotGrid } from 'tune/charts/grid.js';
import { dimensions } from 'tune/data/dimensions.js';
import { selection, toggleSelected } from 'tune/data/study.js';
import { costColumns, dimensionColumn, plainColumn, resultColumns } from 'tune/parts/columns.js';
import { logToggle, metricMenu } from 'tune/parts/menus.js';
import { statePills, trialLink } from 'tune/parts/trials.js';

const grid = new PlotGrid(find('#compare .multiples'));

/** @type {(title: string, cells: Content, className?: string) => HTMLElement} */
const row = (title, cells, className = '') =>
  element('tr', { className }, element('th', { className: 'words pinned' }, title), cells);

/**
 * @param {import('tune/parts/columns.js').Column} column
 * @param {Trial[]} trials
 * @param {string} [className]
 */
function columnRow({ title, value, writer, sign, hint }, trials, className) {
  const write = writer(trials);
  if (!trials.some((trial) => write(trial))) return null;
  const known = present(trials.map(value));
  const best = sign && new Set(known).size > 1 && (sign > 0 ? Math.max : Math.min)(...known);
  const cells = trials.map((trial) => {
    const isBest = Boolean(sign) && value(trial) === best;
    return element(
      'td',
      { className: isBest ? 'best' : '', title: hint?.(trial) ?? '' },
      write(trial),
    );
  });
  return row(title, cells, className);
}

/** @type {(trials: Trial[], paint: Colouring['of']) => void} */
function showTable(trials, paint) {
  const headings = trials.map((trial) => {
    const remove = button('×', () => toggleSelected(trial), {
      ariaLabel: `Remove trial ${trial.id}`,
    });
    return element('th', {}, square(paint(trial)), trialLink({ trial: trial.id }), ' ', remove);
  });
  const states = trials.map((trial) => element('td', {}, statePills(trial)));
  const results = [
    plainColumn('rank', ({ rank }) => rank, String),
    ...resultColumns(Infinity),
    ...costColumns(),
  ];
  const { differs = [], same = [] } = Object.groupBy(dimensions().parameters, ({ value }) =>
    new Set(trials.map(value)).size > 1 ? 'differs' : 'same',
  );
  fill('#compare thead', row('', headings));
  fill(
    '#compare tbody',
    row('state', states),
    results.map((column) => columnRow(column, trials)),
    differs.map((parameter) => columnRow(dimensionColumn(parameter), trials, 'differs')),
    same.map((parameter) => columnRow(dimensionColumn(parameter), trials, 'faint')),
  );
}

/**
 * A trial's confirmations have a mean of their own, since its own seeds were chosen with it.
 * @param {import('tune/charts/curves.js').DrawnRun[]} runs
 * @param {Colouring['of']} paint
 */
function curveMarks(runs, paint) {
  return [false, true].flatMap((isUnseen) => {
    const own = runs.filter(({ purpose }) => (purpose === 'confirm') === isUnseen);
    const { lines, bands, failed } = meanLines(
      Map.groupBy(own, ({ trial }) => trial).values(),
      paint,
    );
    const look = isUnseen ? { width: 2, dash: [8, 4] } : { width: 2 };
    return [...bands, ...failed, ...lines.map((line) => ({ ...line, ...look }))];
  });
}

export function showCompare() {
  const trials = [...selection()];
  find('#compare').hidden = !trials.length;
  if (!trials.length) return grid.show([]);
  /** @type {Colouring['of']} Any few trials' own colours may be alike, so they take new ones. */
  const paint = (trial) => nthColour(trials.indexOf(trial));
  showTable(trials, paint);
  const found = curvesOf(trials);
  const pictures = curvePictures(trials, found, (runs) => curveMarks(runs, paint));
  grid.show(pictures);
  fill(
    '#compare .controls',
    metricMenu(),
    logToggle(),
    button('Clear', () => address.set({ select: null })),
  );
  fill(
    '#compare .legend',
    trials.map((trial) => swatch(paint(trial), `#${trial.id}`)),
    found.runs.some(({ purpose }) => purpose === 'confirm') && entry('╌ on unseen seeds'),
    lineLegend(pictures),
  );
  fill(
    '#compare .caption',
    'Parameters that differ are shaded, and the best result of a row is bold. ',
    trials.some(({ curves }) => curves > 1) &&
      'A curve is the mean ± one standard deviation over seeds.',
  );
}
