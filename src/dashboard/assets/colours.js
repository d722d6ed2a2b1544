// The colour of each trial. By default it depends on nothing but the trial's series, so it stays while ranks change.

/** After the theme's own colours, hues follow by the golden angle, so that neighbours differ most. */
const palette = remembered(() => {
  const further = (_, index) => `oklch(${((theme.isDark() ? 0.68 : 0.5) + 0.06 * (index % 3)).toFixed(2)} 0.15 ${((index * 137.5) % 360).toFixed(1)})`;
  return [...colour('series').split(' '), ...Array.from({ length: 89 }, further)];
}, theme.isDark);

const nthColour = (index) => palette()[index % palette().length];

const RAMP_STEPS = 64;

/** The theme's ramp from worst to best, as lists of red, green and blue. */
const ramp = remembered(() => {
  const stops = colour('ramp').split(' ').map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  return Array.from({ length: RAMP_STEPS + 1 }, (_, step) => {
    const place = (step / RAMP_STEPS) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((part, index) => Math.round(part + (place - below) * (stops[below + 1][index] - part)));
  });
}, theme.isDark);

const rampParts = (place) => ramp()[Math.round(RAMP_STEPS * clamped(place || 0, 0, 1))];

/** `ends` are the values, or the words, at the worst and the best end of the ramp. */
function rampLegend(name, ends) {
  const digits = tellingDigits(ends.filter(Number.isFinite), number, 3);
  const [worst, best] = ends.map((end) => (Number.isFinite(end) ? number(end, digits) : end));
  const bar = element('span', { className: 'ramp', style: { background: `linear-gradient(90deg, ${colour('ramp').split(' ')})` } });
  return element('span', {}, `${name}: ${worst}`, bar, best);
}

/** A legend's entry for each of these states that occurs, in one fixed order. */
function stateLegend(states) {
  const met = new Set(states);
  const order = ['completed', 'pruned', 'running', 'confirmation', 'waiting', 'interrupted', 'failed'];
  return order.filter((state) => met.has(state)).map((state) => swatch(colour(state), state));
}

/** Each colouring has `of`, which gives a trial's colour, and `legend`, which explains those of some trials. */
function seriesColouring() {
  const [MOST_NAMED, MOST_CHARACTERS] = [16, 500];
  const [numbers, colours] = [seriesNumbers(), palette()];
  const of = ({ id }) => colours[numbers[id] % colours.length];
  function legend(trials) {
    if (!study.isGrid) return words('each trial keeps its colour');
    const [series, parameters] = [[...Map.groupBy(trials, ({ id }) => numbers[id]).values()], seriesParameters()];
    const leaders = series.slice(0, MOST_NAMED).map(([first]) => first);
    const label = (trial) => settings(trial, parameters, leaders).join(' ') || `trial ${trial.id}`;
    const named = leaders.slice(0, Math.max(4, MOST_CHARACTERS / label(leaders[0]).length));
    named.sort((a, b) => parameters.map(({ value }) => value(a) - value(b)).find(Boolean) ?? 0);
    const entry = (trial) => swatch(of(trial), label(trial));
    return [named.map(entry), words(series.length > named.length && `and ${whole(series.length - named.length)} more`)];
  }
  return { of, legend };
}

function dimensionColouring(dimension) {
  const { key, name, labels, value } = dimension;
  if (key === 'state') return { of: ({ state }) => colour(state), legend: (trials) => stateLegend(trials.map(({ state }) => state)) };
  const orGrey = (paint) => (trial) => (value(trial) === null ? colour('pruned') : paint(value(trial)));
  if (labels) {
    const entry = (place) => swatch(nthColour(place), labelsOf(dimension, 28)[place]);
    return { of: orGrey(nthColour), legend: (trials) => [...new Set(trials.map(value))].filter((place) => place !== null).sort((a, b) => a - b).slice(0, 30).map(entry) };
  }
  const scale = dimensionScale(dimension, shownTrials(), { room: 0 });
  const ends = dimension.sign < 0 ? scale.range.toReversed() : scale.range;
  const place = placing(scale, ends);
  return { of: orGrey((found) => `rgb(${rampParts(place(found))})`), legend: () => rampLegend(name, ends) };
}

/** As the reader has chosen, or else by `usual`, or else by series. */
function colouring(usual) {
  const dimension = dimensions().byKey.get(address.get('colour')) ?? usual;
  return dimension ? dimensionColouring(dimension) : seriesColouring();
}

function colourMenu() {
  const { state, score, parameters, metrics } = dimensions();
  const options = [state, score, ...parameters, ...metrics].map(({ key, name }) => [key, name]);
  return addressMenu('Colour', 'colour', [['', study.unit], ...options]);
}

/** Whether charts mark this trial as the best, or as a seed of the best. No trial is the best of several problems. */
const isBest = (id) => (study.best_series?.trials.includes(id) ?? id === study.best) && !problemParameter();

const breachLegend = (trials) => words(trials.some(({ breach }) => breach) && `× breaks ${study.require.join(' or ')}`);

const bestLegend = (trials) => trials.some(({ id }) => isBest(id)) && element('span', {}, element('span', { className: 'swatch ring' }), 'best');
