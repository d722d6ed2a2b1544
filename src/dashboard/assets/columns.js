// The rows and columns that the tables of trials share.

/** A row that opens its trial, and picks it out in the charts while it is pointed at. */
function trialRow(trial, cells) {
  const className = `${isBest(trial.id) ? 'winner' : ''} ${trial.id === openId() ? 'open' : ''}`;
  const onpointerenter = ({ pointerType }) => pointerType !== 'touch' && lightUp(trial.id);
  return element('tr', { className, onclick: () => openTrial(trial.id), onpointerenter, onpointerleave: () => lightUp() }, cells);
}

/**
 * What the leaderboard and the comparison say about a trial. Each column has a `key`, a `title`, `by` to sort by, and
 * `writer`, which takes the trials on show and gives a function that writes a cell. `sign` says which way is better.
 */
function resultColumns(mostMetrics) {
  const { score, tasks, metrics } = dimensions();
  const mean = (key, title = key) => {
    const by = (trial) => trial[key]?.mean;
    const writer = (trials) => {
      const write = columnWriter(trials.map(by));
      return (trial) => trial[key] && withInterval(trial[key], write);
    };
    return study.trials.some((trial) => trial[key]) && { key, title, by, writer, sign: study.sign };
  };
  const isWanted = (metric, index) => index < mostMetrics || metric.is_named || metric === chosenMetric() || address.all(metric.key).length;
  const seeds = study.trials.some((trial) => trial.score?.n > 1) && plainColumn('seeds', (trial) => trial.score?.n, String);
  return present([mean('confirmed'), mean('estimate'), mean('score', score.name), [...tasks, ...metrics.filter(isWanted)].map(dimensionColumn), seeds]);
}

function dimensionColumn(dimension) {
  const { key, name, value, sign, labels } = dimension;
  return { key, title: name, by: value, sign, writer: (trials) => valueWriter(dimension, trials), full: (trial) => labels?.[value(trial)] };
}

const plainColumn = (key, by, write) => ({ key, title: key, by, writer: () => (trial) => by(trial) != null && write(by(trial)) });

const costColumns = () =>
  present([
    study.trials.some(({ curves }) => curves) && plainColumn('step', (trial) => trial.step, (step) => short(step, 5)),
    plainColumn('time', (trial) => trial.seconds, duration),
  ]);
