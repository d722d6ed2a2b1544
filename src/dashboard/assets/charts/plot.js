// A chart: axes around a list of marks. It keeps its zoom when its data changes.

import { button } from 'tune/base/controls.js';
import { element, present } from 'tune/base/dom.js';
import { clamped, counted, number, tellingDigits } from 'tune/base/format.js';
import { drawAxes } from 'tune/charts/axes.js';
import { onGestures } from 'tune/charts/gestures.js';
import { drawMarks, markNear, trialsOffScale } from 'tune/charts/marks.js';
import { placing, valueAt } from 'tune/charts/scales.js';
import { hideTooltip, showTooltip } from 'tune/charts/tooltip.js';
import { openedTrial, openTrial, study, toggleSelected } from 'tune/data/study.js';
import { describeTrial } from 'tune/parts/trials.js';
import uPlot from 'uplot';

/** @typedef {{x: Span, y: Span}} Region */

/** @type {Set<Plot>} */
const plots = new Set();

/**
 * Picks out one trial in every chart: the one pointed at, or else the open one.
 * @param {number} [id]
 */
export function lightUp(id) {
  for (const plot of plots) plot.light(id ?? openedTrial()?.id);
}

/**
 * A zoom means nothing once this changes.
 * @param {Picture} picture
 */
const subjectOf = ({ title, x, y }) => JSON.stringify([title, x.log, y.log, x.title, y.title]);

export class Plot {
  #overlay = element('canvas', { className: 'overlay' });
  #zoomBox = element('div', { className: 'zoom-box', hidden: true });
  #message = element('p', { className: 'empty' });
  #offScale = element('p', { className: 'off-scale', hidden: true });
  #reset = button('Reset zoom', () => this.#zoomTo(null), { className: 'reset', hidden: true });
  #observer = new ResizeObserver(() => this.#size() !== this.#drawnSize && this.#draw());
  #drawnSize = '';
  /** @type {Picture | null} */
  #picture = null;
  /** @type {Region | null} */
  #zoom = null;
  /** @type {uPlot | null} */
  #chart = null;
  /** @type {{chart: uPlot, frame: Frame, picture: Picture} | null} What is on the canvas. */
  #painted = null;
  /** @type {number | undefined} */
  #lit;

  /**
   * @param {HTMLElement} holder
   * @param {Partial<import('tune/charts/gestures.js').Gestures>} gestures They replace the usual.
   */
  constructor(holder, gestures = {}) {
    this.holder = holder;
    holder.append(this.#message, this.#offScale, this.#reset);
    this.#observer.observe(holder);
    plots.add(this);
    onGestures(holder, {
      hover: (event) => this.#hover(event),
      tap: (event) => this.openMarkAt(event),
      drag: (start, now) => this.#showZoomBox(this.#dragged(start, now)),
      drop: (start, end) => this.#zoomInto(this.#dragged(start, end)),
      cancel: () => this.#showZoomBox(null),
      ...gestures,
    });
  }

  /** @param {Picture} picture */
  show(picture) {
    if (this.#picture && subjectOf(picture) !== subjectOf(this.#picture)) this.#zoom = null;
    this.#picture = picture;
    // Sections change the page as they go. Measuring once they all have saves a layout for each.
    queueMicrotask(() => picture === this.#picture && this.#draw());
  }

  remove() {
    this.#chart?.destroy();
    this.#observer.disconnect();
    this.#picture = null;
    plots.delete(this);
  }

  /** @param {number | undefined} id */
  light(id) {
    if (!this.#painted || id === this.#lit) return;
    this.#lit = id;
    const { chart, frame, picture } = this.#painted;
    const marks = id === undefined ? [] : picture.marks.filter((mark) => mark.trial === id);
    this.#overlay.hidden = !marks.length;
    const pen = marks.length > 0 && this.#overlay.getContext('2d');
    if (!pen) return;
    this.#overlay.width = chart.bbox.width;
    this.#overlay.height = chart.bbox.height;
    pen.scale(uPlot.pxRatio, uPlot.pxRatio);
    drawMarks(pen, frame, marks, true);
  }

  /** @param {PointerEvent} event */
  openMarkAt(event) {
    hideTooltip();
    const { trial, run, task } = this.#markAt(event)?.mark ?? {};
    if (trial === undefined) return;
    if (event.shiftKey) toggleSelected(study.byId[trial]);
    else openTrial({ trial, run, task });
  }

  #size() {
    return `${this.holder.clientWidth} ${this.holder.clientHeight}`;
  }

  /** The picture, with the ranges that the reader has zoomed to. */
  #zoomedPicture() {
    const [picture, zoom] = [this.#picture, this.#zoom];
    if (!picture || !zoom) return picture;
    return { ...picture, x: { ...picture.x, range: zoom.x }, y: { ...picture.y, range: zoom.y } };
  }

  #draw() {
    const picture = this.#zoomedPicture();
    if (!picture) return;
    this.#drawnSize = this.#size();
    const isEmpty = !picture.marks.length || !this.holder.clientWidth;
    const before = this.#chart;
    this.#painted = null;
    this.#chart = isEmpty ? null : drawAxes(this.holder, picture, (c) => this.#paint(c, picture));
    before?.destroy();
    this.#chart?.over.append(this.#overlay, this.#zoomBox);
    this.#message.hidden = !isEmpty;
    this.#message.textContent = isEmpty ? (picture.empty ?? '') : '';
    this.#reset.hidden = isEmpty || !this.#zoom;
    this.#offScale.hidden = true;
    this.holder.role = 'figure';
    this.holder.ariaLabel = isEmpty ? picture.title : description(picture);
  }

  /**
   * @param {uPlot} chart
   * @param {Picture} picture
   */
  #paint(chart, picture) {
    if (chart !== this.#chart) return;
    const { ctx: pen, bbox } = chart;
    const [width, height] = [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];
    const [across, up] = [placing(picture.x), placing(picture.y)];
    /** @type {Frame} A canvas drops a whole path that has one point too far away. */
    const frame = {
      width,
      height,
      x: (value) => clamped(across(value), -1e3, 1e3) * width,
      y: (value) => (1 - clamped(up(value), -1e3, 1e3)) * height,
      isZoomed: this.#zoom !== null,
    };
    pen.save();
    pen.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, bbox.left, bbox.top);
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.clip();
    drawMarks(pen, frame, picture.marks, false);
    pen.restore();
    const offScale = frame.isZoomed ? 0 : trialsOffScale(frame, picture.marks).size;
    this.#offScale.hidden = !offScale;
    this.#offScale.textContent = offScale ? `${counted(offScale, study.unit)} off the scale` : '';
    this.#painted = { chart, frame, picture };
    this.#lit = undefined;
    this.#overlay.hidden = true;
    this.light(openedTrial()?.id);
  }

  /**
   * The mark of a trial that is within reach, and the value across at which the event took place.
   * @param {PointerEvent} event
   */
  #markAt(event) {
    if (!this.#painted) return null;
    const { chart, frame, picture } = this.#painted;
    const pixel = pixelOf(chart, event);
    const mark = markNear(frame, picture.marks, pixel, event.pointerType === 'touch' ? 24 : 10);
    return mark && { mark, x: valueAt(picture.x, pixel.x / frame.width) };
  }

  /** @param {PointerEvent | null} event */
  #hover(event) {
    const found = event?.target === this.holder ? this.#markAt(event) : null;
    const trial = found && study.byId[found.mark.trial ?? -1];
    this.holder.style.cursor = trial ? 'pointer' : '';
    if (event && trial) showTooltip(describeTrial(trial, found.mark.note?.(found.x)), event);
    else hideTooltip();
    lightUp(trial?.id);
  }

