// The score, or the chosen metric, against each parameter on that parameter's own scale.

/** A function that gives a trial's value. The trials of one choice are spread out, always in the same way. */
function spreadOut({ labels, value }, turn = 0.754878) {
  if (!labels) return value;
  const width = Math.min(0.5, study.trials.length / 100);
  return (trial) => (value(trial) === null ? null : value(trial) + (((trial.id * turn) % 1) - 0.5) * width);
}

/** A range's scale, with a place to the left of it for the trials that had null, and each trial's value on that. */
function withNull(parameter, scale) {
  if (!parameter.nulls.size) return { scale, across: spreadOut(parameter) };
  const at = (place) => valueAt(scale, scale.range, place);
  const place = at(-0.2);
  return {
    scale: {
      ...scale,
      range: [at(-0.3), at(1)],
      ticks: (low, high, most) => present([low <= place && place <= high && place, high > at(0) && ticksOf(scale, [Math.max(low, at(0)), high], most - 1)]),
      labels: (ticks) => present([ticks[0] === place && 'null', tickLabels(scale, ticks.filter((tick) => tick !== place))]),
    },
    across: (trial) => (isNull(parameter, trial) ? place : parameter.value(trial)),
  };
}

const showScatter = (() => {
  const MOST_COLOURED = 500;
  const holder = find('#scatter .multiples');
  const grid = new PlotGrid(holder);

  return () => {
    const [result, { parameters }] = [measure(), dimensions()];
    find('#scatter').hidden = !study.trials.some(({ score }) => score) || !parameters.length;
    const trials = shownTrials().filter((trial) => result.value(trial) !== null);
    // The colours of many trials add up to grey, so their states say more.
    const paint = colouring(study.trials.length > MOST_COLOURED ? dimensions().state : undefined);
    const y = dimensionScale(result, trials, { room: 0.06, title: result.name });
    const width = holder.clientWidth / clamped(Math.floor((holder.clientWidth + 20) / 320), 1, parameters.length);
    const picture = (parameter) => {
      const { scale, across } = withNull(parameter, bottomScale(parameter, trials, width));
      return {
        title: `${result.name} by ${parameter.name}`,
        x: scale,
        y,
        marks: trialDots(trials, across, result.value, paint.of),
        empty: whyEmpty(`No trial with this parameter has a ${result.name}.`),
      };
    };
    grid.show(parameters.map((parameter) => [parameter.name, picture(parameter)]));
    fill(find('#scatter h2'), `${result.name === 'score' ? 'Score' : result.name} by parameter`);
    fill(find('#scatter .controls'), colourMenu(), measureControls(!isNormalised(result)));
    const hasPruned = trials.some(({ state }) => state === 'pruned');
    fill(find('#scatter .legend'), bestLegend(trials), trials.length > 0 && paint.legend(trials), breachLegend(trials), words(hasPruned && '○ pruned, with its value from when it was stopped'));
  };
})();
