// The table of trials, which keeps its order and its page when the study changes.

const showLeaderboard = (() => {
  const ROWS = 15;
  const MOST_METRICS = 4;
  let [page, pageIsOf] = [0, null];

  function columns() {
    const paint = colouring().of;
    return [
      { key: 'rank', title: 'rank', by: (trial) => trial.order, writer: () => (trial) => trial.rank },
      { key: 'trial', title: 'trial', by: (trial) => trial.id, writer: () => (trial) => [square(paint(trial)), trialLink(trial.id)], className: 'words' },
      { key: 'state', title: 'state', by: (trial) => trial.state, writer: () => statePills, className: 'words' },
      ...resultColumns(MOST_METRICS),
      ...dimensions().parameters.map(dimensionColumn),
      ...costColumns(),
    ];
  }

  /** The address has the key of the column, after a `-` for descending order. */
  function sorting(shown) {
    const [, minus, key] = /^(-?)(.*)$/s.exec(address.get('sort') ?? '');
    return { column: shown.find((column) => column.key === key) ?? shown[0], isDescending: minus === '-' };
  }

  /** Trials without a value come last either way. */
  function sorted(trials, { column, isDescending }) {
    const keyed = trials.map((trial) => ({ trial, key: column.by(trial) ?? null }));
    const compare = (a, b) => (a.key === null) - (b.key === null) || ((a.key > b.key) - (a.key < b.key)) * (isDescending ? -1 : 1);
    return keyed.sort(compare).map(({ trial }) => trial);
  }

  /** A first click on a score puts the best first. */
  function heading(column, label, sort) {
    const isSorted = sort.column === column;
    const onclick = () => address.set({ sort: ((isSorted ? !sort.isDescending : column.sign > 0) ? '-' : '') + column.key });
    const ariaSort = !isSorted ? null : sort.isDescending ? 'descending' : 'ascending';
    return element('th', { className: column.className ?? '', ariaSort }, button(label, onclick, { title: column.title }));
  }

  function selector(trial) {
    const box = element('input', { type: 'checkbox', checked: selection().has(trial), ariaLabel: `Compare trial ${trial.id}`, onchange: () => toggleSelected(trial) });
    return element('td', { className: 'selector', onclick: (event) => event.stopPropagation() }, element('label', {}, box));
  }

  function caption() {
    if (!shownTrials().length) return whyEmpty('No trial has started.');
    const any = (key) => study.trials.some((trial) => trial[key]);
    const hasInterval = any('estimate') || study.trials.some((trial) => (trial.confirmed ?? trial.score)?.n > 1);
    return [
      problemParameter() && `Ranks compare raw scores, even on different values of ${problemParameter().name}. `,
      study.best_series && 'Each seed has a rank of its own. ',
      any('confirmed') && 'Confirmed scores come from unseen seeds, and rank first. ',
      any('estimate') && 'An estimate is what a fresh seed should score, judging by this trial and those like it. ',
      study.tasks.length > 0 && 'A score is the aggregate of normalised scores, and each task has its raw mean. ',
      study.metrics.length > 0 && 'An extra metric is its last value, averaged over the runs. ',
      any('outdated') && 'An outdated trial has results from before an edit. ',
      any('breach') && 'An infeasible trial breaks [metric] require, and cannot be the best. ',
      any('front') && 'A trial on the front is one that no other beats without being worse on some objective. ',
      hasInterval && '± is the 95% interval of a mean.',
    ];
  }

  function showControls(count, pages) {
    const turn = (by) => () => {
      page += by;
      show();
    };
    const states = [['', 'all states'], ...STATES.map((state) => [state, state])];
    fill(
      find('#leaderboard .controls'),
      faint(pages > 1 ? `${whole(page * ROWS + 1)}–${whole(Math.min(count, (page + 1) * ROWS))} of ${whole(count)}` : counted(count, study.unit)),
      button('Previous', turn(-1), { hidden: pages === 1, disabled: page === 0 }),
      button('Next', turn(1), { hidden: pages === 1, disabled: page === pages - 1 }),
      menu('State', states, address.get('state'), (state) => address.set({ state: state || null })),
    );
  }

  function show() {
    const shown = columns();
    const sort = sorting(shown);
    const trials = sorted(shownTrials(), sort);
    const [pages, listing] = [Math.max(1, Math.ceil(trials.length / ROWS)), filterKey() + address.get('sort')];
    [page, pageIsOf] = [listing === pageIsOf ? Math.min(page, pages - 1) : 0, listing];
    // The rows just before and after the page count too, so that no false tie spans two pages.
    const writers = shown.map(({ writer }) => writer(trials.slice(Math.max(0, page * ROWS - 1), (page + 1) * ROWS + 1)));
    const cells = (trial) => shown.map(({ className = '', full }, index) => element('td', { className, title: full?.(trial) ?? '' }, writers[index](trial)));
    const labels = shortLabels(shown.map(({ title }) => title), 20);
    showControls(trials.length, pages);
    fill(find('#leaderboard thead'), element('tr', {}, element('th', { ariaLabel: 'Compare' }), shown.map((column, index) => heading(column, labels[index], sort))));
    fill(find('#leaderboard tbody'), trials.slice(page * ROWS, (page + 1) * ROWS).map((trial) => trialRow(trial, [selector(trial), cells(trial)])));
    fill(find('#leaderboard .caption'), caption());
  }

  return show;
})();
