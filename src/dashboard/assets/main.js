// Draws every section, and draws again those that a change of the study, the address or the window concerns.

const SECTIONS = [
  showHeading, showToolbar, showSummary, showFindings, showRunning, showFailures, showResults, showCurves, showParallel,
  showLeaderboard, showCompare, showPareto, showScatter, showContour, showProgress, showTimeline, showTrial,
];

/** The sections that take long to draw for a large study, each with its element. */
const SLOW = new Map([
  [showCurves, '#curves'], [showParallel, '#parallel'], [showScatter, '#scatter'], [showContour, '#contour'],
  [showPareto, '#pareto'], [showProgress, '#progress'], [showTimeline, '#timeline'],
]);
const LARGE_STUDY = 1000;

/** The sections that these names of the address concern. Any other name concerns them all. */
const CONCERNED = new Map([
  ['trial', [showRunning, showLeaderboard, showTrial, lightUp]],
  ['against', [showPareto]],
  ['sort', [showLeaderboard]],
  ...['x', 'y'].map((name) => [name, [showContour]]),
  ...['smooth', 'each', 'logstep'].map((name) => [name, [showCurves, showCompare, showTrial]]),
]);

/** The sections that wait for each kind of data from the server. */
const WAITING = { curves: [showCurves, showCompare], table: [showSummary, showFindings, showResults], trial: [showTrial] };

const postponed = new Set();
let timer;

function isInSight(show) {
  const { top, bottom } = find(SLOW.get(show)).getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** In a large study, what is out of sight is drawn later and one section at a time, so that the page answers at once. */
function render(sections = SECTIONS) {
  if (!study) return;
  find('main').hidden = false;
  for (const show of new Set(sections)) {
    if (study.trials.length > LARGE_STUDY && SLOW.has(show) && !isInSight(show)) {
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

theme.onChange(render);
address.onChange((names) => render(names.flatMap((name) => CONCERNED.get(name) ?? SECTIONS)));

// Labels are shortened to fit the width. A phone changes only the height as it scrolls.
let drawnWidth = innerWidth;
addEventListener('resize', () => {
  if (drawnWidth !== innerWidth) render([showParallel, showScatter, showContour]);
  drawnWidth = innerWidth;
});

source.follow({
  changed(snapshot) {
    find('#notice').hidden = true;
    adopt(snapshot);
    render();
  },
  stale(cause) {
    if (cause === staleCause) return;
    staleCause = cause;
    Object.assign(find('#notice'), { textContent: cause ?? '', hidden: !cause });
    // What could not be fetched meanwhile is asked for again.
    render(cause ? [showHeading] : SECTIONS);
  },
  arrived: (kind) => render(WAITING[kind]),
});
