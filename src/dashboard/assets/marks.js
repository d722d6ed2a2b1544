// What charts are made of. Each kind of mark can draw itself, and those with a `trial` can be pointed at.
// `frame` turns values into pixels with `x` and `y`, and has the `width` and `height` of the plotting area.

function trace(pen, frame, xs, ys) {
  for (let index = 0; index < xs.length; index++) pen.lineTo(frame.x(xs[index]), frame.y(ys[index]));
}

function cross(pen, x, y, reach) {
  pen.beginPath();
  for (const slope of [reach, -reach]) {
    pen.moveTo(x - reach, y - slope);
    pen.lineTo(x + reach, y + slope);
  }
  pen.stroke();
}

function distanceToSegment(x, y, x0, y0, x1, y1) {
  const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
  const part = Math.max(0, Math.min(1, along));
  return Math.hypot(x - x0 - part * (x1 - x0), y - y0 - part * (y1 - y0));
}

const KINDS = {
  /** `x` and `y` are lists. A cross at the `end` shows a run that was stopped. Outside the slice `full`, the line is thin. */
  line: {
    draw(pen, frame, { x, y, width = 1, end, full }, isLit) {
      const [endX, endY] = [frame.x(x.at(-1)), frame.y(y.at(-1))];
      const stroke = (share, slice = []) => {
        pen.lineWidth = share * (isLit ? 2.25 : width);
        pen.beginPath();
        trace(pen, frame, x.slice(...slice), y.slice(...slice));
        pen.stroke();
      };
      if (full) stroke(0.4);
      stroke(1, full);
      if (end) {
        pen.globalAlpha = Math.min(1, 2 * pen.globalAlpha);
        cross(pen, endX, endY, 3);
      }
      if (x.length === 1 && !end) KINDS.dot.draw(pen, frame, { x: x[0], y: y[0] }, isLit);
    },
    distance(frame, { x, y }, atX, atY) {
      let [nearest, x0, y0] = [Infinity, frame.x(x[0]), frame.y(y[0])];
      for (let index = 0; index < x.length; index++) {
        const [x1, y1] = [frame.x(x[index]), frame.y(y[index])];
        if (x0 - 30 < atX && atX < x1 + 30) nearest = Math.min(nearest, distanceToSegment(atX, atY, x0, y0, x1, y1));
        [x0, y0] = [x1, y1];
      }
      return nearest;
    },
  },

  /** The area within `spread` of a line. */
  band: {
    draw(pen, frame, { x, y, spread }) {
      pen.beginPath();
      trace(pen, frame, x, y.map((mean, index) => mean + spread[index]));
      trace(pen, frame, [...x].reverse(), y.map((mean, index) => mean - spread[index]).reverse());
      pen.fill();
    },
  },

  dot: {
    keepsPen: true,
    draw(pen, frame, { x, y, radius = 3, isHollow, isCross, width = 1.25 }, isLit) {
      // Thousands of squares are much quicker than thousands of circles, and look the same when small.
      if (radius < 2 && !isLit) return pen.fillRect(frame.x(x) - radius, frame.y(y) - radius, 2 * radius, 2 * radius);
      pen.lineWidth = isLit ? 2 : width;
      if (isCross && !isLit) return cross(pen, frame.x(x), frame.y(y), radius);
      pen.beginPath();
      pen.arc(frame.x(x), frame.y(y), isLit ? 7 : radius, 0, 2 * Math.PI);
      return isHollow || isLit ? pen.stroke() : pen.fill();
    },
    distance: (frame, { x, y }, atX, atY) => Math.hypot(frame.x(x) - atX, frame.y(y) - atY),
  },

  /** `x` and `y` each hold two ends, ascending. */
  box: {
    keepsPen: true,
    draw(pen, frame, { x, y }) {
      const [left, top, width] = [frame.x(x[0]), frame.y(y[1]), frame.x(x[1]) - frame.x(x[0])];
      pen.fillRect(left, top, Math.max(width > 3 ? width - 1 : width, 0.5), frame.y(y[0]) - top);
    },
    distance(frame, { x, y }, atX, atY) {
      const outside = (at, low, high) => Math.max(low - at, at - high, 0);
      return Math.hypot(outside(atX, frame.x(x[0]), frame.x(x[1])), outside(atY, frame.y(y[1]), frame.y(y[0])));
    },
  },

  /** A vertical line at `x`. Its `text` is left out if it would run into the one before. */
  rule: {
    draw(pen, frame, { x, text, dash = [] }) {
      pen.lineWidth = 1;
      pen.setLineDash(dash);
      pen.beginPath();
      pen.moveTo(frame.x(x), 0);
      pen.lineTo(frame.x(x), frame.height);
      pen.stroke();
      pen.setLineDash([]);
      if (text && frame.x(x) > frame.writtenUpTo) {
        const { width } = pen.measureText(text);
        write(pen, text, frame.x(x) + width + 4 > frame.width && frame.x(x) <= frame.width ? frame.x(x) - width - 4 : frame.x(x) + 4, 8);
        frame.writtenUpTo = frame.x(x) + width + 6;
      }
    },
  },

  /** A canvas, stretched between the two ends in each of `x` and `y`. */
  image: {
    draw(pen, frame, { x, y, canvas }) {
      pen.drawImage(canvas, frame.x(x[0]), frame.y(y[1]), frame.x(x[1]) - frame.x(x[0]), frame.y(y[0]) - frame.y(y[1]));
    },
  },
};

