// Smooths scattered results over the unit square, and paints them as filled contours.

const NODES = 41;
const CONTOUR_LEVELS = 10;

/**
 * A weighted mean of the `points`, each `[x, y, height]`, at each node of a grid. `levels` gives for x and y the number
 * of a choice's values, or null for a range. Nothing is smoothed from one value of a choice into the next.
 */
function smoothSurface(points, levels) {
  const [columns, rows] = levels.map((count) => count ?? NODES);
  const node = (place, side) => (levels[side] ? Math.floor(place * levels[side]) : Math.round(place * (NODES - 1)));
  const bins = [...Map.groupBy(points, ([x, y]) => node(x, 0) + columns * node(y, 1))].map(([at, members]) => ({
    column: at % columns,
    row: Math.floor(at / columns),
    count: members.length,
    sum: members.reduce((sum, point) => sum + point[2], 0),
  }));
  // More points can show finer detail. The kernel's long tail fills the gaps between few.
  const width = (NODES - 1) * Math.max(0.07, 0.8 / Math.sqrt(points.length));
  const [heights, gaps] = [new Float64Array(columns * rows), new Float64Array(columns * rows)];
  for (let at = 0; at < heights.length; at++) {
    const [column, row] = [at % columns, Math.floor(at / columns)];
    let [sum, weights, nearest] = [0, 0, Infinity];
    for (const bin of bins) {
      const across = bin.column - column;
      const up = bin.row - row;
      if ((levels[0] && across) || (levels[1] && up)) continue;
      const squared = across * across + up * up;
      const falloff = width * width + squared;
      const weight = 1 / (falloff * falloff * falloff);
      sum += weight * bin.sum;
      weights += weight * bin.count;
      if (squared < nearest) nearest = squared;
    }
    [heights[at], gaps[at]] = [sum / weights, Math.sqrt(nearest) / (NODES - 1)];
  }
  const known = heights.filter(Number.isFinite).sort();
  return { levels, columns, rows, heights, gaps, span: [known[0], known.at(-1)] };
}

/** It fades where no point is near, since there it is a guess. */
function paintSurface({ levels, columns, rows, heights, gaps, span: [low, high] }) {
  const [width, height] = [480, 300];
  const image = new ImageData(width, height);
  const colours = Array.from({ length: CONTOUR_LEVELS }, (_, level) => rampParts(level / (CONTOUR_LEVELS - 1)));
  /** For each pixel along a side, the nodes before and after it, and how far it is between them. */
  const between = (pixels, nodes, isChoice) =>
    Array.from({ length: pixels }, (_, pixel) => {
      const place = ((pixel + 0.5) / pixels) * (isChoice ? nodes : nodes - 1);
      const before = Math.floor(place);
      return isChoice ? { before, after: before, part: 0 } : { before, after: before + 1, part: place - before };
    });
  const [acrosses, ups] = [between(width, columns, levels[0]), between(height, rows, levels[1]).reverse()];
  const along = (field, row, { before, after, part }) => field[row * columns + before] * (1 - part) + field[row * columns + after] * part;
  const at = (field, across, up) => along(field, up.before, across) * (1 - up.part) + along(field, up.after, across) * up.part;
  let pixel = 0;
  for (const up of ups) {
    for (const across of acrosses) {
      const found = at(heights, across, up);
      if (!Number.isNaN(found)) {
        const parts = colours[high - low > 1e-9 ? clamped(Math.floor(((found - low) / (high - low)) * CONTOUR_LEVELS), 0, CONTOUR_LEVELS - 1) : CONTOUR_LEVELS >> 1];
        for (let part = 0; part < 3; part++) image.data[pixel + part] = parts[part];
        image.data[pixel + 3] = 215 * clamped(1.6 - 4 * at(gaps, across, up), 0.2, 1);
      }
      pixel += 4;
    }
  }
  const canvas = element('canvas', { width, height });
  canvas.getContext('2d').putImageData(image, 0, 0);
  return canvas;
}
