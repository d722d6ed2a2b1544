// Smooths scattered results over the unit square.

import { meanOf } from 'tune/data/band.js';

/** @typedef {{x: number, y: number, height: number}} SurfacePoint */

/**
 * Values at the middles of `columns` by `rows` equal cells, row by row from the bottom.
 * @typedef {object} Surface
 * @property {number} columns
 * @property {number} rows
 * @property {number[]} heights NaN where nothing is known.
 * @property {number[]} doubts From 0 where there are results, to 1 where the height is a guess.
 */

const CELLS = 48;

/** A cell this share of a side away from every point is a guess. */
const FAR = 0.35;

/**
 * One side of the square. Each value of a choice has a strip of whole cells to itself.
 * @param {number | undefined} choices
 */
function sideOf(choices) {
  const strip = choices ? Math.max(3, Math.round(CELLS / choices)) : 1;
  const cells = choices ? choices * strip : CELLS;
  return {
    cells,
    /** @param {number} place */
    cellAt(place) {
      const cell = Math.min(cells - 1, Math.floor(place * cells));
      return cell - (cell % strip);
    },
    /**
     * Nothing is smoothed from one value of a choice into the next.
     * @type {(from: number, to: number) => number}
     */
    distance(from, to) {
      if (!choices) return (to - from) / cells;
      return Math.floor(from / strip) === Math.floor(to / strip) ? 0 : Infinity;
    },
  };
}

/**
 * A mean of the points at each cell, weighted by their nearness.
 * @param {SurfacePoint[]} points
 * @param {{x: number | undefined, y: number | undefined}} choices The number of a choice's values.
 * @returns {Surface}
 */
export function smoothSurface(points, choices) {
  const [across, up] = [sideOf(choices.x), sideOf(choices.y)];
  const byCell = Map.groupBy(points, ({ x, y }) => across.cellAt(x) + across.cells * up.cellAt(y));
  const bins = [...byCell].map(([at, members]) => ({
    column: at % across.cells,
    row: Math.floor(at / across.cells),
    count: members.length,
    mean: meanOf(members.map(({ height }) => height)),
  }));
  // More points can show finer detail. The kernel's long tail fills the gaps between few.
  const width = Math.min(0.15, Math.max(0.07, 0.8 / Math.sqrt(points.length)));
  /** @type {Surface} */
  const surface = { columns: across.cells, rows: up.cells, heights: [], doubts: [] };
  for (let row = 0; row < up.cells; row++) {
    for (let column = 0; column < across.cells; column++) {
      let [sum, weights, nearest] = [0, 0, Infinity];
      for (const bin of bins) {
        const [dx, dy] = [across.distance(column, bin.column), up.distance(row, bin.row)];
        const squared = dx * dx + dy * dy;
        const falloff = width * width + squared;
        const weight = bin.count / (falloff * falloff * falloff);
        sum += weight * bin.mean;
        weights += weight;
        if (squared < nearest) nearest = squared;
      }
      surface.heights.push(sum / weights);
      surface.doubts.push(Math.min(1, Math.sqrt(nearest) / FAR));
    }
  }
  return surface;
}
