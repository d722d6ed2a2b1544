// A chart: uPlot's axes around a list of marks. It keeps its zoom when its data changes.

const plots = new Set();

/** Picks out one trial in every chart: the one pointed at, or else the open one. */
function lightUp(id) {
  for (const plot of plots) plot.light(id ?? openId());
}

function showTooltip(content, event) {
  const tooltip = find('#tooltip');
  tooltip.hidden = !content;
  if (!content) return;
  fill(tooltip, content);
  const beside = (at, size, limit) => `${Math.max(0, at + size + 20 > limit ? at - size - 12 : at + 12)}px`;
  tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
}

class Plot {
  /** `gestures` may replace `drag` and `drop`, and may have a `tap` that returns true when it has dealt with one. */
  constructor(holder, gestures = {}) {
    this.holder = holder;
    this.overlay = element('canvas', { className: 'overlay' });
    this.box = element('div', { className: 'zoom-box', hidden: true });
    this.message = element('p', { className: 'empty' });
    this.resetButton = button('Reset zoom', () => this.zoomTo(null), { className: 'reset', hidden: true });
    holder.append(this.message, this.resetButton);
    this.observer = new ResizeObserver(() => this.size() !== this.drawnSize && this.draw());
    this.observer.observe(holder);
    plots.add(this);
    onGestures(holder, {
      hover: (event) => this.hover(event),
      drag: (start, now) => this.showBox(this.dragged(start, now)),
      drop: (start, end) => this.drop(start && this.dragged(start, end)),
      ...gestures,
      tap: (event) => gestures.tap?.(event) || this.tap(event),
    });
  }

  /** A picture has a `title`, the scales `x` and `y`, and `marks`. `empty` is said when it has none. */
  show(picture) {
    const kind = (shown) => shown && JSON.stringify([shown.title, shown.x.log, shown.y.log, shown.x.title, shown.y.title]);
    if (kind(picture) !== kind(this.picture)) this.zoom = null;
    this.picture = picture;
    // Views change the page as they go, and measuring once they have all done so saves a layout for each.
    queueMicrotask(() => picture === this.picture && this.draw());
  }

  zoomTo(ranges) {
    this.zoom = ranges;
    this.draw();
  }

  remove() {
    this.chart?.destroy();
    this.observer.disconnect();
    this.picture = null;
    plots.delete(this);
  }

  size() {
    return `${this.holder.clientWidth} ${this.holder.clientHeight}`;
  }

  draw() {
    if (!this.picture) return;
    const { title, marks, empty, x, y } = this.picture;
    this.drawnSize = this.size();
    const isEmpty = !marks.length || !this.holder.clientWidth;
    this.ranges = this.zoom ?? { x: x.range, y: y.range };
    const options = !isEmpty && this.options(this.ranges);
    this.chart?.destroy();
    [this.chart, this.frame] = [null, null];
    Object.assign(this.message, { hidden: !isEmpty, textContent: isEmpty ? empty : '' });
    this.resetButton.hidden = isEmpty || !this.zoom;
    Object.assign(this.holder, { role: 'figure', ariaLabel: isEmpty ? title : `${title}: ${spans(this.picture, this.ranges)}` });
    if (isEmpty) return;
    this.chart = new uPlot(options, [this.ranges.x, this.ranges.y], (chart, start) => {
      this.holder.prepend(chart.root);
      start();
    });
    this.chart.over.append(this.overlay, this.box);
  }

  options(ranges) {
    const { x, y } = this.picture;
    const [width, height] = [this.holder.clientWidth, this.holder.clientHeight];
    // uPlot only ever sees places from 0 to 1, so that no range is too narrow or too wide for it.
    const axis = (scale, range, ticks, size) => ({
      show: !scale.isHidden,
      stroke: colour('faint'),
      font: '11px system-ui, sans-serif',
      labelFont: '11px system-ui, sans-serif',
      label: scale.title && shortLabels([scale.title], 44)[0],
      labelSize: 16,
      size,
      ticks: { show: false },
      grid: { stroke: colour('grid'), width: 1 },
      splits: () => ticks.map(placing(scale, range)),
      filter: (_, places) => places,
      values: () => tickLabels(scale, ticks),
    });
    const longest = (scale, ticks) => Math.max(2, ...tickLabels(scale, ticks).map((label) => label.length));
    const yTicks = ticksOf(y, ranges.y, Math.floor(height / (y.spacing ?? 32)));
    const yWidth = 14 + 6.5 * longest(y, yTicks);
    const xTicksAt = (spacing) => ticksOf(x, ranges.x, Math.floor((width - yWidth) / spacing));
    const xTicks = xTicksAt(x.spacing ?? Math.max(48, 12 + 7 * longest(x, xTicksAt(48))));
    const unit = () => ({ time: false, range: () => [0, 1] });
    return {
      width,
      height,
      padding: x.isHidden ? [0, 0, 0, 0] : [8, 16, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      select: { show: false },
      scales: { x: unit(), y: unit() },
      axes: [axis(x, ranges.x, xTicks, 24), axis(y, ranges.y, yTicks, yWidth)],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [(chart) => chart === this.chart && this.paint(chart, ranges)] },
    };
  }

