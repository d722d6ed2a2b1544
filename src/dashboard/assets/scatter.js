// Score against each parameter, on that parameter's own scale.

const showScatter = (() => {
  const grid = new PlotGrid(find('#scatter .multiples'));

  /** Spreads out the trials of one choice, always in the same way. */
  const nudge = (id) => (((id * 0.618034) % 1) - 0.5) * Math.min(0.5, study.scored.length / 100);

  return () => {
    find('#scatter').hidden = !study.scored.length || !study.axes.length;
    const trials = [...study.scored].reverse();
    const y = rewardScale([trials.map(({ score }) => score.mean)], { room: 0.06, title: 'score' });
    const picture = (axis) => {
      const dot = (trial) => scoreDot(trial, axis.values[trial.id] + (axis.labels ? nudge(trial.id) : 0), trials.length);
      const widest = Math.min(16, Math.max(1, ...(axis.labels ?? []).slice(0, 100).map((label) => label.length)));
      const spacing = axis.labels ? 7 * widest + 8 : undefined;
      return {
        title: `Score by ${axis.name}`,
        x: { ...parameterScale(axis, { widest }), spacing },
        y,
        marks: trials.filter(({ id }) => axis.values[id] !== null).map(dot),
        empty: 'No trial with this parameter has a score.',
      };
    };
    grid.show(study.axes.map((axis) => [axis.name, picture(axis)]));
    const hasPruned = trials.some(({ state }) => state === 'pruned');
    fill(
      find('#scatter .legend'),
      study.best !== null && swatch(colour('best'), 'best'),
      stateLegend(trials.map(({ state }) => state)),
      hasPruned && element('span', {}, 'a pruned trial has its score from when it was stopped'),
    );
  };
})();
