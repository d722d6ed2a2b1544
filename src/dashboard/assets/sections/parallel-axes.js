// The axes of the parallel coordinates, and the filters that gestures on them stand for. Heights
// run from 0 at the foot of an axis to 1 at its top.

import { button } from 'tune/base/controls.js';
import { element, present } from 'tune/base/dom.js';
import { clamped, tellingDigits } from 'tune/base/format.js';
import { dimensionScale, placing, tickLabels, ticksOf, valueAt } from 'tune/charts/scales.js';
import { ABSENT_TERM, dimensionFilter } from 'tune/data/filters.js';
import { editFilter } from 'tune/sections/toolbar.js';

/** The height for a trial that lacks the value. */
export const ABSENT = -0.1;

/** @type {Scale} The whole chart, with room for `ABSENT` and for the names. */
export const HEIGHTS = { range: [-0.17, 1.16], isHidden: true };

export class Axis {
  /**
   * @param {Dimension} dimension
   * @param {Trial[]} trials Every trial that can have a line, whatever the filters.
   * @param {{shortName: string, widest: number}} text
   */
  constructor(dimension, trials, { shortName, widest }) {
    this.dimension = dimension;
    this.shortName = shortName;
    this.scale = dimensionScale(dimension, trials, { room: 0, widest });
    this.place = placing(this.scale);
    this.hasAbsent = trials.some((trial) => dimension.value(trial) === null);
  }

  /**
   * A value that is off the scale lies just past its end.
   * @param {Trial} trial
   */
  heightOf(trial) {
    const value = this.dimension.value(trial);
    return value === null ? ABSENT : clamped(this.place(value), -0.02, 1.02);
  }

  /** @param {Trial} trial */
  isOffScale(trial) {
    const height = this.heightOf(trial);
    return height !== ABSENT && Math.abs(height - 0.5) > 0.501;
  }

  /**
   * The label of a choice that is nearest to a height.
   * @param {number} height
   */
  labelAt(height) {
    const labels = this.dimension.labels ?? [];
    return labels[clamped(Math.floor(height * labels.length), 0, labels.length - 1)];
  }

  /**
   * The value at a height, with no more digits than a pixel is worth.
   * @param {number} height
   */
  #roundValueAt(height) {
    const values = [height, height - 0.004, height + 0.004].map((near) =>
      valueAt(this.scale, near),
    );
    const digits = tellingDigits(values, (value, count) => value.toPrecision(count), 2);
    return Number(values[0].toPrecision(digits));
  }

  /**
   * A range that reaches the end of its axis stays open there, so that it takes in what comes
   * later.
   * @param {Span} heights
   */
  termsBetween([low, high]) {
    const takesAbsent = this.hasAbsent && low <= ABSENT && ABSENT <= high;
    const absent = takesAbsent ? [ABSENT_TERM] : [];
    const { labels } = this.dimension;
    if (labels) {
      const inside = labels.filter(
        (_, index) => low <= this.place(index) && this.place(index) <= high,
      );
      return inside.length || takesAbsent
        ? [...inside, ...absent]
        : [this.labelAt((low + high) / 2)];
    }
    if (high < 0 && takesAbsent) return absent;
    const takesAll = low <= 0 && high >= 1 && takesAbsent === this.hasAbsent;
    if (takesAll) return [];
    const from = low > 0 ? this.#roundValueAt(Math.min(low, 0.99)) : '';
    const to = high < 1 ? this.#roundValueAt(Math.max(high, 0.01)) : '';
    return [`${from}..${to}`, ...absent];
  }

  /**
   * The heights that its filter lets pass.
   * @returns {Span[]}
   */
  filteredSpans() {
    const { terms, ranges, places } = dimensionFilter(this.dimension);
    /** @param {number} end */
    const heightOfEnd = (end) => clamped(this.place(end), -0.01, 1.01);
    const points = present([
      ...[...places].filter((place) => place >= 0).map(this.place),
      terms.includes(ABSENT_TERM) && ABSENT,
    ]);
    /** @type {Span[]} */
    const spans = [];
    for (const [low, high] of ranges) spans.push([heightOfEnd(low), heightOfEnd(high)]);
    for (const height of points) spans.push([height - 0.03, height + 0.03]);
    return spans;
  }

  /**
   * @param {number} across From 0 at the left of the chart to 1 at its right.
   * @param {Span[]} brushes
   */
  element(across, brushes) {
    const { key, name, labels } = this.dimension;
    const ticks = ticksOf(this.scale, labels ? 16 : 8);
    const texts = tickLabels(this.scale, ticks);
    return element(
      'div',
      { className: 'axis', style: { left: `${100 * across}%` } },
      button(this.shortName, () => editFilter(key), { title: name }),
      spanElement('spine', [0, 1]),
      ticks.map((value, index) => tickElement(this.place(value), texts[index], labels?.[value])),
      this.hasAbsent && tickElement(ABSENT, 'none'),
      brushes.map((heights) => spanElement('brush', heights)),
    );
  }
}

const shareOfChart = placing(HEIGHTS);

/** @type {(height: number, text: string, title?: string) => HTMLElement} */
function tickElement(height, text, title = '') {
  const style = { bottom: `${100 * shareOfChart(height)}%` };
  return element('span', { className: 'tick', title, style }, text);
}

/** @type {(className: string, heights: Span) => HTMLElement} */
function spanElement(className, [low, high]) {
  const style = {
    bottom: `${100 * shareOfChart(low)}%`,
    top: `${100 - 100 * shareOfChart(high)}%`,
  };
  return element('span', { className, style });
}
