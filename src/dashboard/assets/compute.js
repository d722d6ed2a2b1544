// Where the compute went: the best score that it had bought so far, and what each slot was doing.

const showProgress = (() => {
  const plot = new Plot(find('#progress .plot'));

  /** Steps up at each new record, and runs on to the present. */
  function recordLine(completions) {
    const [x, y] = [[], []];
    for (const [{ score }, spent] of completions) {
      if (y.length && study.sign * score.mean <= study.sign * y.at(-1)) continue;
      x.push(spent, spent);
      y.push(y.at(-1) ?? score.mean, score.mean);
    }
    return { kind: 'line', x: [...x, study.spent], y: [...y, y.at(-1)], colour: colour('best'), width: 2 };
  }

  return () => {
    find('#progress').hidden = Boolean(problemParameter());
    const [{ score }, shown] = [dimensions(), new Set(shownTrials())];
    const completions = new Map(study.completions.map(([spent, id]) => [study.byId[id], spent]).filter(([trial]) => shown.has(trial)));
    const trials = shownTrials().filter((trial) => completions.has(trial));
    const dots = trialDots(trials, (trial) => completions.get(trial), score.value, () => colour('completed'));
    const confirmations = trials.filter(({ confirmed }) => confirmed).map((trial) => (
      { kind: 'dot', x: completions.get(trial), y: trial.confirmed.mean, trial: trial.id, colour: colour('confirmation'), radius: 4, isHollow: true }
    ));
    const points = [...dots, ...confirmations];
    plot.show({
      title: 'Best score against compute',
      x: { ...timeScale(study.spent, 'compute, summed over slots'), spacing: 70 },
      y: resultScale([points.map(({ y }) => y)], { sign: study.sign, log: isLog(score) && !study.tasks.length, room: 0.06, title: score.name }),
      marks: dots.length ? [recordLine(completions), ...points] : [],
      empty: whyEmpty('No trial has completed with a score.'),
    });
    fill(
      find('#progress .legend'),
      dots.length > 0 && [swatch(colour('best'), 'best so far'), swatch(colour('completed'), `completed ${study.unit}`)],
      confirmations.length > 0 && swatch(colour('confirmation'), 'its confirmed score'),
    );
  };
})();

const showTimeline = (() => {
  const holder = find('#timeline .plot');
  const plot = new Plot(holder);

  return () => {
    const shown = new Set(shownTrials().map(({ id }) => id));
    const { lanes } = study.timeline;
    const bars = study.timeline.bars.filter((bar) => shown.has(bar[3]));
    const box = ([lane, start, end, trial, outcome]) => {
      const [row, note] = [lanes.length - 1 - lane, () => `${lanes[lane]}: ${outcome}, ${duration(end - start)}`];
      return { kind: 'box', x: [start, end], y: [row - 0.36, row + 0.36], trial, note, colour: colour(outcome), alpha: 0.9 };
    };
    holder.style.minHeight = `${clamped(50 + 14 * lanes.length, 240, 560)}px`;
    plot.show({
      title: 'Slots over time',
      x: { ...timeScale(study.seconds, 'running time'), spacing: 70 },
      y: { ...choiceScale(shortLabels(lanes, 18).toReversed()), spacing: 16 },
      marks: bars.map(box),
      empty: whyEmpty('No run has started.'),
    });
    fill(find('#timeline .legend'), stateLegend(bars.map((bar) => bar[4])));
  };
})();
