// A contour of the score, or of the chosen metric, over any two parameters.

const showContour = (() => {
  const holder = find('#contour .plot');
  const plot = new Plot(holder);
  /** The pair that mattered most when the page opened. It stays, so that the chart does not change under the reader. */
  let usual;
  /** The surface is slow to work out, and most changes of the view leave it as it is. */
  let latest = {};

  function chosenPair() {
    const { parameters } = dimensions();
    const named = (name) => parameters.find((parameter) => parameter.name === name);
    usual ??= study.advice.importance.map(({ name }) => name);
    const byImportance = present([usual.map(named), parameters]);
    const ordered = [...byImportance.filter(({ labels, is_derived, values }) => !labels && !is_derived && !values.includes(null)), ...byImportance];
    const y = named(address.get('y'));
    const x = named(address.get('x')) ?? ordered.find((one) => one !== y);
    return [x, y && y !== x ? y : ordered.find((one) => one !== x)];
  }

  /** A pruned trial's score is from an earlier step, so it counts as below every completed one, as in the leaderboard. */
  function worstFirst(trials, result) {
    const inState = (wanted) => trials.filter(({ state }) => state === wanted);
    const completed = inState('completed').sort((a, b) => (result.sign ?? 1) * (result.value(a) - result.value(b)));
    return result.key === 'score' ? [...inState('pruned').reverse(), ...completed] : completed;
  }

  /** Ranks are smoothed in place of values, so that one diverged run does not colour the whole chart. */
  function surfaceOf(ranked, pair, scales, result) {
    const problem = problemParameter();
    const places = scales.map((scale) => placing(scale, scale.range));
    const points = [...Map.groupBy(ranked, (trial) => problem?.value(trial)).values()].flatMap((trials) => {
      const ranks = new Map(trials.map((trial, rank) => [result.value(trial), rank / Math.max(1, trials.length - 1)]));
      return trials.map((trial) => [...pair.map(({ value }, side) => places[side](value(trial))), ranks.get(result.value(trial))]);
    });
    const surface = smoothSurface(points, pair.map(({ labels }) => labels?.length ?? null));
    const ends = surface.span.map((share) => ranked[Math.round(share * (ranked.length - 1))]).map((trial) => (trial.state === 'pruned' ? `pruned at ${short(trial.step)}` : result.value(trial)));
    const relativeEnds = result.sign ? ['worse', 'better'] : ['lower', 'higher'];
    return {
      mark: { kind: 'image', x: scales[0].range, y: scales[1].range, canvas: paintSurface(surface) },
      legend: () => (problem ? rampLegend(`${result.name} on its ${problem.name}`, relativeEnds) : rampLegend(`typical ${result.name}`, ends)),
    };
  }

  return () => {
    const { parameters } = dimensions();
    find('#contour').hidden = parameters.length < 2 || !study.trials.some(({ score }) => score);
    if (find('#contour').hidden) return;
    const [pair, result] = [chosenPair(), measure()];
    const [x, y] = pair;
    const trials = shownTrials().filter((trial) => [x, y, result].every(({ value }) => value(trial) !== null));
    const ranked = worstFirst(trials, result);
    const scales = [bottomScale(x, trials, holder.clientWidth, { title: nameOf(x, 40), room: 0.03 }), dimensionScale(y, trials, { title: nameOf(y, 40), room: 0.03 })];
    const inputs = JSON.stringify([filterKey(), x.key, y.key, result.key, facet()?.key, theme.isDark()]);
    if (latest.study !== study || latest.inputs !== inputs) latest = { study, inputs, surface: ranked.length > 1 && surfaceOf(ranked, pair, scales, result) };
    const { surface } = latest;
    const [across, up] = [spreadOut(x), spreadOut(y, 0.56984)];
    const dots = trialDots(sample(trials, 400, ({ id }) => id), across, up, () => colour('text'));
    // A dot must show on the lightest contour and on the darkest.
    const outlined = (dot) => (dot.radius !== 3 ? dot : [{ ...dot, trial: undefined, isHollow: false, isCross: false, colour: colour('card'), radius: 3.25 }, { ...dot, radius: 2.25, width: 1 }]);
    plot.show({
      title: `Contour of ${result.name}`,
      x: scales[0],
      y: scales[1],
      marks: present([surface && surface.mark, dots.map(outlined)]),
      empty: whyEmpty(`No trial with both parameters has a ${result.name}.`),
    });
    const options = parameters.map(({ name }) => [name, name]);
    // Choosing the other side's parameter swaps the two.
    const side = (label, own, other, keys) =>
      labelledMenu(label, options, own.name, (name) => address.set({ [keys[0]]: name, [keys[1]]: name === other.name ? own.name : other.name }));
    fill(find('#contour .controls'), side('Across', x, y, 'xy'), side('Up', y, x, 'yx'));
    fill(
      find('#contour .legend'),
      surface && [surface.legend(), words(`smoothed over ${counted(ranked.length, study.unit)}, and pale far from them`)],
      bestLegend(trials),
      breachLegend(trials),
      words(trials.some(({ state }) => state === 'pruned') && '○ pruned'),
    );
  };
})();
