// What the study has shown: its warnings, how sure the winner is, which parameters matter, what to change, and what crashed.

function showFindings() {
  const part = (title, content) => present(content).length > 0 && [element('h2', {}, title), content];
  const confidence = study.confidence.map(({ text, good, warning }) => note(good ? 'good' : warning ? 'warning' : '', prose(text)));
  const winner = ({ heading, best, tied }) => note(tied ? 'warning' : 'good', `${heading}: `, element('strong', {}, best), tied && `, but the seeds cannot tell it from ${tied}`);
  const problem = problemParameter();
  find('#warnings').hidden = !study.warnings.length;
  fill(find('#warnings'), part('Warnings', study.warnings.map((text) => note('warning', prose(text)))));
  fill(
    find('#findings'),
    problem
      ? part(`The best on each ${problem.name}`, [study.why_no_best && note('', study.why_no_best), columnWinners(problem.name).map(winner)])
      : part('How sure is the winner?', [study.why_no_best && note('', study.why_no_best), study.best_series ? leadNote(study.best_series) : confidence]),
    part('Parameter importance', [study.axes.length > 1 && !problem && importanceBars()]),
    part('Advice', study.advice.notes.map(({ text }) => note('warning', prose(text)))),
  );
  find('#findings').hidden = !find('#findings').firstChild;
}

function leadNote({ trials, next }) {
  if (!next) return null;
  const lead = next.is_tied ? ', but the seeds cannot tell it from ' : ', and is clearly better than the next, ';
  return note(next.is_tied ? 'warning' : 'good', element('strong', {}, settingsOverSeeds(trials[0])), ' has the best mean', lead, settingsOverSeeds(next.trial));
}

function importanceBars() {
  const MOST = 10;
  const { importance } = study.advice;
  if (!importance.length) return note('faint', 'The results so far single out no parameter.');
  const names = namesOf(importance, 24);
  const row = (name, share, title = name) => {
    const bar = element('div', { className: 'bar', style: { width: `${Math.min(100, (100 * share) / importance[0].share)}%` } });
    return [element('span', { title }, name), bar, element('span', {}, percent(share))];
  };
  const rest = importance.slice(MOST);
  const others = rest.length > 0 && row(`${rest.length} others`, rest.reduce((sum, { share }) => sum + share, 0));
  return element('div', { className: 'shares' }, importance.slice(0, MOST).map(({ name, share }, index) => row(names[index], share, name)), others);
}

function showFailures() {
  const MOST_LINKS = 5;
  const failure = ({ cause, example, runs, trials }) => {
    const isOn = address.all('failure').includes(cause);
    return element(
      'div',
      { className: 'note failed' },
      toggle(`Show ${counted(trials.length, study.unit)}`, isOn, () => toggleTerm('failure', cause)),
      `${counted(runs, 'run')}: `,
      element('strong', {}, cause),
      trials.slice(0, MOST_LINKS).map((id) => [' ', trialLink(id)]),
      trials.length > MOST_LINKS && ' …',
      example && element('code', {}, example),
    );
  };
  find('#failures').hidden = !study.failures.length;
  fill(find('#failures .controls'), faint(counted(study.failures.length, 'kind')));
  fill(find('#failures .kinds'), study.failures.map(failure));
}
