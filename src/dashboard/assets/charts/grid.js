// Several charts side by side.

import { element } from 'tune/base/dom.js';
import { Plot } from 'tune/charts/plot.js';

/** A chart keeps its zoom for as long as its heading stays. */
export class PlotGrid {
  /** @type {Map<string | null, {node: HTMLElement, plot: Plot}>} */
  #byHeading = new Map();

  /** @param {HTMLElement} holder */
  constructor(holder) {
    this.holder = holder;
  }

  /** @param {(Picture & {heading: string | null})[]} pictures */
  show(pictures) {
    const headings = new Set(pictures.map(({ heading }) => heading));
    for (const [heading, { node, plot }] of this.#byHeading) {
      if (headings.has(heading)) continue;
      node.remove();
      plot.remove();
      this.#byHeading.delete(heading);
    }
    for (const [place, picture] of pictures.entries()) {
      const { node, plot } = this.#byHeading.get(picture.heading) ?? this.#add(picture.heading);
      const there = this.holder.children[place];
      if (there !== node) this.holder.insertBefore(node, there);
      plot.show(picture);
    }
  }

  /** @param {string | null} heading */
  #add(heading) {
    const holder = element('div', { className: 'plot' });
    const node = element('div', {}, element('h3', {}, heading), holder);
    const chart = { node, plot: new Plot(holder) };
    this.#byHeading.set(heading, chart);
    return chart;
  }
}
