// Draws every section, and draws again those that a change of the study, the address or the window
// concerns.

import * as address from 'tune/base/address.js';
import { find } from 'tune/base/dom.js';
import { applyTheme, systemPrefersDark } from 'tune/base/theme.js';
import { lightUp } from 'tune/charts/plot.js';
import { chosenPanels } from 'tune/data/series.js';
import { source } from 'tune/data/source.js';
import { adopt, study } from 'tune/data/study.js';
import { showCompare } from 'tune/sections/compare.js';
import { showContour } from 'tune/sections/contour.js';
import { showCurves } from 'tune/sections/curves.js';
import { showFailures } from 'tune/sections/failures.js';
import { showFindings } from 'tune/sections/findings.js';
import { showHeading, showStale } from 'tune/sections/heading.js';
import { showLeaderboard } from 'tune/sections/leaderboard.js';
import { showParallel } from 'tune/sections/parallel.js';
import { showPareto } from 'tune/sections/pareto.js';
import { showProgress } from 'tune/sections/progress.js';
import { showResults } from 'tune/sections/results.js';
import { showRunning } from 'tune/sections/running.js';
import { showScatter } from 'tune/sections/scatter.js';
import { showSummary } from 'tune/sections/summary.js';
import { showTimeline } from 'tune/sections/timeline.js';
import { showToolbar } from 'tune/sections/toolbar.js';
import { showTrial } from 'tune/sections/trial.js';
import { showWinner } from 'tune/sections/winner.js';

/** @typedef {() => void} Section A function that draws one. */

/** @type {Section[]} */
const SECTIONS = [
  showHeading,
  showToolbar,
  showWinner,
  showSummary,
  showFindings,
  showRunning,
  showFailures,
  showResults,
  showCurves,
  showParallel,
  showLeaderboard,
  showCompare,
  showPareto,
  showScatter,
  showContour,
  showProgress,
  showTimeline,
  showTrial,
];

/**
 * The sections that are slow for a large study, and their elements.
 * @type {Map<Section, string>}
 */
const SLOW = new Map([
  [showCurves, '#curves'],
  [showParallel, '#parallel'],
  [showScatter, '#scatter'],
  [showContour, '#contour'],
  [showPareto, '#pareto'],
  [showProgress, '#progress'],
  [showTimeline, '#timeline'],
]);

const LARGE_STUDY = 1000;

const WITH_CURVES = [showCurves, showCompare, showTrial];

/**
 * What a name of the address concerns. Any other concerns them all.
 * @type {Map<string, Section[]>}
 */
const CONCERNED = new Map(
  Object.entries({
    trial: [showRunning, showLeaderboard, showTrial, () => lightUp()],
    run: [showTrial],
    task: [showTrial],
    against: [showPareto],
    sort: [showLeaderboard],
    page: [showLeaderboard],
    x: [showContour],
    y: [showContour],
    smooth: WITH_CURVES,
    each: WITH_CURVES,
    logstep: WITH_CURVES,
  }),
);

/** The sections that wait for each kind of data from the server. */
const WAITING = {
  curves: [showCurves, showCompare],
  table: [showResults],
  trial: [showTrial],
};

/** @type {Set<Section>} */
const postponed = new Set();
let timer = 0;

/** @param {Section} show */
function canWait(show) {
  const selector = SLOW.get(show);
  if (!selector || study.trials.length <= LARGE_STUDY) return false;
  const { top, bottom } = find(selector).getBoundingClientRect();
  return bottom <= 0 || top >= innerHeight;
}

/**
 * In a large study, what is out of sight is drawn later and one section at a time, so that the page
 * answers at once.
 */
function render(sections = SECTIONS) {
  applyTheme();
  if (!study) return;
  find('main').hidden = false;
  for (const show of new Set(sections)) {
    if (canWait(show)) {
      postponed.add(show);
    } else {
      postponed.delete(show);
      show();
    }
  }
  clearTimeout(timer);
  timer = setTimeout(catchUp, 500);
}

function catchUp() {
  const [next] = postponed;
  if (!postponed.delete(next)) return;
  next();
  timer = setTimeout(catchUp, 50);
}

addEventListener('scroll', () => postponed.size > 0 && render([...postponed]), { passive: true });

// Labels are shortened to fit the width. A phone changes only the height as it scrolls.
let drawnWidth = innerWidth;
addEventListener('resize', () => {
  if (drawnWidth !== innerWidth) render([showParallel, showScatter, showContour]);
  drawnWidth = innerWidth;
});

systemPrefersDark.onchange = () => render();
address.onChange((names) => {
  if (names.includes('panels')) source.chooseEnvironment(chosenPanels());
  render(names.flatMap((name) => CONCERNED.get(name) ?? SECTIONS));
});

applyTheme();
source.chooseEnvironment(chosenPanels());
source.follow({
  changed(snapshot) {
    showStale(null);
    adopt(snapshot);
    render();
  },
  stale(cause) {
    // Once the server is back, what could not be fetched meanwhile is asked for again.
    if (showStale(cause)) render(cause ? [showHeading] : SECTIONS);
  },
  arrived: (kind) => render(WAITING[kind]),
});
