// Whatever a trial has one value of: a parameter, its score, a task's mean, an extra metric or its state.
// Charts and filters treat them alike. A dimension is `{ key, name, value }`, where `value` gives a trial's number or
// null. A choice has `labels`, and its numbers are places among those. `sign` says which way is better, if that is known.

const STATES = ['completed', 'pruned', 'failed', 'running', 'waiting'];

const dimensions = remembered(() => {
  const listed = (prefix) => (given) => ({ ...given, key: `${prefix}.${given.name}`, value: ({ id }) => given.values[id] });
  const { sign } = study;
  const parameters = study.axes.map(listed('p')).map((axis) => ({ ...axis, nulls: new Set(axis.nulls) }));
  const metrics = study.metrics.map(listed('m')).map((metric) => ({ ...metric, isResult: true }));
  const tasks = study.tasks.map(({ name }, place) => ({ key: `t.${name}`, name, sign, isResult: true, value: (trial) => trial.tasks[place]?.mean ?? null }));
  // With tasks a score is an aggregate, and no longer in the metric's unit.
  const name = tasks.length || study.metric === 'reward' ? 'score' : study.metric;
  const score = { key: 'score', name, sign, isResult: true, value: (trial) => trial.score?.mean ?? null };
  const state = { key: 'state', name: 'state', labels: STATES, value: (trial) => STATES.indexOf(trial.state) };
  const front = { key: 'front', name: 'Pareto front', labels: ['on', 'off'], value: (trial) => (trial.front ? 0 : 1) };
  const feasibility = (trial) => (trial.breach ? 1 : trial.state === 'completed' ? 0 : null);
  const require = { key: 'require', name: 'require', labels: ['met', 'broken'], value: feasibility };
  const all = present([parameters, score, tasks, metrics, state, metrics.some((metric) => metric.sign) && front, study.require.length > 0 && require]);
  return { parameters, metrics, tasks, score, state, all, shortNames: {}, byKey: new Map(all.map((one) => [one.key, one])) };
});

/** The extra metric that the reader has chosen, if any. */
const chosenMetric = () => dimensions().byKey.get(`m.${address.get('metric')}`);

/** What the charts measure trials by. */
const measure = () => chosenMetric() ?? dimensions().score;

const isNamedLikeLoss = ({ name }) => /loss|error|perplexity/i.test(name);

/** Which way is better, as the study says or else as a metric's name suggests. */
const likelySign = (dimension) => dimension.sign ?? (isNamedLikeLoss(dimension) ? -1 : null);

/** A loss falls through orders of magnitude, so it starts on a log scale if its values allow. An extra metric is one by its name. */
function isLogByDefault(dimension) {
  const isLoss = dimension.key.startsWith('m.') ? isNamedLikeLoss(dimension) : dimension.sign < 0;
  const inUnit = isNormalised(dimension) ? dimensions().tasks : [dimension];
  dimension.isPositive ??= inUnit.every(({ value }) => study.trials.every((trial) => (value(trial) ?? 1) > 0));
  return isLoss && dimension.isPositive;
}

const isLog = (dimension) => (dimension === measure() ? isSet('log', isLogByDefault(dimension)) : isLogByDefault(dimension));

/** An aggregate over tasks is normalised, and so reaches zero even when each task has a loss. It has no log scale. */
const isNormalised = ({ key }) => key === 'score' && study.tasks.length > 0;

function measureControls(canBeLog = true) {
  const options = [['', study.metric], ...dimensions().metrics.map(({ name }) => [name, name])];
  const choose = (name) => address.set({ metric: name || null, log: null });
  return [
    options.length > 1 && labelledMenu('Metric', options, chosenMetric()?.name ?? '', choose),
    canBeLog && addressToggle('Log scale', 'log', isLogByDefault(measure())),
  ];
}

/** A choice's labels, in about `most` characters each. */
function labelsOf(dimension, most) {
  dimension.shortened ??= {};
  return (dimension.shortened[most] ??= shortLabels(dimension.labels, most));
}

const namesOf = (some, most) => shortLabels(some.map(({ name }) => name), most);

/** A dimension's name in about `most` characters, which no other dimension has. */
function nameOf({ key }, most) {
  const found = dimensions();
  found.shortNames[most] ??= namesOf(found.all, most);
  return found.shortNames[most][found.all.indexOf(found.byKey.get(key))];
}

/** Whether a `nullable` range gave this trial null. */
const isNull = (dimension, { id }) => dimension.nulls?.has(id) ?? false;

/** A function that writes the value of any of these trials, or nothing where there is none. */
function valueWriter(dimension, trials, most = 28) {
  const values = trials.map(dimension.value).filter((value) => value !== null);
  const digits = dimension.labels || dimension.isResult ? 0 : tellingDigits(values);
  const plain = (value) => (Number.isSafeInteger(value) ? String(value) : number(value, digits));
  const write = dimension.labels ? (place) => labelsOf(dimension, most)[place] : dimension.isResult ? columnWriter(values) : plain;
  return (trial) => (dimension.value(trial) !== null ? write(dimension.value(trial)) : isNull(dimension, trial) ? 'null' : '');
}

/** `lr=0.01`, for each of these parameters that the trial has. `among` are the trials that it must be told from. */
function settings(trial, parameters = dimensions().parameters, among = [trial]) {
  return present(parameters.map((one) => (one.value(trial) !== null || isNull(one, trial)) && `${nameOf(one, 24)}=${valueWriter(one, among)(trial)}`));
}

function describeTrial(id, further) {
  const trial = study.byId[id];
  const lines = [
    [element('strong', {}, `Trial ${id} `), statePills(trial)],
    further,
    trial.breach,
    ...['score', 'estimate', 'confirmed'].map((kind) => trial[kind] && [`${kind} `, sampleOf(trial, kind)]),
    ...settings(trial, dimensions().metrics.filter((metric) => metric.is_named || metric === chosenMetric())),
    ...settings(trial).slice(0, 12).map((setting) => faint(setting)),
  ];
  return lines.filter(Boolean).map((line) => element('div', {}, line));
}
