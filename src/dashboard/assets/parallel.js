// Parallel coordinates: a line per trial, through its parameters to its score. Dragging along an axis filters them.

const showParallel = (() => {
  const MOST_LINES = 600;
  const ABSENT = -0.09;
  const holder = find('#parallel .plot');
  const plot = new Plot(holder);
  /** By column, the two heights between which a line must pass. */
  const filters = new Map();

  function columns() {
    const column = (key, name, scale, value) => {
      const place = placing(scale, scale.range);
      return { key, name, scale, place, height: (trial) => (value(trial) === null ? ABSENT : place(value(trial))) };
    };
    const parameter = (axis) => column(`parameter ${axis.name}`, axis.name, parameterScale(axis, { room: 0 }), ({ id }) => axis.values[id]);
    const scores = rewardScale([study.scored.map(({ score }) => score.mean)], { room: 0 });
    return [...study.axes.map(parameter), column('score', 'score', scores, ({ score }) => score.mean)];
  }

  function axisMarks({ key, scale, place, height }, x) {
    const text = (y, text) => ({ kind: 'text', x, y, text, colour: colour('text') });
    return [
      { kind: 'rule', x, colour: colour('faint') },
      filters.has(key) && { kind: 'box', x: [x - 0.02, x + 0.02], y: filters.get(key), colour: colour('best'), alpha: 0.5 },
      ticksOf(scale, scale.range, 8).map((tick) => text(place(tick), tickLabel(scale, tick))),
      study.scored.some((trial) => height(trial) === ABSENT) && text(ABSENT, 'absent'),
    ];
  }

  function show() {
    find('#parallel').hidden = !study.scored.length || !study.axes.length;
    const shown = columns();
    const passes = (trial) =>
      shown.every(({ key, height }) => !filters.has(key) || (height(trial) >= filters.get(key)[0] && height(trial) <= filters.get(key)[1]));
    const passing = study.scored.filter(passes);
    const stride = Math.ceil(passing.length / MOST_LINES);
    const trials = passing.filter((_, index) => index < 100 || index % stride === 0);
    const leaders = Math.max(3, Math.ceil(study.scored.filter(({ rank }) => rank).length / 5));
    const x = [...shown.keys()];
    const alpha = alphaFor(trials.length);
    const line = (trial) => {
      const isLeader = trial.rank !== null && trial.rank <= leaders;
      const look = isLeader ? { colour: colour('completed'), alpha: Math.min(1, 2.2 * alpha), width: 1.25 } : { colour: colour('pruned'), alpha };
      const y = shown.map(({ height }) => height(trial));
      return { kind: 'line', x, y, trial: trial.id, ...(trial.id === study.best ? { colour: colour('best'), width: 2.5 } : look) };
    };
    holder.style.minWidth = `${100 * shown.length}px`;
    plot.show({
      title: 'Parallel coordinates',
      x: { ...choiceScale(shown.map(({ name }) => name), 18), range: [-0.06 * shown.length, 1.06 * shown.length - 1], spacing: 1 },
      y: { range: [-0.13, 1.04], isHidden: true },
      marks: [...[...trials].reverse().map(line), ...present(shown.map(axisMarks))],
      isSelecting: filters.size > 0,
      select(area) {
        const nearest = area && shown[Math.round((area.x[0] + area.x[1]) / 2)];
        if (nearest) filters.set(nearest.key, area.y);
        if (!area) filters.clear();
        show();
      },
    });
    fill(
      find('#parallel .legend'),
      study.best !== null && [swatch(colour('best'), 'best'), swatch(colour('completed'), `the best ${whole(leaders)}`)],
      swatch(colour('pruned'), 'others'),
      element('span', {}, `${whole(trials.length)} of ${counted(study.scored.length, study.unit)} drawn; drag a box over an axis to filter`),
    );
  }

  return show;
})();
