// The selected trials side by side: their results, the parameters in which they differ, and their curves.

const showCompare = (() => {
  const grid = new PlotGrid(find('#compare .multiples'));

  function showTable(trials, paint) {
    const row = (title, cells, className = '') => element('tr', { className }, element('th', { className: 'words' }, title), cells);
    const columnRow = ({ title, by, writer, sign, full }, className) => {
      const [write, values] = [writer(trials), trials.map((trial) => by(trial) ?? null)];
      const known = values.filter((value) => value !== null);
      const best = sign && new Set(known).size > 1 ? sign * Math.max(...known.map((value) => sign * value)) : undefined;
      const cell = (trial, index) => element('td', { className: values[index] === best ? 'best' : '', title: full?.(trial) ?? '' }, write(trial));
      return trials.some((trial) => write(trial)) && row(title, trials.map(cell), className);
    };
    const heading = (trial) =>
      element('th', {}, square(paint(trial)), trialLink(trial.id), ' ', button('×', () => toggleSelected(trial), { ariaLabel: `Remove trial ${trial.id}` }));
    const differs = ({ value }) => trials.some((trial) => value(trial) !== value(trials[0]));
    const { parameters } = dimensions();
    fill(find('#compare thead'), row('', trials.map(heading)));
    fill(
      find('#compare tbody'),
      row('state', trials.map((trial) => element('td', {}, statePills(trial)))),
      [plainColumn('rank', (trial) => trial.rank, String), ...resultColumns(Infinity), ...costColumns()].map((column) => columnRow(column)),
      parameters.filter(differs).map((one) => columnRow(dimensionColumn(one), 'differs')),
      parameters.filter((one) => !differs(one)).map((one) => columnRow(dimensionColumn(one), 'faint')),
    );
  }

  return () => {
    const trials = [...selection()];
    find('#compare').hidden = !trials.length;
    if (!trials.length) return grid.show([]);
    // Any few trials' own colours may be alike, so here they take the palette's in turn.
    const paint = (trial) => nthColour(trials.indexOf(trial));
    const marksOf = (runs) => {
      const groups = [...Map.groupBy(runs, ({ trial }) => trial).values()];
      const { lines, bands } = meanLines(groups, paint);
      const failed = runs.filter(({ state }) => state === 'failed').map((run) => runLine(run, paint));
      return [...bands, ...failed, ...lines.map((line) => ({ ...line, width: 2 }))];
    };
    showTable(trials, paint);
    const pictures = curvePictures(runsOf(trials), marksOf);
    grid.show(pictures);
    fill(find('#compare .legend'), trials.map((trial) => swatch(paint(trial), `#${trial.id}`)), thinLegend(pictures));
    fill(find('#compare .controls'), measureControls(), button('Clear', () => address.set({ select: null })));
    const hasSeeds = trials.some(({ score }) => score?.n > 1);
    fill(find('#compare .caption'), 'Parameters that differ are shaded, and the best result of a row is bold. ', hasSeeds && 'A curve is the mean ± one standard deviation over seeds.');
  };
})();
