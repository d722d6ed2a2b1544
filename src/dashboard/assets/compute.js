// Where the compute went: the best score that it had bought so far, and what each slot was doing.

const showProgress = (() => {
  const plot = new Plot(find('#progress .plot'));

  /** Steps up at each new record, and runs on to the present. */
  function recordLine(completions) {
    const [x, y] = [[], []];
    for (const [spent, { score }] of completions) {
      if (y.length && study.sign * score.mean <= study.sign * y.at(-1)) continue;
      x.push(spent, spent);
      y.push(y.at(-1) ?? score.mean, score.mean);
    }
    return { kind: 'line', x: [...x, study.spent], y: [...y, y.at(-1)], colour: colour('best'), width: 2 };
  }

  return () => {
    const completions = study.completions.map(([spent, id]) => [spent, study.byId[id]]);
    const dots = completions.map(([spent, trial]) => scoreDot(trial, spent, completions.length));
    const confirmations = completions.filter(([, trial]) => trial.confirmed).map(([x, { id, confirmed }]) => (
      { kind: 'dot', x, y: confirmed.mean, trial: id, colour: colour('confirmation'), radius: 4, isHollow: true }
    ));
    const points = [...dots, ...confirmations];
    plot.show({
      title: 'Best score against compute',
      x: { ...timeScale(study.spent, 'compute, summed over slots'), spacing: 70 },
      y: rewardScale([points.map(({ y }) => y)], { room: 0.06, title: 'score' }),
      marks: dots.length ? [recordLine(completions), ...points] : [],
      empty: 'No trial has completed with a score.',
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
    const { lanes, bars } = study.timeline;
    const box = ([lane, start, end, trial, outcome]) => {
      const [row, note] = [lanes.length - 1 - lane, `${lanes[lane]}: ${outcome}, ${duration(end - start)}`];
      return { kind: 'box', x: [start, end], y: [row - 0.36, row + 0.36], trial, note, colour: colour(outcome), alpha: 0.9 };
    };
    holder.style.minHeight = `${Math.max(240, Math.min(560, 50 + 14 * lanes.length))}px`;
    plot.show({
      title: 'Slots over time',
      x: { ...timeScale(study.seconds, 'running time'), spacing: 70 },
      y: { ...choiceScale([...lanes].reverse(), 18), spacing: 16 },
      marks: bars.map(box),
      empty: 'No run has started.',
    });
    fill(find('#timeline .legend'), stateLegend(bars.map((bar) => bar[4])));
  };
})();
