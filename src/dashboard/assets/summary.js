// The page's heading, and the few figures under it.

function showSummary() {
  const tones = { running: 'running', aborted: 'failed', stuck: 'failed', killed: 'failed', interrupted: 'warning' };
  document.title = `${study.name} · tune`;
  fill(find('#name'), study.name);
  Object.assign(find('#state'), { textContent: study.phrase, className: `pill ${tones[study.state] ?? 'completed'}` });
  fill(find('#about'), `${study.mode} · ${study.sign > 0 ? 'higher' : 'lower'} is better`);
  fill(find('#summary'), bestTile(), countTile(), computeTile(), savingTile());
}

const tile = (title, figure, ...caption) =>
  element('div', { className: 'tile' }, element('h2', {}, title), element('p', { className: 'figure' }, figure), element('p', {}, caption));

const small = (text) => element('small', {}, text);

function bestTile() {
  const best = study.byId[study.best];
  if (!best) return tile('Best score', '–', 'none yet');
  const { mean, margin } = best.confirmed ?? best.estimate ?? best.score;
  const title = best.confirmed ? 'Best confirmed score' : best.estimate ? 'Best estimated score' : 'Best score';
  const figure = [number(mean), margin !== null && small(` ± ${number(margin, 3)}`)];
  const seeds = counted((best.confirmed ?? best.score).n, best.confirmed ? 'unseen seed' : 'seed');
  return tile(title, figure, trialLink(best.id, `trial ${best.id}`), ` on ${seeds}`, best.outdated && [' ', pill('outdated')]);
}

function countTile() {
  const { completed, pruned, failed } = study.counts;
  const states = ['completed', 'pruned', 'failed', 'running', 'waiting'].filter((state) => study.counts[state]);
  return tile(
    study.isGrid ? 'Cells ended' : 'Trials ended',
    [whole(completed + pruned + failed), study.planned !== null && small(` of ${whole(study.planned)}`)],
    states.map((state) => `${whole(study.counts[state])} ${state}`).join(', ') || 'none has started',
  );
}

const computeTile = () =>
  tile('Compute spent', duration(study.spent), `on ${counted(study.timeline.lanes.length, 'slot')} in ${duration(study.seconds)}`);

function savingTile() {
  if (!study.saving) return null;
  const { share, steps, seconds } = study.saving;
  const time = seconds ? `, about ${duration(seconds)}` : '';
  return tile('Pruning saved', [percent(share), small(' of steps')], `${short(steps, 3)} steps${time}`);
}
