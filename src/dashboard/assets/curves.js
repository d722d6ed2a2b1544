// Learning curves: each run of a search, or each cell of a grid as a mean and a band. Each task has its own chart.

const showCurves = (() => {
  const grid = new PlotGrid(find('#curves .multiples'));
  const eachRun = toggle('Each run', show);
  const smooth = toggle('Smooth', show, true);
  const [logStep, logReward] = [toggle('Log step', show), toggle('Log reward', show)];
  fill(find('#curves .controls'), eachRun, smooth, logStep, logReward);

  /** The best cells have a colour of their own; `undefined` for the rest. */
  function cellColour(id) {
    const palette = colour('cells').split(' ');
    if (study.best === null) return palette[study.byId[id].order];
    return [colour('best'), ...palette][study.byId[id].order];
  }

  /** Better ones last, so that they are on top. */
  const worstFirst = (items) => [...items].sort((a, b) => study.byId[b.trial].order - study.byId[a.trial].order);

  const isStopped = ({ kind }) => kind === 'pruned' || kind === 'failed';

  function runMarks(curves) {
    const alpha = alphaFor(curves.length);
    const mark = (curve) => {
      const { trial, seed, kind } = curve;
      const line = (isOn(smooth) && curve.smooth) || curve.raw;
      const base = { kind: 'line', ...line, trial, note: `seed ${seed}`, end: isStopped(curve) };
      if (study.isGrid) return { ...base, alpha, colour: (kind === 'failed' ? colour(kind) : cellColour(trial)) ?? colour('pruned') };
      if (trial === study.best && kind === 'completed') return { ...base, colour: colour('best'), width: 2.25 };
      return { ...base, colour: colour(kind), alpha: kind === 'running' ? 0.9 : alpha };
    };
    const marks = worstFirst(curves).map(mark);
    // Stopped runs are short, and would be lost under the others.
    const layer = ({ width, end }) => (width ? 2 : end ? 1 : 0);
    return marks.sort((a, b) => layer(a) - layer(b));
  }

  function cellMarks(bands) {
    const alpha = alphaFor(bands.length);
    const cells = worstFirst(bands).map(({ trial, band }) => ({ trial, band, own: cellColour(trial) }));
    // Overlapping bands add up, and would hide the lines in grey.
    const tint = Math.min(0.15, 0.4 / cells.filter(({ own }) => own).length);
    const area = ({ band, own }) => ({ kind: 'band', ...band, colour: own ?? colour('pruned'), alpha: own ? tint : tint * alpha });
    const line = ({ trial, band, own }) => ({ kind: 'line', ...band, trial, colour: own ?? colour('pruned'), ...(own ? { width: 2 } : { alpha }) });
    return [...cells.map(area), ...cells.map(line)];
  }

  function legend(hasBands) {
    const sample = study.curves.length < study.reported && `${whole(study.curves.length)} of ${counted(study.reported, 'run')} drawn`;
    const words = (text) => text && element('span', {}, text);
    if (study.isGrid) {
      const ids = [...new Set(worstFirst(study.curves).reverse().map(({ trial }) => trial))];
      const named = ids.filter(cellColour).map((id) => swatch(cellColour(id), clipped(settings(id).join(' '), 60) || `trial ${id}`));
      const others = ids.length > named.length && swatch(colour('pruned'), counted(ids.length - named.length, 'other cell'));
      return [named, others, words(hasBands && 'mean ± one standard deviation over seeds'), words(sample)];
    }
    const best = study.best !== null && swatch(colour('best'), 'best');
    return [best, stateLegend(study.curves.map(({ kind }) => kind)), words(study.rungs.length > 0 && '┆ rung'), words(study.curves.some(isStopped) && '× stopped'), words(sample)];
  }

  function show() {
    eachRun.hidden = !study.bands.length;
    const hasBands = study.bands.length > 0 && !isOn(eachRun);
    smooth.hidden = hasBands || !study.curves.some((curve) => curve.smooth);
    logStep.hidden = !study.curves.length;
    logReward.hidden = logStep.hidden || study.curves.some(({ raw }) => raw.y.some((reward) => reward <= 0));
    const reach = ({ y, spread }) => (spread ? y.flatMap((mean, index) => [mean - spread[index], mean + spread[index]]) : y);
    const picture = ({ name, rungs }) => {
      const isHere = ({ task }) => task === name;
      const marks = hasBands ? cellMarks(study.bands.filter(isHere)) : runMarks(study.curves.filter(isHere));
      return {
        title: name ? `Learning curves on ${name}` : 'Learning curves',
        x: stepScale(marks, isOn(logStep)),
        y: rewardScale(marks.map(reach), { log: isOn(logReward), title: 'reward' }),
        marks: marks.length ? [...marks, ...rungMarks(rungs)] : [],
        empty: 'No run has reported a reward.',
      };
    };
    const panels = study.tasks.length ? study.tasks : [{ name: null, rungs: study.rungs }];
    grid.show(panels.map((panel) => [panel.name, picture(panel)]));
    fill(find('#curves .legend'), study.curves.length > 0 && legend(hasBands));
  }

  return show;
})();
