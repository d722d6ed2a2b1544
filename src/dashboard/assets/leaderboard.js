// The table of trials, which keeps its order, filter and page when the study changes.

const showLeaderboard = (() => {
  const ROWS = 15;
  const sort = { key: 'rank', isReversed: false };
  let page = 0;

  const turn = (to) => {
    page = to;
    show();
  };
  const states = ['completed', 'pruned', 'failed', 'running', 'waiting'].map((state) => element('option', {}, state));
  const filter = element('select', { ariaLabel: 'State', onchange: () => turn(0) }, element('option', { value: '' }, 'all states'), states);
  const position = faint();
  const back = element('button', { onclick: () => turn(page - 1) }, 'Previous');
  const forth = element('button', { onclick: () => turn(page + 1) }, 'Next');
  fill(find('#leaderboard .controls'), position, back, forth, filter);

  /** A column sorts by `by`, ascending, and a first click on a score puts the best first. */
  function columns() {
    const mean = (key) => ({
      key,
      by: (trial) => trial[key]?.mean,
      cell: (trial) => trial[key] && withInterval(trial[key]),
      startsReversed: study.sign > 0,
      isWanted: study.trials.some((trial) => trial[key]),
    });
    const task = ({ name }, place) => {
      const typical = study.trials.find((trial) => trial.tasks[place])?.tasks[place].mean;
      const by = (trial) => trial.tasks[place]?.mean;
      return { key: `task ${name}`, title: name, by, cell: (trial) => trial.tasks[place] && alignedWith(typical, by(trial)), startsReversed: study.sign > 0 };
    };
    const parameter = (axis) => ({
      key: `parameter ${axis.name}`,
      title: axis.name,
      by: (trial) => axis.values[trial.id],
      cell: (trial) => valueText(axis, trial.id),
    });
    return [
      { key: 'rank', by: (trial) => trial.order, cell: (trial) => trial.rank },
      { key: 'trial', by: (trial) => trial.id, cell: (trial) => trialLink(trial.id) },
      { key: 'state', by: (trial) => trial.state, cell: statePills, className: 'words' },
      mean('confirmed'),
      mean('estimate'),
      mean('score'),
      ...study.tasks.map(task),
      { key: 'seeds', by: (trial) => trial.score?.n, cell: (trial) => trial.score?.n, isWanted: study.scored.some(({ score }) => score.n > 1) },
      ...study.axes.map(parameter),
      { key: 'step', by: (trial) => trial.step, cell: (trial) => trial.step !== null && short(trial.step), isWanted: study.reported > 0 },
      { key: 'time', by: (trial) => trial.seconds, cell: (trial) => duration(trial.seconds) },
    ].filter((column) => column.isWanted !== false);
  }

  /** Trials without a value come last either way. */
  function sorted(trials, by) {
    const keyed = trials.map((trial) => ({ trial, key: by(trial) ?? null }));
    const compare = (a, b) => (a.key === null) - (b.key === null) || ((a.key > b.key) - (a.key < b.key)) * (sort.isReversed ? -1 : 1);
    return keyed.sort(compare).map(({ trial }) => trial);
  }

  function heading({ key, title = key, className = '', startsReversed = false }) {
    const onclick = () => {
      Object.assign(sort, { key, isReversed: sort.key === key ? !sort.isReversed : startsReversed });
      turn(0);
      find('#leaderboard th[aria-sort] button').focus();
    };
    const ariaSort = sort.key !== key ? null : sort.isReversed ? 'descending' : 'ascending';
    return element('th', { className, ariaSort }, element('button', { onclick }, title));
  }

  function row(trial, shown) {
    const className = `${trial.id === study.best ? 'winner' : ''} ${trial.id === openId() ? 'open' : ''}`;
    const handlers = { onclick: () => openTrial(trial.id), onmouseenter: () => lightUp(trial.id), onmouseleave: () => lightUp() };
    return element('tr', { className, ...handlers }, shown.map(({ cell, className = '' }) => element('td', { className }, cell(trial))));
  }

  function caption() {
    if (!study.trials.length) return 'No trial has started.';
    const hasInterval = study.scored.some((trial) => (trial.confirmed ?? trial.score).n > 1);
    const any = (key) => study.trials.some((trial) => trial[key]);
    return [
      any('confirmed') && 'Confirmed scores come from unseen seeds, and rank first. ',
      any('estimate') && 'An estimate is what a fresh seed should score, judging by this trial and those like it. ',
      study.tasks.length > 0 && 'A score is the aggregate of normalised scores, and each task has its raw mean. ',
      any('outdated') && 'An outdated trial has results from before an edit. ',
      (hasInterval || any('estimate')) && '± is the 95% interval of a mean.',
    ];
  }

  function show() {
    const shown = columns();
    const wanted = study.trials.filter((trial) => !filter.value || trial.state === filter.value);
    const trials = sorted(wanted, (shown.find(({ key }) => key === sort.key) ?? shown[0]).by);
    const pages = Math.max(1, Math.ceil(trials.length / ROWS));
    page = Math.min(page, pages - 1);
    const rows = trials.slice(page * ROWS, (page + 1) * ROWS);
    fill(position, pages > 1 ? `${whole(page * ROWS + 1)}–${whole(page * ROWS + rows.length)} of ${whole(trials.length)}` : counted(rows.length, study.unit));
    Object.assign(back, { hidden: pages === 1, disabled: page === 0 });
    Object.assign(forth, { hidden: pages === 1, disabled: page === pages - 1 });
    fill(find('#leaderboard thead'), element('tr', {}, shown.map(heading)));
    fill(find('#leaderboard tbody'), rows.map((trial) => row(trial, shown)));
    fill(find('#leaderboard .caption'), caption());
  }

  return show;
})();
