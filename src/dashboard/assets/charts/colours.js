// The colour of each trial. By default it depends on nothing but the trial's series, so it stays
// while ranks change.

import { ascending, range, sort } from 'd3-array';
import * as address from 'tune/base/address.js';
import { element, entry, present, swatch } from 'tune/base/dom.js';
import { clamped, number, tellingDigits, whole } from 'tune/base/format.js';
import { colour, isDark } from 'tune/base/theme.js';
import { dimensionScale, placing } from 'tune/charts/scales.js';
import { dimensionByKey } from 'tune/data/dimensions.js';
import { shownTrials } from 'tune/data/filters.js';
import { labelsOf, settings } from 'tune/data/names.js';
import { seriesNumbers, seriesParameters } from 'tune/data/series.js';
import { remembered, study } from 'tune/data/study.js';

/**
 * After the theme's own colours, hues follow by the golden angle, so that neighbours differ most.
 */
const palette = remembered(() => {
  const further = range(89).map((index) => {
    const lightness = (isDark() ? 0.68 : 0.5) + 0.06 * (index % 3);
    return `oklch(${lightness.toFixed(2)} 0.15 ${((index * 137.5) % 360).toFixed(1)})`;
  });
  return [...colour('series').split(' '), ...further];
}, isDark);

/** @param {number} index */
export const nthColour = (index) => palette()[index % palette().length];

const RAMP_STEPS = 64;

/** The theme's ramp from worst to best. */
const ramp = remembered(() => {
  const stops = colour('ramp')
    .split(' ')
    .map((hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16)));
  return range(RAMP_STEPS + 1).map((step) => {
    const place = (step / RAMP_STEPS) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    const parts = stops[below].map(
      (part, index) => part + (place - below) * (stops[below + 1][index] - part),
    );
    return `rgb(${parts.map(Math.round)})`;
  });
}, isDark);

/** @param {number} place From 0 for the worst to 1 for the best. */
export const rampColour = (place) => ramp()[Math.round(RAMP_STEPS * clamped(place || 0, 0, 1))];

/**
 * @param {string} name
 * @param {(number | string)[]} ends The values, or the words, at the worst and the best end.
 */
export function rampLegend(name, ends) {
  const numbers = ends.filter((end) => typeof end === 'number');
  const digits = tellingDigits(numbers, number, 3);
  const [worst, best] = ends.map((end) => (typeof end === 'number' ? number(end, digits) : end));
  const background = `linear-gradient(90deg, ${colour('ramp').split(' ')})`;
  const bar = element('span', { className: 'ramp', style: { background } });
  return entry(`${name}: ${worst}`, bar, best);
}

const OUTCOMES = 'completed pruned running confirmation waiting interrupted failed'.split(' ');

/**
 * A legend's entry for each of these states that occurs, in one fixed order.
 * @param {string[]} states
 */
export function stateLegend(states) {
  const met = new Set(states);
  return OUTCOMES.filter((state) => met.has(state)).map((state) => swatch(colour(state), state));
}

/** @type {(entries: HTMLElement[], total: number) => Content} */
const withRest = (entries, total) => [
  entries,
  total > entries.length && entry(`and ${whole(total - entries.length)} more`),
];

const MOST_NAMED_SERIES = 16;
const MOST_LEGEND_CHARACTERS = 500;
const MOST_NAMED_VALUES = 30;

/** @returns {Colouring} */
export function seriesColouring() {
  const [numbers, colours] = [seriesNumbers(), palette()];
  /** @param {Trial} trial */
  const of = ({ id }) => colours[numbers[id] % colours.length];
  /** @param {Trial[]} trials */
  function legend(trials) {
    if (!study.isGrid) return entry('each trial keeps its colour');
    const parameters = seriesParameters();
    const series = [...Map.groupBy(trials, ({ id }) => numbers[id]).values()];
    const leaders = series.slice(0, MOST_NAMED_SERIES).map(([first]) => first);
    /** @param {Trial} trial */
    const label = (trial) => settings(trial, parameters, leaders).join(' ') || `trial ${trial.id}`;
    const fitting = Math.max(4, MOST_LEGEND_CHARACTERS / label(leaders[0]).length);
    const named = leaders.slice(0, fitting).sort((a, b) => {
      const orders = parameters.map(({ value }) => (value(a) ?? -1) - (value(b) ?? -1));
      return orders.find((order) => order !== 0) ?? 0;
    });
    const entries = named.map((trial) => swatch(of(trial), label(trial)));
    return withRest(entries, series.length);
  }
  return { of, legend };
}

/** @type {Colouring} */
const STATE_COLOURING = {
  of: ({ state }) => colour(state),
  legend: (trials) => stateLegend(trials.map(({ state }) => state)),
};

/**
 * @param {Dimension} dimension
 * @returns {Colouring}
 */
function dimensionColouring(dimension) {
  if (dimension.key === 'state') return STATE_COLOURING;
  const { name, value } = dimension;
  /** @type {(paint: (value: number) => string) => Colouring['of']} */
  const orGrey = (paint) => (trial) => {
    const found = value(trial);
    return found === null ? colour('pruned') : paint(found);
  };
  if (dimension.labels) {
    /** @param {Trial[]} trials */
    const legend = (trials) => {
      const places = sort(new Set(present(trials.map(value))), ascending);
      const entries = places
        .slice(0, MOST_NAMED_VALUES)
        .map((place) => swatch(nthColour(place), labelsOf(dimension, 28)[place]));
      return withRest(entries, places.length);
    };
    return { of: orGrey(nthColour), legend };
  }
  const scale = dimensionScale(dimension, shownTrials(), { room: 0 });
  const [low, high] = scale.range;
  /** @type {Span} */
  const ends = dimension.sign === -1 ? [high, low] : [low, high];
  const place = placing({ ...scale, range: ends });
  return {
    of: orGrey((found) => rampColour(place(found))),
    legend: (trials) => trials.some((trial) => value(trial) !== null) && rampLegend(name, ends),
  };
}

/**
 * As the reader has chosen, or else by `usual`, or else by series.
 * @param {Dimension} [usual]
 */
export function colouring(usual) {
  const dimension = dimensionByKey(address.get('colour')) ?? usual;
  return dimension ? dimensionColouring(dimension) : seriesColouring();
}
