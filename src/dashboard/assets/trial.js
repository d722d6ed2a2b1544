// The panel of the trial that the address names: its parameters, and for one run its verdicts, command and log.

const showTrial = (() => {
  const panel = find('#trial');
  const plot = new Plot(find('#trial .plot'));
  const [command, log] = [find('#trial .command'), find('#trial .log')];
  /** The trial on show, the place of the run that the reader chose, and what the log was last scrolled for. */
  let [shownId, chosen, scrolledFor] = [null, null, null];

  addEventListener('keydown', ({ key }) => key === 'Escape' && !panel.hidden && openTrial(null));

  // Where the browser has no clipboard to offer, the command is left selected.
  find('#trial .copy').onclick = () => {
    getSelection().selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent).catch(() => {});
  };

  function showFacts(trial, detail) {
    const row = ([name, value]) => element('tr', {}, element('td', {}, name), element('td', {}, element('code', {}, value)));
    const result = (title, figure, remark) => element('p', {}, `${title} `, element('strong', {}, figure), faint(` ${remark}`));
    const metrics = dimensions().metrics.filter(({ value }) => value(trial) !== null).map(({ name, value }) => [name, number(value(trial), 6)]);
    const controls = [toggle('Compare', selection().has(trial), () => toggleSelected(trial)), button('Close', () => openTrial(null), { className: 'close' })];
    fill(find('#trial > header'), element('h2', {}, `Trial ${trial.id}`), statePills(trial), element('span', { className: 'controls' }, controls));
    fill(
      find('#trial .facts'),
      trial.confirmed && result('Confirmed', sampleOf(trial, 'confirmed'), `on ${counted(trial.confirmed.n, 'unseen seed')}`),
      trial.estimate && result('Estimate', sampleOf(trial, 'estimate'), 'for a fresh seed'),
      trial.score && result('Score', sampleOf(trial, 'score'), `on ${counted(trial.score.n, 'seed')}${trial.state === 'pruned' ? ', when it was stopped' : ''}`),
      trial.tasks.map((found, place) => found && result(study.tasks[place].name, number(found.mean, 6), `on ${counted(found.n, 'seed')}`)),
      trial.breach && note('failed', prose(`It cannot be the best: it ${trial.breach}.`)),
      trial.added && note('', prose('It was queued with `tune add`.')),
      trial.killed && note('warning', prose('It was ended with `tune kill`.')),
      detail?.dropped && note('', `Its other tasks were not started: ${detail.dropped}`),
      detail ? element('table', {}, detail.params.map(row)) : note('faint', 'Reading the trial…'),
      metrics.length > 0 && [element('h3', {}, 'Last metrics'), element('table', {}, metrics.map(row))],
    );
  }

  function showCurve(trial, detail, run) {
    const curveOf = (one) => (chosenMetric() ? one.metrics[chosenMetric().name] : one.curve) ?? {};
    const { raw, smooth } = curveOf(run);
    const paint = seriesColouring().of(trial);
    const others = detail.runs.filter((other) => other !== run && other.task === run.task).map(curveOf);
    const lines = [
      ...others.map((curve) => ({ ...(curve.smooth ?? curve.raw), colour: colour('pruned'), alpha: 0.6 })),
      smooth && { ...raw, colour: paint, alpha: 0.3 },
      { ...(smooth ?? raw), colour: paint, width: 2 },
    ].filter((line) => line?.x?.length);
    const judged = chosenMetric() ? [] : run.verdicts.filter(({ value }) => value !== null);
    const dot = (y, x, look) => y !== null && { kind: 'dot', x, y, radius: 4, ...look };
    const dots = present(judged.map(({ step, value, cutoff }) => [dot(cutoff, step, { colour: colour('failed'), isHollow: true }), dot(value, step, { colour: colour('text') })]));
    plot.holder.hidden = !lines.length;
    plot.show({
      title: `Curves of trial ${trial.id}`,
      x: stepScale(lines, 0.03),
      y: curveScale([...lines.map(({ y }) => y), dots.map(({ y }) => y)]),
      marks: [...lines.map((line) => ({ kind: 'line', ...line })), ...rungMarks(run.verdicts.map(({ rung }) => rung)), ...dots],
    });
    fill(find('#trial .chart-controls'), run.curve.reports > 0 && measureControls());
    fill(find('#trial .legend'), dots.length > 0 && words('● its value at a rung'), judged.some(({ cutoff }) => cutoff !== null) && words('○ the cutoff'), words(others.length > 0 && 'grey: its other seeds'));
  }

  /** Says where the last verdict's value comes from, since it is seldom the number that the log ends with. */
  function explainValue({ verdicts, rung_rule: rule, curve: { raw } }) {
    const { value = null, rung, step, prunes } = verdicts.at(-1) ?? {};
    if (value === null || !rule) return null;
    const [lastStep, last] = [raw.x.at(-1), raw.y.at(-1)];
    const digits = tellingDigits(present([value, last]));
    const [judged, final] = [value, last ?? value].map((one) => number(one, digits));
    const contrast =
      lastStep > step
        ? ` Its last ${study.metric}, ${final}, came at step ${short(lastStep, 7)}, after the verdict and before the run had stopped.`
        : ` That is why it differs from its last ${study.metric}, ${final}.`;
    return note('', prose(`Its value at rung ${short(rung, 7)} was ${judged}: ${rule}.`), prunes && final !== judged && contrast);
  }

  const verdictLine = ({ text, rung, value, cutoff }) => {
    const written = value !== null && `value ${number(value, tellingDigits(present([value, cutoff])))}, `;
    return [text, faint(' · ', written, `rung ${rung}`)];
  };

  const attemptLine = ({ host, gpus, outcome, cause, seconds }) => [
    cause ? `${outcome}: ${cause}` : outcome,
    faint(` · ${duration(seconds)} on ${host}${gpus.length ? `, GPU ${gpus}` : ''}`),
  ];

  const runName = ({ task, seed }) => (task === null ? `seed ${seed}` : `${task}, seed ${seed}`);

  function showEvents(detail, run) {
    const tab = (other, index) => {
      const remark = other.state === 'failed' ? ' (failed)' : other.purpose === 'confirm' ? ' (unseen)' : '';
      return toggle(`${runName(other)}${remark}`, other === run, () => {
        chosen = index;
        show();
      });
    };
    const list = (title, items) => items.length > 0 && [element('h3', {}, title), element('ol', {}, items.map((item) => element('li', {}, item)))];
    const { reports, not_finite: notFinite } = run.curve;
    const digits = tellingDigits(present(detail.runs.map(({ score }) => score)), number, 6);
    const facts = [runName(run), run.score !== null && `score ${number(run.score, digits)}`, counted(reports, 'report'), notFinite > 0 && `${whole(notFinite)} not finite`];
    fill(find('#trial .seeds'), detail.runs.length > 1 && detail.runs.map(tab));
    fill(
      find('#trial .events'),
      element('p', {}, pill(run.state), ' ', present(facts).join(', ')),
      run.edits.length > 0 && note('warning', prose(`It ran before an edit of ${run.edits.join(', ')}.`)),
      list('Verdicts', run.verdicts.map(verdictLine)),
      explainValue(run),
      list('Attempts', run.attempts.map(attemptLine)),
    );
  }

  /** A log opens at the start of its error. Without one it opens at its end, and follows that. */
  function showLog({ log: lines, error_at: errorAt, log_path: path }) {
    const followsEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    const [before, error] = [lines.slice(0, errorAt ?? Infinity), lines.slice(errorAt ?? Infinity)].map((part) => part.map((line) => `${line}\n`).join(''));
    fill(log, lines.length ? [before, error && element('span', { className: 'error' }, error)] : faint('Nothing was printed.'));
    fill(find('#trial .log-path'), `The whole log is ${path} in the study directory.`);
    const isAnother = scrolledFor !== `${path} ${errorAt === null}`;
    scrolledFor = `${path} ${errorAt === null}`;
    if (isAnother && error) log.scrollTop = log.lastChild.offsetTop - 8;
    else if (!error && (isAnother || followsEnd)) log.scrollTop = log.scrollHeight;
  }

  function show() {
    const trial = study.byId[openId()];
    panel.hidden = !trial;
    if (trial?.id !== shownId) {
      [shownId, chosen, scrolledFor] = [trial?.id, null, null];
      panel.scrollTop = 0;
      panel.focus({ preventScroll: true });
    }
    if (!trial) return;
    const detail = source.trial(trial.id);
    showFacts(trial, detail);
    find('#trial .runs').hidden = !detail?.runs.length;
    if (!detail?.runs.length) return;
    chosen ??= Math.max(0, ...['pruned', 'failed'].map((wanted) => detail.runs.findIndex(({ state }) => state === wanted)));
    const run = detail.runs[chosen] ?? detail.runs[0];
    showCurve(trial, detail, run);
    showEvents(detail, run);
    fill(command, run.command);
    showLog(run);
  }

  return show;
})();