/** On a halo, so that it can be read over lines. */
function write(pen, text, x, y) {
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colour('card'), lineWidth: 4 });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function drawMarks(pen, frame, marks, isLit) {
  Object.assign(pen, { font: '11px system-ui, sans-serif', textAlign: 'left', textBaseline: 'middle', lineJoin: 'round' });
  frame.writtenUpTo = -1;
  let previous = {};
  for (const mark of marks) {
    // Setting a colour takes longer than drawing a dot.
    if (mark.colour !== previous.colour || mark.alpha !== previous.alpha || !KINDS[previous.kind]?.keepsPen) {
      pen.fillStyle = pen.strokeStyle = isLit ? colour('text') : mark.colour;
      pen.globalAlpha = isLit ? 1 : (mark.alpha ?? 1);
    }
    KINDS[mark.kind].draw(pen, frame, mark, isLit);
    previous = mark;
  }
}

/** The topmost of the nearest marks within reach of a pixel. */
function markNear(frame, marks, { x, y }, reach) {
  let found = null;
  for (const mark of marks) {
    const distance = mark.trial === undefined ? Infinity : KINDS[mark.kind].distance(frame, mark, x, y);
    if (distance <= reach) [found, reach] = [mark, distance];
  }
  return found;
}

/** Fainter as a chart gets fuller. */
const alphaFor = (count) => Math.max(0.12, Math.min(0.85, 4.5 / Math.sqrt(count)));

const rungMarks = (rungs) =>
  rungs.map((x) => ({ kind: 'rule', x, text: short(x), dash: [3, 4], colour: colour('faint'), alpha: 0.7 }));

/** Dots for these trials, which are best first, at the places that `xOf` and `yOf` give. The best and the selected stand out. */
function trialDots(trials, xOf, yOf, paint) {
  const selected = selection();
  const [radius, alpha] = [trials.length > 1500 ? 1.25 : 3, Math.min(0.85, 2.5 * alphaFor(trials.length))];
  const ring = ({ x, y }, name) => ({ kind: 'dot', x, y, colour: colour(name), radius: 6.5, width: 2, isHollow: true });
  const [dots, above] = [[], []];
  for (const trial of trials.toReversed()) {
    const [isHollow, isCross] = [trial.state === 'pruned', Boolean(trial.breach)];
    const dot = { kind: 'dot', x: xOf(trial), y: yOf(trial), trial: trial.id, colour: paint(trial), isHollow, isCross, radius, alpha };
    if (dot.x === null || dot.y === null) continue;
    if (isBest(trial.id) || selected.has(trial)) above.push(ring(dot, isBest(trial.id) ? 'best' : 'text'), { ...dot, radius: 4, alpha: 1 });
    else dots.push(dot);
  }
  return dots.concat(above);
}

/** The best trial's line keeps its own colour, inside an outline. */
function bestLine(line) {
  const under = (name, width) => ({ ...line, trial: undefined, end: false, colour: colour(name), width, alpha: 1 });
  return [under('best', 6.5), under('card', 3.5), { ...line, width: 2, alpha: 1 }];
}
