// A contour of the score, or of the chosen metric, over any two parameters.

import { bisectLeft, bisectRight, cross, quantileSorted } from 'd3-array';
import * as address from 'tune/base/address.js';
import { labelledMenu, optionByName } from 'tune/base/controls.js';
import { entry, fill, find, present } from 'tune/base/dom.js';
import { counted, number } from 'tune/base/format.js';
import { colour, isDark } from 'tune/base/theme.js';
import { rampLegend } from 'tune/charts/colours.js';
import { filledContours, tiles } from 'tune/charts/contours.js';
import { Plot } from 'tune/charts/plot.js';
import { bottomScale, dimensionScale, placing } from 'tune/charts/scales.js';
import {
  bestLegend,
  isFailure,
  isOutdated,
  leftOutLegend,
  sampleLegend,
  shapeLegend,
  spreadOut,
  trialDots,
} from 'tune/charts/trials.js';
import { meanOf } from 'tune/data/band.js';
import { dimensions, likelySign, measure } from 'tune/data/dimensions.js';
import { filterKey, shownTrials, whyEmpty } from 'tune/data/filters.js';
import { nameOf } from 'tune/data/names.js';
import { sample } from 'tune/data/sample.js';
import { environment } from 'tune/data/series.js';
import { remembered, study } from 'tune/data/study.js';
import { smoothSurface } from 'tune/data/surface.js';

const MOST_DOTS = 400;

const plot = new Plot(find('#contour .plot'));

/**
 * The parameters by their importance when the page opened. The order stays, so that the chart does
 * not change under the reader.
 * @type {string[] | undefined}
 */
let importantFirst;

function chosenPair() {
  const { parameters } = dimensions();
  /** @param {string | null} wanted */
  const named = (wanted) => parameters.find(({ name }) => name === wanted);
  importantFirst ??= study.advice.importance.map(({ name }) => name);
  const byImportance = [...present(importantFirst.map(named)), ...parameters];
  const ranges = byImportance.filter(
    ({ labels, is_derived, values }) => !labels && !is_derived && !values.includes(null),
  );
  /** @param {Parameter | undefined} taken */
  const firstBut = (taken) => [...ranges, ...byImportance].filter((one) => one !== taken)[0];
  const y = named(address.get('y'));
  const x = named(address.get('x')) ?? firstBut(y);
  return { x, y: y && y !== x ? y : firstBut(x) };
}

function chosenScales() {
  const { x, y } = chosenPair();
  return {
    x: bottomScale(x, plot.holder.clientWidth, { title: nameOf(x, 40), room: 0.03 }),
    y: dimensionScale(y, [], { title: nameOf(y, 40), room: 0.03 }),
  };
}

/**
 * What a trial adds to the contour. The result of a pruned or an extended trial is from another
 * step, and so does not compare with the others.
 * @type {(trial: Trial, result: Dimension) => number | null}
 */
function comparableResult(trial, result) {
  if (isFailure(trial) || isOutdated(trial) || trial.max_step !== undefined) return null;
  if (trial.state !== 'pruned') return result.value(trial);
  return result.kind === 'score' ? (trial.projected ?? null) : null;
}

/** The mean result at each pair of values, on each environment. */
function meanResults() {
  const [pair, result] = [chosenPair(), measure()];
  const known = shownTrials().flatMap((trial) => {
    const [x, y, value] = [
      pair.x.value(trial),
      pair.y.value(trial),
      comparableResult(trial, result),
    ];
    if (x === null || y === null || value === null) return [];
    return { x, y, value, problem: environment()?.value(trial) };
  });
  const places = Map.groupBy(known, ({ x, y, problem }) => `${x} ${y} ${problem}`);
  const means = [...places.values()].map((members) => ({
    ...members[0],
    value: meanOf(members.map(({ value }) => value)),
  }));
  return { means, count: known.length };
}

/** Ranks stand in for values, so that one diverged run does not colour the whole chart. */
function reliefOfResults() {
  const [pair, scales, result] = [chosenPair(), chosenScales(), measure()];
  const { means, count } = meanResults();
  if (means.length < 2) return null;
  const sign = likelySign(result) ?? 1;
  /** @param {typeof means} some */
  const worstFirst = (some) => some.map(({ value }) => sign * value).sort((a, b) => a - b);
  const [across, up] = [placing(scales.x), placing(scales.y)];
  const points = [...Map.groupBy(means, ({ problem }) => problem).values()].flatMap((own) => {
    const ordered = worstFirst(own);
    return own.map(({ x, y, value }) => {
      const rank = (bisectLeft(ordered, sign * value) + bisectRight(ordered, sign * value) - 1) / 2;
      return { x: across(x), y: up(y), height: rank / Math.max(1, own.length - 1) };
    });
  });
  const { marks, low, high } = study.isGrid
    ? tiles(points, scales, {
        x: present(pair.x.values).map(across),
        y: present(pair.y.values).map(up),
      })
    : filledContours(
        smoothSurface(points, { x: pair.x.labels?.length, y: pair.y.labels?.length }),
        scales,
      );
  const ordered = worstFirst(means);
  const ends = [low, high].map((share) => sign * (quantileSorted(ordered, share) ?? 0));
  const problem = environment();
  const legend = () => [
    problem
      ? rampLegend(
          `${result.name} on its ${problem.name}`,
          likelySign(result) ? ['worse', 'better'] : ['lower', 'higher'],
        )
      : rampLegend(`${study.isGrid ? 'mean' : 'typical'} ${result.name}`, ends),
    !study.isGrid && entry(`smoothed over ${counted(count, 'trial')}, and pale far from them`),
    shownTrials().some(
      (trial) => trial.state === 'pruned' && comparableResult(trial, result) !== null,
    ) && entry('a pruned trial counts with the score that its pace suggests'),
  ];
  return { marks, legend };
}

