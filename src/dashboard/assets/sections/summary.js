// The few figures under the page's heading.

import { element, fill, pill } from 'tune/base/dom.js';
import { columnWriter, counted, duration, percent, short, whole } from 'tune/base/format.js';
import { dimensions, STATES } from 'tune/data/dimensions.js';
import { environment } from 'tune/data/series.js';
import { study } from 'tune/data/study.js';
import { resultOf, trialLink, withInterval } from 'tune/parts/trials.js';
import { settingsOverSeeds } from 'tune/sections/findings.js';
import { columnWinners } from 'tune/sections/results.js';

/** @type {(title: string, figure: Content, ...caption: Content[]) => HTMLElement} */
const tile = (title, figure, ...caption) =>
  element(
    'div',
    { className: 'tile' },
    element('h2', {}, title),
    element('p', { className: 'figure' }, figure),
    element('p', {}, caption),
  );

/** @param {Content} text */
const small = (text) => element('small', {}, text);

function bestTile() {
  const { name } = dimensions().score;
  const problem = environment();
  if (problem) {
    const overall = columnWinners(problem.name).find(({ isAggregate }) => isAggregate);
    const title = `Best over every ${problem.name}`;
    if (!overall) return tile(title, '–', 'see the results table');
    const caption = overall.tied ? `cannot be told from ${overall.tied}` : 'by normalised score';
    return tile(title, element('span', { className: 'name' }, overall.best), caption);
  }
  const series = study.best_series;
  if (series) {
    const [mean, margin] = withInterval(series, columnWriter([series.mean]));
    const seeds = ` on ${counted(series.n, 'seed')}`;
    return tile(
      `Best mean ${name}`,
      [mean, small(margin)],
      settingsOverSeeds(series.trials[0]),
      seeds,
    );
  }
  const best = study.byId[study.best ?? -1];
  if (!best) return tile(`Best ${name}`, '–', study.state === 'running' ? 'none yet' : 'none');
  const kind = (best.confirmed && 'confirmed') || (best.estimate && 'estimate') || 'score';
  const [mean, margin] = resultOf(best, kind);
  const title = `Best ${{ confirmed: 'confirmed ', estimate: 'estimated ', score: '' }[kind]}${name}`;
  const seeds = counted(
    (best.confirmed ?? best.score)?.n ?? 0,
    best.confirmed ? 'unseen seed' : 'seed',
  );
  const link = trialLink({ trial: best.id }, `trial ${best.id}`);
  return tile(
    title,
    [mean, small(margin)],
    link,
    ` on ${seeds}`,
    best.outdated && [' ', pill('outdated')],
  );
}

function countTile() {
  const { completed, pruned, failed } = study.counts;
  const states = STATES.filter((state) => study.counts[state]);
  const planned = study.planned !== null && small(` of ${whole(study.planned)}`);
  return tile(
    study.isGrid ? 'Cells ended' : 'Trials ended',
    [whole(completed + pruned + failed), planned],
    states.map((state) => `${whole(study.counts[state])} ${state}`).join(', ') ||
      'none has started',
  );
}

function computeTile() {
  const slots = counted(study.timeline.lanes.length, 'slot');
  return tile('Compute spent', duration(study.spent), `on ${slots} in ${duration(study.seconds)}`);
}

function savingTile() {
  if (!study.saving) return null;
  const { share, steps, seconds } = study.saving;
  const time = seconds ? `, about ${duration(seconds)}` : '';
  return tile(
    'Pruning saved',
    [percent(share), small(' of steps')],
    `${short(steps, 3)} steps${time}`,
  );
}

export function showSummary() {
  fill('#summary', bestTile(), countTile(), computeTile(), savingTile());
}
