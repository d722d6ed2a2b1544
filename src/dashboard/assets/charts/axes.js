// Has uPlot draw the axes and the grid of a chart. uPlot only ever sees places from 0 to 1, so that
// no range is too narrow or too wide for it.

import { shortLabels } from 'tune/base/labels.js';
import { colour } from 'tune/base/theme.js';
import { placing, tickLabels, ticksOf } from 'tune/charts/scales.js';
import uPlot from 'uplot';

const FONT = '11px system-ui, sans-serif';

/** @type {(scale: Scale, ticks: number[], size: number) => uPlot.Axis} */
const axisOf = (scale, ticks, size) => ({
  show: !scale.isHidden,
  stroke: colour('faint'),
  font: FONT,
  labelFont: FONT,
  label: scale.title && shortLabels([scale.title], 44)[0],
  labelSize: 16,
  size,
  ticks: { show: false },
  grid: { stroke: colour('grid'), width: 1 },
  splits: () => ticks.map(placing(scale)),
  filter: (_, places) => places,
  values: () => tickLabels(scale, ticks),
});

/** @type {(scale: Scale, ticks: number[]) => number} */
const longestLabel = (scale, ticks) =>
  Math.max(2, ...tickLabels(scale, ticks).map((label) => label.length));

/**
 * @param {HTMLElement} holder
 * @param {{x: Scale, y: Scale}} scales
 * @param {(chart: uPlot) => void} drawn It is called once the axes are on the canvas.
 */
export function drawAxes(holder, { x, y }, drawn) {
  const { clientWidth: width, clientHeight: height } = holder;
  const yTicks = ticksOf(y, Math.floor(height / (y.spacing ?? 32)));
  const yWidth = 14 + 6.5 * longestLabel(y, yTicks);
  /** @param {number} spacing */
  const xTicksAt = (spacing) => ticksOf(x, Math.floor((width - yWidth) / spacing));
  const xTicks = xTicksAt(x.spacing ?? Math.max(48, 12 + 7 * longestLabel(x, xTicksAt(48))));
  /** @type {() => uPlot.Scale} */
  const unit = () => ({ time: false, range: () => [0, 1] });
  /** @type {uPlot.Options} */
  const options = {
    width,
    height,
    padding: x.isHidden ? [0, 0, 0, 0] : [8, 16, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    select: { show: false, left: 0, top: 0, width: 0, height: 0 },
    scales: { x: unit(), y: unit() },
    axes: [axisOf(x, xTicks, 24), axisOf(y, yTicks, yWidth)],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [drawn] },
  };
  return new uPlot(options, [x.range, y.range], (chart, start) => {
    holder.prepend(chart.root);
    start();
  });
}
