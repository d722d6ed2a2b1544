// Tells hovering, tapping and dragging apart, for a mouse, a pen and a finger alike.

/**
 * @typedef {object} Gestures
 * @property {(event: PointerEvent | null) => void} hover Null means that the pointer has left.
 * @property {(event: PointerEvent) => void} tap
 * @property {(start: PointerEvent, now: PointerEvent) => void} drag
 * @property {(start: PointerEvent, end: PointerEvent) => void} drop
 * @property {() => void} cancel The browser has taken a drag over, to scroll.
 */

/** How many pixels a press may move and still be a tap. */
const SLACK = { finger: 10, mouse: 4 };

/**
 * @param {HTMLElement} node
 * @param {Gestures} gestures
 */
export function onGestures(node, { hover, tap, drag, drop, cancel }) {
  /** @type {PointerEvent | null} */
  let pressed = null;
  /** @type {PointerEvent | null} */
  let tapped = null;
  let isDragging = false;

  node.onpointerdown = (event) => {
    tapped = null;
    const isOnButton = event.target instanceof Element && event.target.closest('button');
    if (event.button !== 0 || !event.isPrimary || isOnButton) return;
    pressed = event;
    isDragging = false;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    const isFinger = event.pointerType === 'touch';
    if (!pressed && !isFinger) hover(event);
    if (event.pointerId !== pressed?.pointerId) return;
    const moved = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY);
    isDragging ||= moved > (isFinger ? SLACK.finger : SLACK.mouse);
    if (isDragging) drag(pressed, event);
  };
  /** @param {PointerEvent} event */
  const release = (event) => {
    if (event.pointerId !== pressed?.pointerId) return;
    const start = pressed;
    pressed = null;
    if (event.type === 'pointercancel') cancel();
    else if (isDragging) drop(start, event);
    else tapped = start;
  };
  node.onpointerup = release;
  node.onpointercancel = release;
  node.onpointerleave = () => hover(null);
  // A tap waits for its click, which would otherwise land on whatever the tap had just opened.
  node.onclick = () => {
    if (tapped) tap(tapped);
    tapped = null;
  };
}
