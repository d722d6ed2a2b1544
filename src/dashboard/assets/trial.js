// The panel of the trial that the address names: its parameters, and for one run its verdicts, command and log.

const showTrial = (() => {
  const panel = find('#trial');
  const plot = new Plot(find('#trial .plot'));
  const [seeds, events, command, log] = ['div', 'div', 'pre', 'pre'].map((tag) => element(tag, {}));
  const copy = element('button', { onclick: copyCommand }, 'Copy');
  let [detail, chosen] = [null, 0];

  seeds.className = 'seeds';
  command.className = 'command';
  log.className = 'log';
  fill(find('#trial .runs'), seeds, events, element('h3', {}, 'Command ', faint('without [env]'), copy), command, element('h3', {}, 'End of the log'), log);

  function close() {
    history.pushState(null, '', location.pathname + location.search);
    dispatchEvent(new HashChangeEvent('hashchange'));
  }
  find('#trial .close').onclick = close;
  addEventListener('keydown', ({ key }) => key === 'Escape' && !panel.hidden && close());

  /** Where the browser has no clipboard to offer, the command is left selected. */
  function copyCommand() {
    getSelection().selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent).catch(() => {});
  }

  function showFacts() {
    const row = ([name, value]) => element('tr', {}, element('td', {}, name), element('td', {}, element('code', {}, value)));
    const sample = (title, found, seed) => found && element('p', {}, `${title} `, element('strong', {}, withInterval(found)), faint(` on ${counted(found.n, seed)}`));
    const trial = study.byId[detail.id];
    fill(find('#trial h2'), `Trial ${detail.id}`);
    Object.assign(find('#trial .pill'), { textContent: detail.state, className: `pill ${detail.state}` });
    fill(
      find('#trial .facts'),
      sample('Confirmed', trial?.confirmed, 'unseen seed'),
      trial?.estimate && element('p', {}, 'Estimate ', element('strong', {}, withInterval(trial.estimate)), faint(' for a fresh seed')),
      sample('Score', trial?.score, 'seed'),
      trial?.tasks.map((found, place) => found && element('p', {}, `${study.tasks[place].name} ${number(found.mean, 6)}`, faint(` on ${counted(found.n, 'seed')}`))),
      detail.dropped && element('p', { className: 'note' }, `Its other tasks were not started: ${detail.dropped}`),
      element('table', {}, detail.params.map(row)),
    );
  }

  function showCurve(run) {
    const { raw, smooth } = run.curve;
    const paint = colour(run.state === 'failed' ? 'failed' : 'completed');
    const lines = [
      ...detail.runs.filter((other) => other !== run && other.task === run.task).map(({ curve }) => ({ ...(curve.smooth ?? curve.raw), colour: colour('pruned'), alpha: 0.6 })),
      smooth && { ...raw, colour: paint, alpha: 0.3 },
      { ...(smooth ?? raw), colour: paint, width: 2 },
    ].filter((line) => line?.x.length);
    plot.show({
      title: `Curves of trial ${detail.id}`,
      x: stepScale(lines, false),
      y: scaleOver(lines.map(({ y }) => y), { title: 'reward' }),
      marks: [...lines.map((line) => ({ kind: 'line', ...line })), ...rungMarks(run.verdicts.map(({ rung }) => rung))],
    });
    plot.holder.hidden = !lines.length;
  }

  const verdictLine = ({ text, rung, value }) => [text, faint(` · ${value === null ? '' : `value ${number(value)}, `}rung ${rung}`)];

  const attemptLine = ({ host, gpus, outcome, cause, seconds }) => [
    cause ? `${outcome}: ${cause}` : outcome,
    faint(` · ${duration(seconds)} on ${host}${gpus.length ? `, GPU ${gpus}` : ''}`),
  ];

  const runName = ({ task, seed }) => (task === null ? `seed ${seed}` : `${task}, seed ${seed}`);

  function showRun() {
    const run = detail.runs[chosen] ?? detail.runs[0];
    find('#trial .runs').hidden = plot.holder.hidden = !run;
    if (!run) return;
    const tab = (other, index) => {
      const onclick = () => {
        chosen = index;
        showRun();
      };
      const remark = other.state === 'failed' ? ' (failed)' : other.purpose === 'confirm' ? ' (unseen)' : '';
      return element('button', { ariaPressed: String(other === run), onclick }, `${runName(other)}${remark}`);
    };
    const list = (title, items) => items.length > 0 && [element('h3', {}, title), element('ol', {}, items.map((item) => element('li', {}, item)))];
    const { reports, not_finite: notFinite } = run.curve;
    const facts = [runName(run), run.score !== null && `score ${number(run.score, 6)}`, counted(reports, 'report'), notFinite > 0 && `${whole(notFinite)} not finite`];
    fill(seeds, detail.runs.length > 1 && detail.runs.map(tab));
    const edits = run.edits.length > 0 && element('p', { className: 'note warning' }, prose(`It ran before an edit of ${run.edits.join(', ')}.`));
    fill(events, element('p', {}, pill(run.state), ' ', present(facts).join(', ')), edits, list('Verdicts', run.verdicts.map(verdictLine)), list('Attempts', run.attempts.map(attemptLine)));
    fill(command, run.command);
    const followsEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    fill(log, run.log.join('\n') || faint('Nothing was printed.'));
    if (followsEnd) log.scrollTop = log.scrollHeight;
    showCurve(run);
  }

  return async () => {
    const id = openId();
    // When the server is gone the page says so elsewhere, and what is open stays.
    const found = id === null ? null : await source.trial(id).catch(() => (detail?.id === id ? detail : null));
    if (id !== openId()) return;
    const isAnother = found?.id !== detail?.id;
    detail = found;
    panel.hidden = !detail;
    if (!detail) return;
    if (isAnother) {
      chosen = Math.max(0, detail.runs.findIndex(({ state }) => state === 'failed'));
      plot.zoom = null;
      fill(log);
      panel.scrollTop = 0;
      panel.focus({ preventScroll: true });
    }
    showFacts();
    showRun();
  };
})();
