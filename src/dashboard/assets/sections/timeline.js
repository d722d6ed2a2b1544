// What each slot was doing, and when.

import { fill, find } from 'tune/base/dom.js';
import { clamped, duration } from 'tune/base/format.js';
import { shortLabels } from 'tune/base/labels.js';
import { colour } from 'tune/base/theme.js';
import { stateLegend } from 'tune/charts/colours.js';
import { Plot } from 'tune/charts/plot.js';
import { choiceScale, timeScale } from 'tune/charts/scales.js';
import { shownTrials, whyEmpty } from 'tune/data/filters.js';
import { study } from 'tune/data/study.js';

const plot = new Plot(find('#timeline .plot'));

/** @type {(bar: Bar) => BoxMark} */
function boxOf([lane, start, end, trial, outcome, run]) {
  const { lanes } = study.timeline;
  const row = lanes.length - 1 - lane;
  return {
    kind: 'box',
    x: [start, end],
    y: [row - 0.36, row + 0.36],
    trial,
    run,
    note: () => `${lanes[lane]}: ${outcome}, ${duration(end - start)}`,
    colour: colour(outcome),
    alpha: 0.9,
  };
}

export function showTimeline() {
  const shown = new Set(shownTrials().map(({ id }) => id));
  const { lanes } = study.timeline;
  const bars = study.timeline.bars.filter(([, , , trial]) => shown.has(trial));
  plot.holder.style.minHeight = `${clamped(50 + 14 * lanes.length, 240, 560)}px`;
  plot.show({
    title: 'Slots over time',
    x: timeScale(study.seconds, 'running time'),
    y: { ...choiceScale(shortLabels(lanes, 18).toReversed()), spacing: 16 },
    marks: bars.map(boxOf),
    empty: whyEmpty('No run has started.'),
  });
  fill('#timeline .legend', stateLegend(bars.map(([, , , , outcome]) => outcome)));
}