  paint({ ctx: pen, bbox }, ranges) {
    const [width, height] = [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];
    const [across, up] = [placing(this.picture.x, ranges.x), placing(this.picture.y, ranges.y)];
    // A canvas drops a whole path that has one point too far away.
    const near = (place) => clamped(place, -1e3, 1e3);
    this.frame = { width, height, x: (value) => near(across(value)) * width, y: (value) => (1 - near(up(value))) * height };
    pen.save();
    pen.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, bbox.left, bbox.top);
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.clip();
    drawMarks(pen, this.frame, this.picture.marks, false);
    pen.restore();
    this.lit = undefined;
    this.light(openId());
  }

  light(id) {
    if (!this.frame || id === this.lit) return;
    this.lit = id;
    const marks = id === null ? [] : this.picture.marks.filter((mark) => mark.trial === id);
    this.overlay.hidden = !marks.length;
    if (!marks.length) return;
    Object.assign(this.overlay, { width: this.chart.bbox.width, height: this.chart.bbox.height });
    const pen = this.overlay.getContext('2d');
    pen.scale(uPlot.pxRatio, uPlot.pxRatio);
    drawMarks(pen, this.frame, marks, true);
  }

  /** An event's pixel within the plotting area. */
  pixelOf({ clientX, clientY }) {
    const { left, top } = this.chart.over.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  markAt(event) {
    return this.frame && markNear(this.frame, this.picture.marks, this.pixelOf(event), event.pointerType === 'touch' ? 24 : 10);
  }

  hover(event) {
    const mark = event?.target === this.holder ? this.markAt(event) : null;
    this.holder.style.cursor = mark ? 'pointer' : '';
    const note = mark?.note?.(valueAt(this.picture.x, this.ranges.x, this.pixelOf(event).x / this.frame.width));
    showTooltip(mark && describeTrial(mark.trial, note), event);
    lightUp(mark?.trial);
  }

  tap(event) {
    const mark = this.markAt(event);
    showTooltip(null);
    if (mark) return event.shiftKey ? toggleSelected(study.byId[mark.trial]) : openTrial(mark.trial);
  }

  /** The places, from 0 to 1, that a drag spans. One that runs along a side zooms only that side. */
  dragged(start, end) {
    if (!this.frame) return null;
    const [{ width, height }, pixels] = [this.frame, [start, end].map((event) => this.pixelOf(event))];
    const span = (places, size) => {
      const [low, high] = places.map((place) => clamped(place, 0, 1)).sort((a, b) => a - b);
      return (high - low) * size < 15 ? null : [low, high];
    };
    const [x, y] = [span(pixels.map(({ x }) => x / width), width), span(pixels.map(({ y }) => 1 - y / height), height)];
    return (x || y) && { x: x ?? [0, 1], y: y ?? [0, 1] };
  }

  showBox(places) {
    showTooltip(null);
    this.box.hidden = !places;
    if (places) this.box.style.inset = [1 - places.y[1], 1 - places.x[1], places.y[0], places.x[0]].map((part) => `${100 * part}%`).join(' ');
  }

  drop(places) {
    this.showBox(null);
    if (!places) return;
    const [x, y] = ['x', 'y'].map((side) => places[side].map((place) => valueAt(this.picture[side], this.ranges[side], place)));
    if ([x, y].every(([low, high]) => high - low > 1e-13 * Math.abs(high))) this.zoomTo({ x, y });
  }
}

/** A chart for each of some titles. A chart keeps its zoom for as long as its title stays. */
class PlotGrid {
  constructor(holder) {
    this.holder = holder;
    this.byTitle = new Map();
  }

  /** `pictures` holds pairs of a title and what `Plot.show` takes. */
  show(pictures) {
    const titles = new Set(pictures.map(([title]) => title));
    for (const [title, { node, plot }] of this.byTitle) {
      if (titles.has(title)) continue;
      node.remove();
      plot.remove();
      this.byTitle.delete(title);
    }
    pictures.forEach(([title, picture], place) => {
      if (!this.byTitle.has(title)) {
        const holder = element('div', { className: 'plot' });
        this.byTitle.set(title, { node: element('div', {}, element('h3', {}, title), holder), plot: new Plot(holder) });
      }
      const { node, plot } = this.byTitle.get(title);
      if (this.holder.children[place] !== node) this.holder.insertBefore(node, this.holder.children[place]);
      plot.show(picture);
    });
  }
}

/** What a chart covers, for those who cannot see it. */
function spans(picture, ranges) {
  const span = (side) => {
    const ends = ranges[side].map((end) => number(end, tellingDigits(ranges[side])));
    return `${picture[side].title ?? side}${picture[side].log ? ' (log)' : ''} from ${ends.join(' to ')}`;
  };
  const trials = new Set(picture.marks.map(({ trial }) => trial).filter((id) => id !== undefined));
  return [trials.size > 0 && counted(trials.size, study.unit), !picture.x.isHidden && [span('x'), span('y')]].flat().filter(Boolean).join(', ');
}
