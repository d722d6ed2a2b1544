// The snapshot on show, and what every section asks of it. Its `trials` are in the leaderboard's order.

let study;

function adopt(snapshot) {
  study = snapshot;
  study.byId = new Array(study.trials.length);
  study.trials.forEach((trial, order) => (study.byId[trial.id] = Object.assign(trial, { order })));
  study.isGrid = study.mode === 'grid';
  study.unit = study.isGrid ? 'cell' : 'trial';
  study.sign = study.direction === 'minimize' ? -1 : 1;
}

/** Has `work` done once for each snapshot and each value of `key`. */
function remembered(work, key = () => '') {
  let [ofStudy, ofKey, result] = [];
  return () => {
    const now = key();
    if (ofStudy !== study || ofKey !== now) [result, ofStudy, ofKey] = [work(), study, now];
    return result;
  };
}

const trialNamed = (text) => (/^\d+$/.test(text) ? study.byId[Number(text)] : undefined);

const openId = () => trialNamed(address.get('trial'))?.id ?? null;

const openTrial = (id) => address.set({ trial: id });

function trialLink(id, label = `#${id}`) {
  const onclick = (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    openTrial(id);
  };
  return element('a', { href: address.hashWith({ trial: id }), onclick }, label);
}

/** The trials to compare, in the order in which they were chosen. */
const selection = remembered(
  () => new Set(present((address.get('select') ?? '').split(',').map(trialNamed))),
  () => address.get('select'),
);

function toggleSelected(trial) {
  const trials = selection().has(trial) ? [...selection()].filter((other) => other !== trial) : [...selection(), trial];
  address.set({ select: trials.map(({ id }) => id).join() || null });
}

/** A mean, with its 95% interval if it has one. */
const withInterval = ({ mean, margin }, write) => [write(mean), margin !== null && faint(` ± ${write.margin(margin)}`)];

/** Writes a trial's `score`, `estimate` or `confirmed` with the digits that tell it from the nearest on either side. */
function writerFor(trial, kind) {
  const { mean } = trial[kind];
  let [below, above] = [-Infinity, Infinity];
  for (const other of study.trials) {
    const value = other[kind]?.mean;
    if (value < mean && value > below) below = value;
    if (value > mean && value < above) above = value;
  }
  return columnWriter([below, mean, mean, above]);
}

const sampleOf = (trial, kind) => withInterval(trial[kind], writerFor(trial, kind));

function statePills(trial) {
  const marks = { killed: trial.killed, added: trial.added, outdated: trial.outdated, infeasible: trial.breach, front: trial.front };
  return [pill(trial.state), Object.keys(marks).filter((name) => marks[name]).map((name) => [' ', pill(name)])];
}
