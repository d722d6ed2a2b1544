// The box that follows the mouse over a chart.

import { fill, find } from 'tune/base/dom.js';

export function hideTooltip() {
  find('#tooltip').hidden = true;
}

/**
 * @param {Content} content
 * @param {PointerEvent} event
 */
export function showTooltip(content, { clientX, clientY }) {
  const tooltip = find('#tooltip');
  tooltip.hidden = false;
  fill('#tooltip', content);
  /** @type {(at: number, size: number, limit: number) => string} */
  const beside = (at, size, limit) =>
    `${Math.max(0, at + size + 20 > limit ? at - size - 12 : at + 12)}px`;
  tooltip.style.left = beside(clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(clientY, tooltip.offsetHeight, innerHeight);
}
