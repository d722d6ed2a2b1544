// Draws the marks of a chart on a canvas, and finds the one that is pointed at.

import { clamped } from 'tune/base/format.js';
import { colour } from 'tune/base/theme.js';

/** @typedef {CanvasRenderingContext2D} Pen */

/** A dot that has no place in the frame is drawn this many pixels inside its edge. */
const EDGE = 4;

/** @type {(pen: Pen, frame: Frame, line: Polyline) => void} */
function trace(pen, frame, { x, y }) {
  pen.moveTo(frame.x(x[0]), frame.y(y[0]));
  for (let index = 1; index < x.length; index++) pen.lineTo(frame.x(x[index]), frame.y(y[index]));
}

/** @type {(pen: Pen, at: Pixel, reach: number) => void} */
function cross(pen, { x, y }, reach) {
  pen.beginPath();
  for (const slope of [reach, -reach]) {
    pen.moveTo(x - reach, y - slope);
    pen.lineTo(x + reach, y + slope);
  }
  pen.stroke();
}

/** @type {(pen: Pen, at: Pixel, corners: [right: number, down: number][]) => void} */
function polygon(pen, { x, y }, corners) {
  pen.beginPath();
  for (const [right, down] of corners) pen.lineTo(x + right, y + down);
  pen.fill();
}

/** @type {(pen: Pen, frame: Frame, line: LineMark, isLit: boolean) => void} */
function drawLine(pen, frame, line, isLit) {
  const { x, y, full, dash, isStopped } = line;
  const width = isLit ? 2.25 : (line.width ?? 1);
  /** @type {(part: Polyline, lineWidth: number) => void} */
  const stroke = (part, lineWidth) => {
    pen.lineWidth = lineWidth;
    pen.beginPath();
    trace(pen, frame, part);
    pen.stroke();
  };
  if (dash) pen.setLineDash(dash);
  stroke(line, full ? 0.4 * width : width);
  if (full) stroke({ x: x.slice(...full), y: y.slice(...full) }, width);
  if (dash) pen.setLineDash([]);
  if (isStopped) {
    pen.globalAlpha = Math.min(1, 2 * pen.globalAlpha);
    cross(pen, { x: frame.x(x[x.length - 1]), y: frame.y(y[y.length - 1]) }, 3);
  } else if (x.length === 1) {
    drawDot(pen, frame, { kind: 'dot', x: x[0], y: y[0], colour: line.colour }, isLit);
  }
}

/** @type {(pen: Pen, frame: Frame, band: BandMark) => void} */
function drawBand(pen, frame, { x, y, spread }) {
  const upper = y.map((mean, index) => mean + spread[index]);
  const lower = y.map((mean, index) => mean - spread[index]);
  pen.beginPath();
  trace(pen, frame, { x: [...x, ...x.toReversed()], y: [...upper, ...lower.reverse()] });
  pen.fill();
}

/**
 * Where a dot is drawn. One whose value is off the scale stays at the edge, so that it is not lost:
 * `beyond` is then -1 above the frame and 1 below it.
 * @param {Frame} frame
 * @param {DotMark} dot
 */
function placeOf(frame, dot) {
  const x = frame.x(dot.x);
  if (dot.y === null) return { x, y: frame.height - EDGE, beyond: 0 };
  const y = frame.y(dot.y);
  if (frame.isZoomed || (y >= 0 && y <= frame.height)) return { x, y, beyond: 0 };
  return { x, y: clamped(y, EDGE, frame.height - EDGE), beyond: Math.sign(y) };
}

/** @type {(pen: Pen, frame: Frame, dot: DotMark, isLit: boolean) => void} */
function drawDot(pen, frame, dot, isLit) {
  const at = placeOf(frame, dot);
  const shape = isLit ? 'ring' : (dot.shape ?? 'disc');
  const radius = isLit ? 7 : (dot.radius ?? 3);
  if (at.beyond && !isLit) {
    const tip = EDGE * at.beyond;
    polygon(pen, at, [
      [-EDGE, -tip],
      [EDGE, -tip],
      [0, tip],
    ]);
  } else if (shape === 'diamond') {
    const reach = radius + 1;
    polygon(pen, at, [
      [-reach, 0],
      [0, -reach],
      [reach, 0],
      [0, reach],
    ]);
  } else if (radius < 2) {
    // Thousands of squares are much quicker than as many circles, and look the same when small.
    pen.fillRect(at.x - radius, at.y - radius, 2 * radius, 2 * radius);
  } else {
    pen.lineWidth = isLit ? 2 : (dot.width ?? 1.25);
    if (shape === 'cross') return cross(pen, at, radius);
    if (shape === 'square')
      return pen.strokeRect(at.x - radius, at.y - radius, 2 * radius, 2 * radius);
    pen.beginPath();
    pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
    if (shape === 'ring') pen.stroke();
    else pen.fill();
  }
}

/** @type {(pen: Pen, frame: Frame, box: BoxMark) => void} */
function drawBox(pen, frame, { x, y }) {
  const [left, top] = [frame.x(x[0]), frame.y(y[1])];
  const width = frame.x(x[1]) - left;
  // A gap tells a box from the next, where there is room for one.
  pen.fillRect(left, top, Math.max(width > 3 ? width - 1 : width, 0.5), frame.y(y[0]) - top);
}

