// Turns heights over two parameters into marks: filled contours, or a tile for each cell of a grid.

import { ascending, extent, range, sort } from 'd3-array';
import { contours } from 'd3-contour';
import { colour } from 'tune/base/theme.js';
import { rampColour } from 'tune/charts/colours.js';
import { valueAt } from 'tune/charts/scales.js';
import { meanOf } from 'tune/data/band.js';

/** @typedef {{marks: Mark[], low: number, high: number}} Relief The ramp spans `low` to `high`. */

const LEVELS = 10;

/** A veil of the page's colour lies over the cells that have more doubt than each of these. */
const VEILS = [0.45, 0.6, 0.75, 0.9];

/**
 * @param {import('tune/data/surface.js').Surface} surface
 * @param {{x: Scale, y: Scale}} scales
 * @returns {Relief}
 */
export function filledContours({ columns, rows, heights, doubts }, scales) {
  const tracer = contours().size([columns, rows]);
  /** @type {(field: number[], threshold: number, paint: string, alpha?: number) => AreaMark} */
  const areaAbove = (field, threshold, paint, alpha) => {
    const rings = tracer.contour(field, threshold).coordinates.flat();
    const outlines = rings.map((ring) => ({
      x: ring.map(([column]) => valueAt(scales.x, column / columns)),
      y: ring.map(([, row]) => valueAt(scales.y, row / rows)),
    }));
    return { kind: 'area', outlines, colour: paint, alpha };
  };
  const [low = 0, high = 0] = extent(heights);
  const isFlat = high - low < 1e-9;
  const levels = range(isFlat ? 1 : LEVELS).map((level) => {
    const paint = rampColour(isFlat ? 0.5 : level / (LEVELS - 1));
    return areaAbove(heights, low + ((high - low) * level) / LEVELS, paint);
  });
  const veils = VEILS.map((doubt) => areaAbove(doubts, doubt, colour('card'), 0.33));
  return { marks: [...levels, ...veils], low, high };
}

/**
 * A function from each of these places to the values that its tile spans: halfway to its
 * neighbours.
 * @param {number[]} places
 * @param {Scale} scale
 * @returns {(place: number) => Span}
 */
function tileSpans(places, scale) {
  const distinct = sort(new Set(places), ascending);
  const middles = distinct.slice(1).map((place, index) => (distinct[index] + place) / 2);
  const edges = [0, ...middles, 1].map((place) => valueAt(scale, place));
  const indices = new Map(distinct.map((place, index) => [place, index]));
  return (place) => {
    const index = indices.get(place) ?? 0;
    return [edges[index], edges[index + 1]];
  };
}

/**
 * A grid has a result at each crossing, so nothing needs smoothing, which could change their order.
 * @param {import('tune/data/surface.js').SurfacePoint[]} points
 * @param {{x: Scale, y: Scale}} scales
 * @param {{x: number[], y: number[]}} places Those of all the grid's cells, with a result or not.
 * @returns {Relief}
 */
export function tiles(points, scales, places) {
  const [across, up] = [tileSpans(places.x, scales.x), tileSpans(places.y, scales.y)];
  const cells = [...Map.groupBy(points, ({ x, y }) => `${x} ${y}`).values()].map((members) => ({
    ...members[0],
    height: meanOf(members.map(({ height }) => height)),
  }));
  const [low = 0, high = 0] = extent(cells, ({ height }) => height);
  /** @type {BoxMark[]} */
  const marks = cells.map(({ x, y, height }) => ({
    kind: 'box',
    x: across(x),
    y: up(y),
    colour: rampColour(high > low ? (height - low) / (high - low) : 0.5),
  }));
  return { marks, low, high };
}
