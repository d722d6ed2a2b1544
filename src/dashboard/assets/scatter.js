// Score against each parameter, on that parameter's own scale.

const showScatter = (() => {
  const byName = new Map();

  function panel(name) {
    if (!byName.has(name)) {
      const holder = element('div', { className: 'plot' });
      const node = element('div', {}, element('h3', {}, name), holder);
      find('#scatter .multiples').append(node);
      byName.set(name, { node, plot: new Plot(holder) });
    }
    return byName.get(name);
  }

  /** Spreads out the trials of one choice, always in the same way. */
  const nudge = (id) => (((id * 0.618034) % 1) - 0.5) * Math.min(0.5, study.scored.length / 100);

  return () => {
    find('#scatter').hidden = !study.scored.length || !study.axes.length;
    for (const [name, { node, plot }] of byName) {
      if (study.axes.some((axis) => axis.name === name)) continue;
      node.remove();
      plot.remove();
      byName.delete(name);
    }
    const trials = [...study.scored].reverse();
    const y = rewardScale([trials.map(({ score }) => score.mean)], { room: 0.06, title: 'score' });
    for (const axis of study.axes) {
      const dot = (trial) => scoreDot(trial, axis.values[trial.id] + (axis.labels ? nudge(trial.id) : 0), trials.length);
      const widest = Math.min(16, Math.max(1, ...(axis.labels ?? []).slice(0, 100).map((label) => label.length)));
      const spacing = axis.labels ? 7 * widest + 8 : undefined;
      panel(axis.name).plot.show({
        title: `Score by ${axis.name}`,
        x: { ...parameterScale(axis, { widest }), spacing },
        y,
        marks: trials.filter(({ id }) => axis.values[id] !== null).map(dot),
        empty: 'No trial with this parameter has a score.',
      });
    }
    const hasPruned = trials.some(({ state }) => state === 'pruned');
    fill(
      find('#scatter .legend'),
      study.best !== null && swatch(colour('best'), 'best'),
      stateLegend(trials.map(({ state }) => state)),
      hasPruned && element('span', {}, 'a pruned trial has its score from when it was stopped'),
    );
  };
})();
