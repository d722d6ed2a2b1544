// The runs that are going on now, which the leaderboard has only at its end.

function showRunning() {
  const trials = shownTrials().filter(({ live }) => live.length).sort((a, b) => a.id - b.id);
  const runs = trials.flatMap((trial) => trial.live.map((run) => ({ ...run, trial })));
  const [write, paint] = [columnWriter(runs.map(({ reward }) => reward)), colouring().of];
  const progress = ({ step }) => {
    const bar = element('span', { className: 'bar', style: { width: percent(Math.min(1, step / study.max_step)) } });
    return [step === null ? faint('no report yet') : short(step, 6), study.max_step && !study.tasks.length ? element('span', { className: 'track' }, bar) : null];
  };
  const columns = [
    ['trial', 'words', ({ trial }) => [square(paint(trial)), trialLink(trial.id)]],
    ['step', '', progress],
    // A reward that is not finite comes as a word.
    [`latest ${study.metric}`, '', ({ reward }) => (typeof reward === 'number' ? write(reward) : reward)],
    ['time', '', ({ seconds }) => duration(seconds)],
    ['run', 'words', ({ name, purpose }) => `${name}${purpose === 'confirm' ? ' (unseen)' : ''}`],
    ['parameters', 'words wide', ({ trial }) => faint(settings(trial).join('  '))],
  ];
  // It stays for as long as the study runs, so that the page does not jump between one run and the next.
  find('#running').hidden = study.state !== 'running';
  fill(find('#running thead'), element('tr', {}, columns.map(([title, className]) => element('th', { className }, title))));
  fill(find('#running tbody'), runs.map((run) => trialRow(run.trial, columns.map(([, className, cell]) => element('td', { className }, cell(run))))));
  find('#running .scroller').style.height = `${34 + 31 * clamped(study.timeline.lanes.length, 1, 6)}px`;
}
