// The score against a metric of `[metric] also` or `require`, with the Pareto front and the trials that are ruled out.

const showPareto = (() => {
  const plot = new Plot(find('#pareto .plot'));

  /** The number that places a trial in the ranking, and so on the front. */
  const deciding = (trial) => (trial.confirmed ?? trial.estimate ?? trial.score)?.mean ?? null;

  /** Steps from the cheapest trial of the front to the best. */
  function frontLine(front, metric) {
    const ordered = front.toSorted((a, b) => metric.sign * (metric.value(b) - metric.value(a)));
    const x = ordered.flatMap((trial) => [metric.value(trial), metric.value(trial)]).slice(1);
    const y = ordered.flatMap((trial) => [deciding(trial), deciding(trial)]).slice(0, -1);
    return { kind: 'line', x, y, colour: colour('running'), width: 1.5 };
  }

  /** A line for each condition that compares this metric with a number. */
  function limits({ name }) {
    const limit = (text) => {
      const [, left, right] = /^(.+?)\s*[<>]=?\s*(\S+)$/.exec(text) ?? [];
      return left === name && Number.isFinite(Number(right)) && { kind: 'rule', x: Number(right), text, dash: [3, 4], colour: colour('failed') };
    };
    return present(study.require.map(limit)).sort((a, b) => a.x - b.x);
  }

  return () => {
    const { metrics, score } = dimensions();
    const named = metrics.filter(({ is_named }) => is_named);
    find('#pareto').hidden = !named.length;
    if (!named.length) return;
    const metric = named.find(({ name }) => name === address.get('against')) ?? named[0];
    const objectives = named.filter(({ sign }) => sign);
    const trials = shownTrials().filter((trial) => metric.value(trial) !== null && deciding(trial) !== null);
    const [front, rules] = [trials.filter((trial) => trial.front), limits(metric)];
    const tone = (trial) => (trial.front ? 'running' : trial.breach ? 'failed' : trial.rank === null ? 'pruned' : 'completed');
    const dots = trialDots(trials, metric.value, deciding, (trial) => colour(tone(trial)));
    const line = objectives.length === 1 && metric.sign && front.length > 1 && frontLine(front, metric);
    const better = metric.sign ? ` (${metric.sign > 0 ? 'higher' : 'lower'} is better)` : '';
    plot.show({
      title: `${score.name} against ${metric.name}`,
      x: scaleOver([trials.map(metric.value), rules.map(({ x }) => x)], { log: isLog(metric), title: nameOf(metric, 24) + better }),
      y: resultScale([trials.map(deciding)], { sign: study.sign, log: isLog(score) && !study.tasks.length, room: 0.06, title: score.name }),
      marks: dots.length ? present([line, rules, dots.map((dot) => (study.byId[dot.trial]?.front ? { ...dot, radius: 4, alpha: 1 } : dot))]) : [],
      empty: whyEmpty(`No trial has a score and a ${metric.name}.`),
    });
    fill(find('#pareto h2'), objectives.length ? 'Pareto front' : 'Requirements');
    fill(
      find('#pareto .controls'),
      named.length > 1 && labelledMenu('Against', named.map(({ name }) => [name, name]), metric.name, (against) => address.set({ against })),
      objectives.length > 0 && toggle('Only the front', address.all('front').includes('on'), () => toggleTerm('front', 'on')),
      study.require.length > 0 && toggle('Only feasible', address.all('require').includes('met'), () => toggleTerm('require', 'met')),
    );
    const labels = { running: `on the front (${front.length})`, completed: objectives.length ? 'dominated' : 'feasible', pruned: 'not ranked' };
    const met = new Set(trials.map(tone));
    fill(
      find('#pareto .legend'),
      bestLegend(trials),
      Object.entries(labels).map(([name, label]) => met.has(name) && swatch(colour(name), label)),
      breachLegend(trials),
      words(objectives.length > 1 && `the front is over all ${objectives.length + 1} objectives`),
    );
  };
})();
