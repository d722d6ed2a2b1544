// Parallel coordinates: a line per trial, through its parameters to its results. Dragging along an axis filters it.
// Heights run from 0 at the foot of an axis to 1 at its top.

const showParallel = (() => {
  const MOST_LINES = 600;
  /** The height for a trial that lacks the value. */
  const ABSENT = -0.1;
  const HEIGHTS = [-0.17, 1.16];
  const holder = find('#parallel .plot');
  const plot = new Plot(holder, { drag, drop, tap });
  let axes = [];
  /** The drag in progress: its axis's `key`, and the `heights` that it spans. */
  let brush = null;

  const widths = () => [-0.3, axes.length - 0.4];

  function buildAxes() {
    const { parameters, tasks, metrics, score } = dimensions();
    const isWanted = (metric) => metrics.length <= 2 || metric.is_named || metric === chosenMetric() || address.all(metric.key).length;
    const shown = [...parameters, ...tasks, ...metrics.filter(isWanted), score];
    holder.style.minWidth = `${76 * shown.length}px`;
    const letters = Math.floor(holder.clientWidth / (shown.length - 0.1) / 7.2);
    const names = namesOf(shown, Math.max(8, letters));
    return shown.map((dimension, index) => {
      const scale = dimensionScale(dimension, study.trials, { room: 0, widest: clamped(letters - 1, 8, 24) });
      const place = placing(scale, scale.range);
      const height = (trial) => (dimension.value(trial) === null ? ABSENT : clamped(place(dimension.value(trial)), -0.02, 1.02));
      const hasAbsent = study.trials.some((trial) => trial.score && dimension.value(trial) === null);
      return { ...dimension, shortName: names[index], scale, place, height, hasAbsent };
    });
  }

  function heightAt({ clientY }) {
    const { bottom, height } = holder.getBoundingClientRect();
    return valueAt({}, HEIGHTS, (bottom - clientY) / height);
  }

  /** The axis whose strip or label was hit, if any. */
  const hitAxis = (event) => axes[[...holder.querySelectorAll('.axis')].indexOf(event.target.closest('.axis'))];

  /** A drag belongs to the axis that is nearest to where it began, wherever it goes from there. */
  function draggedAxis(start) {
    const { left, width } = holder.getBoundingClientRect();
    const nearest = clamped(Math.round(valueAt({}, widths(), (start.clientX - left) / width)), 0, axes.length - 1);
    return axes.find(({ key }) => key === brush?.key) ?? hitAxis(start) ?? axes[nearest];
  }

  const spanned = (start, end) => [start, end].map(heightAt).sort((a, b) => a - b);

  function drag(start, now) {
    brush = { key: draggedAxis(start).key, heights: spanned(start, now) };
    showTooltip(null);
    showAxes();
  }

  function drop(start, end) {
    const axis = start && draggedAxis(start);
    brush = null;
    showAxes();
    if (axis && Math.abs(end.clientY - start.clientY) > 4) address.set({ [axis.key]: termsBetween(axis, spanned(start, end)) });
  }

  /** A range that reaches the end of its axis stays open there, so that it takes in whatever comes later. */
  function termsBetween({ labels, scale, place, hasAbsent }, [low, high]) {
    const absent = hasAbsent && low <= ABSENT && ABSENT <= high && ABSENT_TERM;
    if (labels) {
      const inside = labels.filter((_, index) => low <= place(index) && place(index) <= high);
      const nearest = labels[clamped(Math.floor(((low + high) / 2) * labels.length), 0, labels.length - 1)];
      return inside.length || absent !== false ? [inside, absent] : nearest;
    }
    const end = (height) => {
      const values = [height, height - 0.004, height + 0.004].map((near) => valueAt(scale, scale.range, near));
      return Number(values[0].toPrecision(tellingDigits(values, (value, digits) => value.toPrecision(digits), 2)));
    };
    const ends = [low > 0 ? end(Math.min(low, 0.99)) : '', high < 1 ? end(Math.max(high, 0.01)) : ''];
    const isAll = ends.join('') === '' && (!hasAbsent || absent !== false);
    return isAll ? null : [(high >= 0 || absent === false) && ends.join('..'), absent];
  }

  /** A tap on a choice switches it. A finger's tap on a range takes the values near it, and any tap on those ends that. */
  function tap(event) {
    const [axis, height] = [hitAxis(event), heightAt(event)];
    if (!axis) return false;
    const isInside = filteredSpans(axis).some(([low, high]) => low <= height && height <= high);
    if (axis.hasAbsent && height < ABSENT / 2) toggleTerm(axis.key, ABSENT_TERM);
    else if (axis.labels) toggleTerm(axis.key, axis.labels[clamped(Math.floor(height * axis.labels.length), 0, axis.labels.length - 1)]);
    else if (isInside) address.set({ [axis.key]: null });
    else if (event.pointerType === 'touch') address.set({ [axis.key]: termsBetween({ ...axis, hasAbsent: false }, [height - 0.12, height + 0.12]) });
    else return false;
    return true;
  }

  function filteredSpans(axis) {
    if (brush?.key === axis.key) return [brush.heights.map((height) => clamped(height, ABSENT - 0.03, 1.02))];
    const { terms, ranges, places } = dimensionFilter(axis);
    const around = (height) => [height - 0.03, height + 0.03];
    return [
      ...ranges.map((ends) => ends.map((end) => clamped(axis.place(end), -0.01, 1.01))),
      ...[...places].filter((place) => place >= 0).map((place) => around(axis.place(place))),
      ...(terms.includes(ABSENT_TERM) ? [around(ABSENT)] : []),
    ];
  }

  function showAxes() {
    const share = (part) => `${100 * part}%`;
    const up = placing({}, HEIGHTS);
    const tick = (height, text, title = '') => element('span', { className: 'tick', title, style: { bottom: share(up(height)) } }, text);
    const span = (className, [low, high]) => element('span', { className, style: { bottom: share(up(low)), top: share(1 - up(high)) } });
    const column = (axis, index) => {
      const ticks = ticksOf(axis.scale, axis.scale.range, axis.labels ? 16 : 8);
      const labels = tickLabels(axis.scale, ticks);
      return element(
        'div',
        { className: 'axis', style: { left: share(placing({}, widths())(index)) } },
        button(axis.shortName, () => editFilter(axis.key), { title: axis.name }),
        span('spine', [0, 1]),
        ticks.map((value, place) => tick(axis.place(value), labels[place], axis.labels?.[value])),
        axis.hasAbsent && tick(ABSENT, 'none'),
        filteredSpans(axis).map((heights) => span('brush', heights)),
      );
    };
    fill(find('#parallel .axes'), axes.map(column));
  }

  return () => {
    const hasScore = ({ score }) => score;
    find('#parallel').hidden = !study.trials.some(hasScore) || !study.axes.length;
    if (find('#parallel').hidden) return;
    axes = buildAxes();
    const [passing, paint] = [shownTrials().filter(hasScore), colouring(problemParameter() ? undefined : measure())];
    const trials = [...new Set([...sample(passing, MOST_LINES, ({ id }) => id), ...passing.filter((trial) => selection().has(trial))])];
    const isPassing = new Set(passing);
    const others = sample(study.trials.filter((trial) => trial.score && !isPassing.has(trial)), MOST_LINES / 3, ({ id }) => id);
    const path = (trial) => ({ kind: 'line', x: [...axes.keys()], y: axes.map(({ height }) => height(trial)) });
    const line = (trial) => {
      const own = { ...path(trial), trial: trial.id, colour: paint.of(trial), alpha: Math.min(0.85, 1.6 * alphaFor(trials.length)), width: trials.length > 150 ? 1 : 1.4 };
      return isBest(trial.id) ? bestLine(own) : selection().has(trial) ? { ...own, width: 3, alpha: 1 } : own;
    };
    plot.show({
      title: 'Parallel coordinates',
      x: { range: widths(), isHidden: true },
      y: { range: HEIGHTS, isHidden: true },
      marks: [...others.map((trial) => ({ ...path(trial), colour: colour('pruned'), alpha: 0.12 })), ...trials.toReversed().flatMap(line)],
    });
    showAxes();
    const count = trials.length < passing.length && `${whole(trials.length)} of ${counted(passing.length, study.unit)} drawn`;
    fill(find('#parallel .legend'), bestLegend(trials), trials.length > 0 && paint.legend(trials), words(count));
  };
})();
