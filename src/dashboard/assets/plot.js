// A chart: uPlot's axes, cursor and dragging around a list of marks. It keeps its zoom when its data changes.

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
  constructor(holder) {
    this.holder = holder;
    this.overlay = element('canvas', { className: 'overlay' });
    this.resetButton = element('button', { onclick: () => this.reset() }, 'Reset');
    this.observer = new ResizeObserver(() => this.size() !== this.drawnSize && this.draw());
    this.observer.observe(holder);
    plots.add(this);
  }

  /**
   * `x` and `y` are scales, and `empty` is said when there are no `marks`. With `select`, a drag calls that and does
   * not zoom; `isSelecting` then offers the reset button.
   */
  show(picture) {
    if (picture.x.log !== this.picture?.x.log || picture.y.log !== this.picture?.y.log) this.zoom = null;
    this.picture = picture;
    // Views change the page as they go, and measuring once they have all done so saves a layout for each.
    queueMicrotask(() => this.draw());
  }

  reset() {
    this.zoom = null;
    return this.picture.select ? this.picture.select(null) : this.draw();
  }

  remove() {
    this.chart?.destroy();
    this.observer.disconnect();
    plots.delete(this);
  }

  size() {
    return `${this.holder.clientWidth} ${this.holder.clientHeight}`;
  }

  draw() {
    if (!this.picture || this.pressed) return;
    const { marks, empty, isSelecting } = this.picture;
    this.chart?.destroy();
    [this.chart, this.frame, this.lit, this.drawnSize] = [null, null, null, this.size()];
    if (!marks.length || !this.holder.clientWidth) {
      return this.holder.replaceChildren(element('p', { className: 'empty' }, empty));
    }
    const ranges = this.zoom ?? { x: this.picture.x.range, y: this.picture.y.range };
    this.resetButton.hidden = !this.zoom && !isSelecting;
    this.holder.replaceChildren();
    this.chart = new uPlot(this.options(ranges), [ranges.x, ranges.y], this.holder);
    this.chart.over.append(this.overlay);
    this.holder.append(this.resetButton);
    Object.assign(this.holder, { role: 'img', ariaLabel: `${this.picture.title}: ${spans(this.picture, ranges)}` });
    this.listen(this.chart.over);
  }

  options(ranges) {
    const { x, y } = this.picture;
    const [width, height] = [this.holder.clientWidth, this.holder.clientHeight];
    const scale = ({ log }, range) => ({ time: false, distr: log ? 3 : 1, range: () => range });
    const axis = (scale, ticks, size) => ({
      show: !scale.isHidden,
      stroke: colour('faint'),
      font: '11px system-ui, sans-serif',
      labelFont: '11px system-ui, sans-serif',
      label: scale.title,
      labelSize: 16,
      size,
      ticks: { show: false },
      grid: { stroke: colour('grid'), width: 1 },
      splits: () => ticks,
      filter: () => ticks,
      values: () => ticks.map((tick) => tickLabel(scale, tick)),
    });
    const yTicks = ticksOf(y, ranges.y, Math.floor(height / (y.spacing ?? 32)));
    const yWidth = 14 + 6.5 * Math.max(2, ...yTicks.map((tick) => tickLabel(y, tick).length));
    return {
      width,
      height,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { x: true, y: true, uni: 20, dist: 5, setScale: false } },
      scales: { x: scale(x, ranges.x), y: scale(y, ranges.y) },
      axes: [axis(x, ticksOf(x, ranges.x, Math.floor((width - yWidth) / (x.spacing ?? 48))), 24), axis(y, yTicks, yWidth)],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [(chart) => this.paint(chart, ranges)], setSelect: [(chart) => this.selected(chart)] },
    };
  }

  paint({ ctx: pen, bbox }, ranges) {
    const [width, height] = [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];
    const [across, up] = [placing(this.picture.x, ranges.x), placing(this.picture.y, ranges.y)];
    // A canvas drops a whole path that has one point too far away.
    const near = (place) => Math.max(-1e3, Math.min(1e3, place));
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

  selected(chart) {
    const { left, top, width, height } = chart.select;
    const x = [left, left + width].map((at) => chart.posToVal(at, 'x'));
    const y = [top + height, top].map((at) => chart.posToVal(at, 'y'));
    if (![x, y].every(([low, high]) => high - low > 1e-9 * Math.abs(high))) return;
    if (this.picture.select) this.picture.select({ x, y });
    else this.zoom = { x, y };
  }

  listen(area) {
    const pointed = (event) => this.frame && markNear(this.frame, this.picture.marks, event.offsetX, event.offsetY);
    const point = (mark, event) => {
      area.style.cursor = mark ? 'pointer' : 'crosshair';
      showTooltip(mark && describeTrial(mark.trial, mark.note), event);
      lightUp(mark?.trial);
    };
    area.onmousemove = (event) => point(this.pressed ? null : pointed(event), event);
    area.onmouseleave = () => point(null);
    area.ondblclick = () => this.reset();
    // A refresh must not replace the chart in the middle of a drag, so drawing waits for its end.
    area.onmousedown = (down) => {
      if (down.button !== 0) return;
      const [mark, picture, zoom] = [pointed(down), this.picture, this.zoom];
      this.pressed = true;
      const release = (up) => {
        this.pressed = false;
        if (mark && Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 5) openTrial(mark.trial);
        if (picture !== this.picture || zoom !== this.zoom) this.draw();
      };
      addEventListener('mouseup', release, { once: true });
    };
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
  const span = (side) => `${picture[side].title ?? side} from ${ranges[side].map((end) => number(end)).join(' to ')}`;
  return `${span('x')}, ${span('y')}`;
}
