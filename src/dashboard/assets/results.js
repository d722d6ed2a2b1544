// A grid's results table: a row for each method and a column for each panel, as `tune table` prints it.

/** For each column that has a best row: its `heading`, that row's name as `best`, and those `tied` with it. */
function columnWinners(parameter) {
  const { names, rows, columns = [] } = source.table(parameter) ?? {};
  const rowName = (row) => rows[row].labels.map((label, index) => (isPlainValue(label) ? `${names[index]}=${label}` : label)).join(' ');
  const winners = ({ heading, trials, cells }) => {
    const marked = (wanted) => [...cells.keys()].filter((row) => cells[row].mark === wanted).map(rowName);
    const [best, ...tied] = [...marked('best'), ...marked('tied')];
    return best !== undefined && { heading, isAggregate: !trials, best, tied: tied.length > 3 ? `${tied.length} others` : tied.join(', ') || null };
  };
  return present(columns.map(winners));
}

function showResults() {
  const parameter = study.has_table && (study.task_name ?? facet()?.name);
  const table = parameter && study.trials.length > 0 && source.table(parameter);
  find('#results').hidden = !table;
  if (!table) return;
  const shown = new Set(shownTrials().map(({ id }) => id));
  const isShown = ({ trials }) => !activeFilters().length || !trials || trials.some((id) => shown.has(id));
  const { names = [], rows = [], columns: allColumns = [], notes } = table;
  const columns = allColumns.filter(isShown);
  const headings = shortLabels([...names, ...columns.map(({ heading }) => heading)], 24);
  const labels = names.map((_, index) => shortLabels(rows.map(({ labels }) => labels[index]), 32));
  const paint = colouring().of;

  const cell = (place, { trials, cells }) => {
    const { value, interval, seeds, mark } = cells[place];
    const id = rows[place].trials.find((id) => trials?.includes(id));
    const figure = element(mark === 'best' ? 'strong' : 'span', {}, value ?? '–', mark === 'tied' && '~');
    const handlers = id !== undefined && { onclick: () => openTrial(id), onpointerenter: () => lightUp(id), onpointerleave: () => lightUp() };
    const detail = element('small', {}, interval && `[${interval.join(', ')}] `, seeds);
    return element('td', { className: `${mark ?? ''} ${handlers ? 'opens' : ''}`, ...handlers }, figure, detail);
  };
  const row = (own, place) => {
    const first = study.byId[own.trials[0]];
    const key = (label, index) => element('td', { className: 'words', title: label }, index === 0 && first && square(paint(first)), labels[index][place]);
    return isShown(own) && element('tr', {}, own.labels.map(key), columns.map((column) => cell(place, column)));
  };
  fill(find('#results thead'), element('tr', {}, headings.map((text, index) => element('th', { className: index < names.length ? 'words' : '' }, text))));
  fill(find('#results tbody'), rows.map(row));
  const filtered = activeFilters().length > 0 && 'The marks and the aggregate are those of the whole grid, whatever the filters hide. ';
  fill(find('#results .caption'), filtered, prose(notes.join(' ')));
}
