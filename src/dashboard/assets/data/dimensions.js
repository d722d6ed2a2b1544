// A study's parameters, score, tasks, extra metrics and flags, each as a `Dimension`.

import * as address from 'tune/base/address.js';
import { present } from 'tune/base/dom.js';
import { remembered, study } from 'tune/data/study.js';

/** @type {TrialState[]} */
export const STATES = ['completed', 'pruned', 'failed', 'running', 'waiting'];

/**
 * @param {ParameterAxis} axis
 * @returns {Parameter}
 */
function parameterOf(axis) {
  const nulls = new Set(axis.nulls);
  return {
    ...axis,
    kind: 'parameter',
    key: `p.${axis.name}`,
    nulls,
    value: ({ id }) => axis.values[id],
    remark: ({ id }) => (nulls.has(id) ? 'null' : undefined),
  };
}

/**
 * @param {MetricColumn} column
 * @returns {Metric}
 */
const metricOf = (column) => ({
  ...column,
  kind: 'metric',
  key: `m.${column.name}`,
  value: ({ id }) => column.values[id],
  remark: ({ id }) => column.remarks[id],
});

/** @type {(task: {name: string}, place: number) => Dimension} */
const taskOf = ({ name }, place) => ({
  kind: 'task',
  key: `t.${name}`,
  name,
  sign: study.sign,
  value: (trial) => trial.tasks[place]?.mean ?? null,
});

/** @type {Dimension} */
const STATE = {
  kind: 'flag',
  key: 'state',
  name: 'state',
  labels: STATES,
  value: (trial) => STATES.indexOf(trial.state),
};

/** @type {Dimension} */
const FRONT = {
  kind: 'flag',
  key: 'front',
  name: 'Pareto front',
  labels: ['on', 'off'],
  value: (trial) => (trial.front ? 0 : 1),
};

/** @type {Dimension} */
const REQUIRE = {
  kind: 'flag',
  key: 'require',
  name: 'require',
  labels: ['met', 'broken'],
  value(trial) {
    if (trial.excluded === 'infeasible') return 1;
    return trial.state === 'completed' ? 0 : null;
  },
};

/** @type {Dimension} */
const EDIT = {
  kind: 'flag',
  key: 'edit',
  name: 'edit',
  labels: ['current', 'outdated'],
  value: (trial) => (trial.outdated ? 1 : 0),
};

export const dimensions = remembered(() => {
  const parameters = study.axes.map(parameterOf);
  const metrics = study.metrics.map(metricOf);
  const tasks = study.tasks.map(taskOf);
  /** @type {Dimension} */
  const score = {
    kind: 'score',
    key: 'score',
    // With tasks a score is an aggregate, and no longer in the metric's unit.
    name: tasks.length || study.metric === 'reward' ? 'score' : study.metric,
    sign: study.sign,
    value: (trial) => trial.score?.mean ?? null,
  };
  const flags = present([
    STATE,
    metrics.some(({ sign }) => sign) && FRONT,
    study.require.length > 0 && REQUIRE,
    study.trials.some(({ outdated }) => outdated) && EDIT,
  ]);
  /** @type {Dimension[]} */
  const all = [...parameters, score, ...tasks, ...metrics, ...flags];
  return { parameters, metrics, tasks, score, state: STATE, all };
});

/** @param {string | null} wanted */
export const dimensionByKey = (wanted) => dimensions().all.find(({ key }) => key === wanted);

/** @param {Dimension} dimension */
export const isResult = ({ kind }) => kind === 'score' || kind === 'task' || kind === 'metric';

/** The extra metric that the reader has chosen, if any. */
export const chosenMetric = () =>
  dimensions().metrics.find(({ name }) => name === address.get('metric'));

/**
 * What the charts measure trials by.
 * @returns {Dimension}
 */
export const measure = () => chosenMetric() ?? dimensions().score;

/**
 * Whether the study or the reader has asked for this metric, so that it is shown among many.
 * @param {Metric} metric
 */
export const isAskedFor = (metric) =>
  metric.is_named || metric === chosenMetric() || address.all(metric.key).length > 0;

/** @param {Dimension} dimension */
const isNamedLikeLoss = ({ name }) => /loss|error|perplexity/i.test(name);

/**
 * Which way is better, as the study says or else as a metric's name suggests.
 * @param {Dimension} dimension
 * @returns {Sign | null}
 */
export const likelySign = (dimension) => dimension.sign ?? (isNamedLikeLoss(dimension) ? -1 : null);

/**
 * An aggregate over tasks is normalised, and so reaches zero even when each task has a loss.
 * @param {Dimension} dimension
 */
export const isNormalised = ({ kind }) => kind === 'score' && study.tasks.length > 0;

const positiveResults = remembered(() => {
  /** @param {Dimension} dimension */
  const isPositive = ({ value }) => study.trials.every((trial) => (value(trial) ?? 1) > 0);
  return new Set(dimensions().all.filter(isResult).filter(isPositive));
});

/**
 * A log scale has no place for zero or less. For an aggregate, this is about its tasks' curves.
 * @param {Dimension} result
 */
export function allowsLog(result) {
  const inOwnUnit = isNormalised(result) ? dimensions().tasks : [result];
  return inOwnUnit.every((one) => positiveResults().has(one));
}

/**
 * A loss falls through orders of magnitude. An extra metric is taken for one by its name.
 * @param {Dimension} result
 */
export const prefersLog = (result) =>
  result.kind === 'metric' ? isNamedLikeLoss(result) : result.sign === -1;

/** @param {Dimension} result */
export function isLog(result) {
  if (!allowsLog(result)) return false;
  return result === measure() ? address.isSet('log', prefersLog(result)) : prefersLog(result);
}
