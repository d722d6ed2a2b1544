// What the study has shown: its warnings, how sure the winner is, which parameters matter, what to change, and what crashed.

function showFindings() {
  const note = (tone, ...content) => element('p', { className: `note ${tone}` }, content);
  const part = (title, content) => present(content).length > 0 && [element('h2', {}, title), content];
  const confidence = study.confidence.map(({ text, good, warning }) => note(good ? 'good' : warning ? 'warning' : '', prose(text)));
  const failure = ({ cause, runs, trials }) =>
    note('failed', `${counted(runs, 'run')}: ${cause}`, trials.slice(0, 5).map((id) => [' ', trialLink(id)]), trials.length > 5 && ' …');
  find('#warnings').hidden = !study.warnings.length;
  fill(find('#warnings'), part('Warnings', study.warnings.map((text) => note('warning', prose(text)))));
  fill(
    find('#findings'),
    part('How sure is the winner?', [study.why_no_best && note('', study.why_no_best), confidence]),
    part('Parameter importance', [study.axes.length > 1 && importanceBars()]),
    part('Advice', study.advice.notes.map(({ text }) => note('warning', prose(text)))),
    part('Failures', study.failures.slice(0, 6).map(failure)),
  );
}

function importanceBars() {
  const MOST = 10;
  const { importance } = study.advice;
  if (!importance.length) return element('p', { className: 'note faint' }, 'The results so far single out no parameter.');
  const row = ({ name, share }) => {
    const bar = element('div', { className: 'bar' });
    bar.style.width = `${(100 * share) / importance[0].share}%`;
    return [element('span', {}, name), bar, element('span', {}, percent(share))];
  };
  const rest = importance.slice(MOST);
  const others = rest.length > 0 && row({ name: `${rest.length} others`, share: rest.reduce((sum, { share }) => sum + share, 0) });
  return element('div', { className: 'shares' }, importance.slice(0, MOST).map(row), others);
}
