// Learning curves: each run of a search, or each series of a grid as a mean and a band, in a chart for each panel.

const curveName = () => chosenMetric()?.name ?? study.metric;

const curveScale = (lists) => resultScale(lists, { sign: likelySign(measure()), log: isLog(measure()), title: curveName() });

/** The runs of these trials that have a curve of the chosen metric, each with its `trial` and the `line` to draw. */
function runsOf(trials) {
  const found = source.curves(trials.map(({ id }) => id), chosenMetric()?.name ?? null);
  const isSmooth = isSet('smooth', true);
  const drawn = (trial, index) =>
    (found[index] ?? []).filter(({ current, curve }) => current && curve?.raw?.x.length).map((run) => ({ ...run, trial, line: (isSmooth && run.curve.smooth) || run.curve.raw }));
  return { runs: trials.flatMap(drawn), isLoading: found.includes(undefined) };
}

const isStopped = ({ state }) => state === 'pruned' || state === 'failed';

function runLine(run, paint) {
  const note = () => `seed ${run.seed}${run.purpose === 'confirm' ? ' (unseen)' : ''}`;
  return { kind: 'line', ...run.line, trial: run.trial.id, note, end: isStopped(run), colour: paint(run.trial) };
}

/** A mean and its band for each group of runs. A failed run is left out, since its last reports would bend the mean. */
function meanLines(groups, paint) {
  const sound = groups.map((runs) => runs.filter(({ state, purpose }) => state !== 'failed' && purpose !== 'confirm')).filter((runs) => runs.length);
  const line = (runs) => {
    const { trial } = runs[0];
    const { x, y, spread, counts } = bandOf(runs.map(({ line }) => line));
    const full = counts.some((count) => count < runs.length) ? [counts.indexOf(runs.length), counts.lastIndexOf(runs.length) + 1] : undefined;
    const note = (step) => {
      const nearest = x.reduce((found, one, index) => (Math.abs(one - step) < Math.abs(x[found] - step) ? index : found), 0);
      return `mean of ${counts[nearest] < runs.length ? `${counts[nearest]} of ` : ''}${counted(runs.length, 'run')}`;
    };
    return { kind: 'line', x, y, spread, full, trial: trial.id, note, end: runs.every(isStopped), colour: paint(trial) };
  };
  const lines = sound.map(line);
  // Overlapping bands add up, and would hide the lines in grey.
  const alpha = Math.min(0.15, 0.8 / lines.length);
  const band = ({ x, y, spread, full = [], colour }) => ({ kind: 'band', x: x.slice(...full), y: y.slice(...full), spread: spread.slice(...full), colour, alpha });
  return { lines, bands: alpha < 0.01 ? [] : lines.map(band).filter(({ x }) => x.length) };
}

const thinLegend = (pictures) => words(pictures.some(([, { marks }]) => marks.some(({ full }) => full)) && 'a thin line has only some of its seeds');

/** A picture for each panel that has some of these runs. `marksOf` turns a panel's runs into marks. */
function curvePictures({ runs, isLoading }, marksOf) {
  const reach = ({ kind, y, spread }) => (kind === 'band' ? y.flatMap((mean, index) => [mean - spread[index], mean + spread[index]]) : y);
  const picture = ({ name, rungs, own }) => {
    const marks = marksOf(own);
    return {
      title: name ? `Learning curves on ${name}` : 'Learning curves',
      x: stepScale(marks, 0.01),
      y: curveScale(marks.map(reach)),
      marks: marks.length ? [...marks, ...rungMarks(rungs)] : [],
      empty: isLoading ? 'Reading the curves…' : whyEmpty(`No run has reported ${chosenMetric() ? curveName() : 'yet'}.`),
    };
  };
  const filled = panels().map((panel) => ({ ...panel, own: runs.filter((run) => panel.holds(run.trial, run)) })).filter(({ own }) => own.length);
  return (filled.length ? filled : [{ name: null, own: [] }]).map((panel) => [panel.name, picture(panel)]);
}

