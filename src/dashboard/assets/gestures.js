// Tells hovering, tapping and dragging apart, for a mouse, a pen and a finger alike.

/** `drag` and `drop` get the first and the latest event. `drop` gets none when the browser takes over, to scroll. */
function onGestures(node, { hover, tap, drag, drop }) {
  let [start, isDragging, tapped] = [null, false, null];
  node.onpointerdown = (event) => {
    tapped = null;
    if (event.button !== 0 || !event.isPrimary || event.target.closest('button')) return;
    [start, isDragging] = [event, false];
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    if (!start) return event.pointerType !== 'touch' && hover(event);
    if (event.pointerId !== start.pointerId) return;
    isDragging ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > (event.pointerType === 'touch' ? 10 : 4);
    if (isDragging) drag(start, event);
  };
  node.onpointerup = node.onpointercancel = (event) => {
    if (event.pointerId !== start?.pointerId) return;
    const first = start;
    start = null;
    if (event.type === 'pointercancel') drop();
    else if (isDragging) drop(first, event);
    else tapped = first;
  };
  node.onpointerleave = () => hover(null);
  // A tap waits for its click, which would otherwise land on whatever the tap had just opened.
  node.onclick = () => {
    if (tapped) tap(tapped);
    tapped = null;
  };
}