/** @type {(pen: Pen, frame: Frame, area: AreaMark) => void} */
function drawArea(pen, frame, { outlines }) {
  pen.beginPath();
  for (const outline of outlines) trace(pen, frame, outline);
  pen.fill('evenodd');
}

/**
 * Its text is left out if it would run into that of the rule before, which reaches to `taken`.
 * Returns how far the texts reach now.
 * @type {(pen: Pen, frame: Frame, rule: RuleMark, taken: number) => number}
 */
function drawRule(pen, frame, rule, taken) {
  const x = frame.x(rule.x);
  pen.lineWidth = 1;
  pen.setLineDash([3, 4]);
  pen.beginPath();
  pen.moveTo(x, 0);
  pen.lineTo(x, frame.height);
  pen.stroke();
  pen.setLineDash([]);
  if (x <= taken || x > frame.width) return taken;
  const { width } = pen.measureText(rule.text);
  const left = x + width + 4 > frame.width ? x - width - 4 : x + 4;
  // A halo lets the text be read over lines.
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colour('card'), lineWidth: 4 });
  pen.strokeText(rule.text, left, 8);
  pen.fillText(rule.text, left, 8);
  return x + width + 6;
}

/**
 * @param {Pen} pen
 * @param {Frame} frame
 * @param {Mark[]} marks
 * @param {boolean} isLit They are those of the trial that is picked out, drawn over the chart.
 */
export function drawMarks(pen, frame, marks, isLit) {
  pen.font = '11px system-ui, sans-serif';
  pen.textAlign = 'left';
  pen.textBaseline = 'middle';
  pen.lineJoin = 'round';
  let taken = -1;
  /** @type {Mark | undefined} */
  let previous;
  for (const mark of marks) {
    // Setting a colour takes longer than drawing a dot.
    const keptPen = previous?.kind === 'dot' || previous?.kind === 'box';
    if (!keptPen || mark.colour !== previous?.colour || mark.alpha !== previous.alpha) {
      pen.fillStyle = isLit ? colour('text') : mark.colour;
      pen.strokeStyle = pen.fillStyle;
      pen.globalAlpha = isLit ? 1 : (mark.alpha ?? 1);
    }
    if (mark.kind === 'dot') drawDot(pen, frame, mark, isLit);
    else if (mark.kind === 'line') drawLine(pen, frame, mark, isLit);
    else if (mark.kind === 'box') drawBox(pen, frame, mark);
    else if (mark.kind === 'band') drawBand(pen, frame, mark);
    else if (mark.kind === 'area') drawArea(pen, frame, mark);
    else taken = drawRule(pen, frame, mark, taken);
    previous = mark;
  }
}

/** @type {(at: Pixel, from: Pixel, to: Pixel) => number} */
function distanceToSegment(at, from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((at.x - from.x) * dx + (at.y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const part = clamped(along, 0, 1);
  return Math.hypot(at.x - from.x - part * dx, at.y - from.y - part * dy);
}

/** @type {(frame: Frame, line: Polyline, at: Pixel, reach: number) => number} */
function distanceToLine(frame, { x, y }, at, reach) {
  let nearest = Infinity;
  let from = { x: frame.x(x[0]), y: frame.y(y[0]) };
  for (let index = 0; index < x.length && from.x - reach < at.x; index++) {
    const to = { x: frame.x(x[index]), y: frame.y(y[index]) };
    if (at.x < to.x + reach) nearest = Math.min(nearest, distanceToSegment(at, from, to));
    from = to;
  }
  return nearest;
}

/** @type {(frame: Frame, mark: Mark, at: Pixel, reach: number) => number} */
function distanceTo(frame, mark, at, reach) {
  if (mark.kind === 'line') return distanceToLine(frame, mark, at, reach);
  if (mark.kind === 'dot') {
    const { x, y } = placeOf(frame, mark);
    return Math.hypot(x - at.x, y - at.y);
  }
  if (mark.kind !== 'box') return Infinity;
  const x = clamped(at.x, frame.x(mark.x[0]), frame.x(mark.x[1]));
  const y = clamped(at.y, frame.y(mark.y[1]), frame.y(mark.y[0]));
  return Math.hypot(x - at.x, y - at.y);
}

/**
 * The topmost of the nearest marks of trials, within `reach` of a pixel.
 * @type {(frame: Frame, marks: Mark[], at: Pixel, reach: number) => Mark | null}
 */
export function markNear(frame, marks, at, reach) {
  let [found, nearest] = [/** @type {Mark | null} */ (null), reach];
  for (const mark of marks) {
    if (mark.trial === undefined) continue;
    const distance = distanceTo(frame, mark, at, reach);
    if (distance <= nearest) [found, nearest] = [mark, distance];
  }
  return found;
}

/**
 * The trials that have a value above or below the frame.
 * @param {Frame} frame
 * @param {Mark[]} marks
 */
export function trialsOffScale(frame, marks) {
  /** @param {number} value */
  const isOff = (value) => Math.abs(frame.y(value) - frame.height / 2) > frame.height / 2 + 0.5;
  /** @param {Mark} mark */
  const leavesFrame = (mark) => {
    if (mark.kind === 'dot') return mark.y !== null && isOff(mark.y);
    return mark.kind === 'line' && mark.y.some(isOff);
  };
  const off = marks.filter((mark) => mark.trial !== undefined && leavesFrame(mark));
  return new Set(off.map(({ trial }) => trial));
}