  /**
   * The places, from 0 to 1, that a drag spans. One that runs along a side zooms only that side.
   * @param {PointerEvent} start
   * @param {PointerEvent} end
   * @returns {Region | null}
   */
  #dragged(start, end) {
    if (!this.#painted) return null;
    const { chart, frame } = this.#painted;
    const [from, to] = [pixelOf(chart, start), pixelOf(chart, end)];
    const x = spanBetween(from.x, to.x, frame.width);
    const y = spanBetween(frame.height - from.y, frame.height - to.y, frame.height);
    return x || y ? { x: x ?? [0, 1], y: y ?? [0, 1] } : null;
  }

  /** @param {Region | null} places */
  #showZoomBox(places) {
    hideTooltip();
    this.#zoomBox.hidden = !places;
    if (!places) return;
    const sides = [1 - places.y[1], 1 - places.x[1], places.y[0], places.x[0]];
    this.#zoomBox.style.inset = sides.map((part) => `${100 * part}%`).join(' ');
  }

  /** @param {Region | null} places */
  #zoomInto(places) {
    this.#showZoomBox(null);
    if (!places || !this.#painted) return;
    const { picture } = this.#painted;
    /** @type {(scale: Scale, span: Span) => Span} */
    const values = (scale, [low, high]) => [valueAt(scale, low), valueAt(scale, high)];
    const [x, y] = [values(picture.x, places.x), values(picture.y, places.y)];
    const hasRoom = [x, y].every(([low, high]) => high - low > 1e-13 * Math.abs(high));
    if (hasRoom) this.#zoomTo({ x, y });
  }

  /** @param {Region | null} region */
  #zoomTo(region) {
    this.#zoom = region;
    this.#draw();
  }
}

/**
 * An event's pixel within the plotting area.
 * @type {(chart: uPlot, event: PointerEvent) => Pixel}
 */
function pixelOf(chart, { clientX, clientY }) {
  const { left, top } = chart.over.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** A drag of fewer pixels along a side does not zoom that side. */
const SHORTEST_DRAG = 15;

/** @type {(from: number, to: number, size: number) => Span | null} */
function spanBetween(from, to, size) {
  const low = clamped(Math.min(from, to), 0, size);
  const high = clamped(Math.max(from, to), 0, size);
  return high - low < SHORTEST_DRAG ? null : [low / size, high / size];
}

/**
 * What a chart covers, for those who cannot see it.
 * @param {Picture} picture
 */
function description(picture) {
  /** @param {'x' | 'y'} side */
  const span = (side) => {
    const { range, title, log, isHidden } = picture[side];
    const ends = range.map((end) => number(end, tellingDigits(range)));
    return !isHidden && `${title ?? side}${log ? ' (log)' : ''} from ${ends.join(' to ')}`;
  };
  const trials = new Set(present(picture.marks.map(({ trial }) => trial)));
  const parts = present([
    trials.size > 0 && counted(trials.size, study.unit),
    span('x'),
    span('y'),
  ]);
  return `${picture.title}: ${parts.join(', ')}`;
}