/** The model knows the score alone, and has learnt from all trials, whatever the filter says. */
function chosenSlice() {
  const { x, y } = chosenPair();
  if (measure().kind !== 'score' || shownTrials().length < study.trials.length) return undefined;
  return study.slices.find(({ names }) => names.includes(x.name) && names.includes(y.name));
}

/** @param {Slice} slice */
function reliefOfModel({ names, stops, scores }) {
  const [pair, scales, result] = [chosenPair(), chosenScales(), measure()];
  const [across, up] = [placing(scales.x), placing(scales.y)];
  const sign = likelySign(result) ?? 1;
  const points = cross(...stops).map((values, index) => {
    const [x, y] = names[0] === pair.x.name ? values : values.toReversed();
    return { x: across(x), y: up(y), height: sign * scores[index] };
  });
  const tried = meanResults().means.map(({ x, y }) => ({ x: across(x), y: up(y), height: 0 }));
  const choices = { x: pair.x.labels?.length, y: pair.y.labels?.length };
  const { doubts } = smoothSurface(tried, choices);
  const { marks, low, high } = filledContours(
    { ...smoothSurface(points, choices), doubts },
    scales,
  );
  const others = dimensions().parameters.length > 2 ? " with the best trial's other values" : '';
  const legend = () => [
    // The model takes all ruinous scores for one.
    rampLegend(`expected ${result.name}`, [`${number(sign * low, 3)} or worse`, sign * high]),
    entry(`by the search's model${others}, and pale far from any trial`),
  ];
  return { marks, legend };
}

function chosenRelief() {
  const slice = chosenSlice();
  return slice ? reliefOfModel(slice) : reliefOfResults();
}

/** It is slow to work out, and most changes of the view leave it as it is. */
const relief = remembered(chosenRelief, () => {
  const { x, y } = chosenPair();
  return JSON.stringify([filterKey(), x.key, y.key, measure().key, isDark()]);
});

/**
 * A dot must show on the lightest contour and on the darkest.
 * @param {DotMark} dot
 * @returns {DotMark[]}
 */
function outlined(dot) {
  if (dot.radius !== 3) return [dot];
  const under = { kind: dot.kind, x: dot.x, y: dot.y, colour: colour('card'), radius: 3.25 };
  return [under, { ...dot, radius: 2.25, width: 1, alpha: 1 }];
}

/**
 * Choosing the other side's parameter swaps the two.
 * @type {(label: string, side: 'x' | 'y', otherSide: 'x' | 'y') => HTMLElement}
 */
function sideMenu(label, side, otherSide) {
  const pair = chosenPair();
  const [own, other] = [pair[side].name, pair[otherSide].name];
  return labelledMenu(label, dimensions().parameters.map(optionByName), own, (name) =>
    address.set({ [side]: name, [otherSide]: name === other ? own : other }),
  );
}

export function showContour() {
  const hasResults = study.trials.some((trial) => trial.score || isFailure(trial));
  find('#contour').hidden = dimensions().parameters.length < 2 || !hasResults;
  if (find('#contour').hidden) return;
  const [{ x, y }, result] = [chosenPair(), measure()];
  const placed = shownTrials().filter(
    (trial) => x.value(trial) !== null && y.value(trial) !== null,
  );
  const trials = placed.filter((trial) => result.value(trial) !== null || isFailure(trial));
  const uncoloured = trials.filter(
    (trial) => !isFailure(trial) && comparableResult(trial, result) === null,
  ).length;
  const drawn = sample(trials, MOST_DOTS);
  const dots = trialDots(drawn, {
    x: spreadOut(x),
    y: spreadOut(y, 0.56984),
    paint: () => colour('text'),
  });
  plot.show({
    title: `Contour of ${result.name}`,
    ...chosenScales(),
    marks: [...(relief()?.marks ?? []), ...dots.flatMap(outlined)],
    empty: whyEmpty(`No trial with both parameters has a ${result.name}.`),
  });
  fill('#contour .controls', sideMenu('Across', 'x', 'y'), sideMenu('Up', 'y', 'x'));
  fill(
    '#contour .legend',
    relief()?.legend() ?? (trials.length > 0 && entry('too few results for a contour')),
    uncoloured > 0 &&
      !chosenSlice() &&
      entry(
        `not in the colours: ${counted(uncoloured, study.unit)} with a result that does not compare`,
      ),
    bestLegend(drawn),
    shapeLegend(drawn),
    sampleLegend(drawn.length, trials.length, 'dot'),
    leftOutLegend(shownTrials().length - placed.length, 'without both parameters'),
    leftOutLegend(placed.length - trials.length, `with no ${result.name}`),
  );
}