const showCurves = (() => {
  /** More curves than this only darken a chart. */
  const MOST_RUNS = 1000;
  const MOST_PANELS = 30;
  const grid = new PlotGrid(find('#curves .multiples'));

  /** The trials of the first panels, and words that say so if there are further ones. */
  function inFirstPanels(trials) {
    const by = facet();
    const places = by ? [...new Set(trials.map(by.value))].sort((a, b) => a - b) : [];
    if (places.length <= MOST_PANELS) return [trials, false];
    const first = new Set(places.slice(0, MOST_PANELS));
    return [trials.filter((trial) => first.has(by.value(trial))), `${MOST_PANELS} of ${counted(places.length, 'panel')} drawn; filter by ${by.name} for the others`];
  }

  /** Whole series are sampled, so that a series has all its seeds and is in every panel. */
  function drawnTrials(reported, total) {
    const numbers = seriesNumbers();
    const series = [...Map.groupBy(reported, ({ id }) => numbers[id])];
    const most = Math.max(20, ((study.isGrid ? 3 : 1) * MOST_RUNS * series.length) / (total || 1));
    const sampled = new Set(sample(series, most, ([number]) => number).flatMap(([, trials]) => trials));
    return reported.filter((trial) => sampled.has(trial) || trial.live.length || selection().has(trial));
  }

  /** Better ones come last, so that they are on top, and above them the live, the selected and the best. */
  function layered(lines, usual) {
    // An outline around each of many seeds would hide the other trials.
    const outlined = lines.find(({ trial }) => isBest(trial));
    const look = (line) => {
      const trial = study.byId[line.trial];
      if (line === outlined) return bestLine(line).map((mark) => ({ ...mark, layer: 3 }));
      if (isBest(trial.id)) return { ...line, width: 1.5, layer: 2 };
      if (selection().has(trial)) return { ...line, width: 2.5, layer: 2 };
      if (trial.live.length) return { ...line, width: Math.max(1.5, usual.width), layer: 1 };
      return { ...line, ...usual, alpha: usual.alpha * (line.end ? 0.6 : 1), layer: 0 };
    };
    return lines.toReversed().flatMap(look).sort((a, b) => a.layer - b.layer);
  }

  return () => {
    const [reported, panelsDrawn] = inFirstPanels(shownTrials().filter(({ curves }) => curves));
    const count = (trials) => trials.reduce((sum, { curves }) => sum + curves, 0);
    const trials = drawnTrials(reported, count(reported));
    const [found, paint, numbers] = [runsOf(trials), colouring(), seriesNumbers()];
    const hasBands = study.isGrid && !isSet('each');
    const marksOf = (runs) => {
      if (!hasBands) {
        const lines = runs.map((run) => runLine(run, paint.of));
        return layered(lines, { width: lines.length > 30 ? 1 : 1.5, alpha: alphaFor(lines.length) });
      }
      const { lines, bands } = meanLines([...Map.groupBy(runs, ({ trial }) => numbers[trial.id]).values()], paint.of);
      return [...bands, ...layered(lines, lines.length > 16 ? { width: 1, alpha: alphaFor(lines.length) } : { width: 2, alpha: 1 })];
    };
    const pictures = curvePictures(found, marksOf);
    grid.show(pictures);
    const canSmooth = found.runs.some(({ curve }) => curve.smooth);
    fill(
      find('#curves .controls'),
      study.trials.some(({ curves }) => curves) && [
        facetMenu(),
        colourMenu(),
        measureControls(),
        addressToggle('Log step', 'logstep'),
        study.isGrid && addressToggle('Each run', 'each'),
        canSmooth && addressToggle('Smooth', 'smooth', true),
      ],
    );
    const drawn = [...new Set(found.runs.map(({ trial }) => trial))];
    fill(
      find('#curves .legend'),
      drawn.length > 0 && [
        bestLegend(drawn),
        paint.legend(drawn),
        words(hasBands && 'mean ± one standard deviation over seeds'),
        thinLegend(pictures),
        words(study.rungs.length > 0 && '┆ rung'),
        words(!hasBands && found.runs.some(isStopped) && '× pruned or failed'),
        words(panelsDrawn),
        words(drawn.length < reported.length && !found.isLoading && `${whole(found.runs.length)} of ${counted(count(reported), 'run')} drawn`),
      ],
    );
  };
})();
