// The page's heading, and the few figures under it.

/** Why the page may no longer show the study as it is, or null. */
let staleCause = null;

function showHeading() {
  const tones = { running: 'running', aborted: 'failed', stuck: 'failed', killed: 'failed', interrupted: 'warning' };
  const isSavedLive = study.saved && study.state === 'running';
  const [text, tone] = staleCause ? ['out of date', 'warning'] : isSavedLive ? ['was running', 'warning'] : [study.phrase, tones[study.state] ?? 'completed'];
  document.title = `${staleCause ? '(out of date) ' : ''}${study.name} · tune`;
  fill(find('#name'), study.name);
  Object.assign(find('#state'), { textContent: text, className: `pill ${tone}` });
  const saved = study.saved && ` · saved ${new Date(study.saved).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}`;
  fill(find('#about'), `${study.mode} · ${study.sign > 0 ? 'higher' : 'lower'} ${study.metric} is better`, saved);
  fill(find('#page-controls'), addressToggle('Ignore outliers', 'trim'), theme.button());
}

const showSummary = () => fill(find('#summary'), problemParameter() ? overallTile() : study.best_series ? seriesTile() : bestTile(), countTile(), computeTile(), savingTile());

const tile = (title, figure, ...caption) =>
  element('div', { className: 'tile' }, element('h2', {}, title), element('p', { className: 'figure' }, figure), element('p', {}, caption));

const small = (text) => element('small', {}, text);

function bestTile() {
  const [best, { name }] = [study.byId[study.best], dimensions().score];
  if (!best) return tile(`Best ${name}`, '–', 'none yet');
  const kind = ['confirmed', 'estimate', 'score'].find((kind) => best[kind]);
  const [mean, margin] = sampleOf(best, kind);
  const title = `Best ${{ confirmed: 'confirmed ', estimate: 'estimated ', score: '' }[kind]}${name}`;
  const seeds = counted((best.confirmed ?? best.score).n, best.confirmed ? 'unseen seed' : 'seed');
  return tile(title, [mean, small(margin)], trialLink(best.id, `trial ${best.id}`), ` on ${seeds}`, best.outdated && [' ', pill('outdated')]);
}

/** Where seeds are cells, the best cell would only name the luckiest seed. */
function seriesTile() {
  const { best_series: best } = study;
  const [mean, margin] = withInterval(best, columnWriter([best.mean]));
  return tile(`Best mean ${dimensions().score.name}`, [mean, small(margin)], settingsOverSeeds(best.trials[0]), ` on ${counted(best.n, 'seed')}`);
}

/** Across problems, the highest raw score would only name the problem with the largest rewards. */
function overallTile() {
  const { name } = problemParameter();
  const overall = columnWinners(name).find(({ isAggregate }) => isAggregate);
  const title = `Best over every ${name}`;
  if (!overall) return tile(title, '–', 'see the results table');
  return tile(title, element('span', { className: 'name' }, overall.best), overall.tied ? `cannot be told from ${overall.tied}` : 'by normalised score');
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
