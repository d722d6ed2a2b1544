// The snapshot on show, and what every section asks of it. Its `trials` are in the leaderboard's order.

let study;

function adopt(snapshot) {
  study = snapshot;
  study.byId = [];
  study.trials.forEach((trial, order) => (study.byId[trial.id] = Object.assign(trial, { order })));
  study.scored = study.trials.filter((trial) => trial.score);
  study.isGrid = study.mode === 'grid';
  study.unit = study.isGrid ? 'cell' : 'trial';
  study.sign = study.direction === 'minimize' ? -1 : 1;
}

/** Empty where the parameter is absent. */
function valueText(axis, id) {
  const value = axis.values[id];
  if (value === null) return '';
  return axis.labels ? axis.labels[value] : Number.isInteger(value) ? String(value) : number(value);
}

/** `lr=0.01`, for each parameter that varies. */
const settings = (id) =>
  study.axes.filter((axis) => axis.values[id] !== null).map((axis) => `${axis.name}=${valueText(axis, id)}`);

/** A mean, with its 95% interval if it has one. */
function withInterval({ mean, margin }) {
  const typical = study.scored[0]?.score.mean ?? mean;
  return [alignedWith(typical, mean), margin !== null && faint(` ± ${alignedWith(typical, margin)}`)];
}

const statePills = (trial) => [pill(trial.state), trial.outdated && [' ', pill('outdated')]];

function describeTrial(id, further) {
  const trial = study.byId[id];
  const lines = [
    [element('strong', {}, `Trial ${id} `), statePills(trial)],
    further,
    trial.score && ['score ', withInterval(trial.score)],
    trial.estimate && ['estimate ', withInterval(trial.estimate)],
    trial.confirmed && ['confirmed ', withInterval(trial.confirmed)],
    ...settings(id).slice(0, 12).map((setting) => faint(setting)),
  ];
  return lines.filter(Boolean).map((line) => element('div', {}, line));
}

const openTrial = (id) => (location.hash = `trial=${id}`);

function openId() {
  const found = /^#trial=(\d+)$/.exec(location.hash);
  return found && Number(found[1]);
}
