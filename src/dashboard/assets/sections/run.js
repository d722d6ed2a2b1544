// One run of the open trial: its curve, verdicts, attempts, log and command.

import { copyText, toggle } from 'tune/base/controls.js';
import { element, entry, faint, fill, find, note, pill, present, prose } from 'tune/base/dom.js';
import { counted, duration, number, short, tellingDigits, whole } from 'tune/base/format.js';
import { colour } from 'tune/base/theme.js';
import { seriesColouring } from 'tune/charts/colours.js';
import { curveScale, rungMarks } from 'tune/charts/curves.js';
import { Plot } from 'tune/charts/plot.js';
import { stepScale } from 'tune/charts/scales.js';
import { lastStep } from 'tune/data/band.js';
import { chosenMetric } from 'tune/data/dimensions.js';
import { openTrial, study } from 'tune/data/study.js';
import { logToggle, metricMenu } from 'tune/parts/menus.js';

const plot = new Plot(find('#trial .plot'));

find('#trial .copy').onclick = () => copyText(find('#trial .command'));

/** @param {RunDetail} run */
function curveOf(run) {
  const metric = chosenMetric();
  const curve = metric ? run.metrics[metric.name] : run.curve;
  return curve?.raw.x.length ? curve : undefined;
}

/** @type {(trial: Trial, detail: TrialDetail, run: RunDetail) => void} */
function showCurve(trial, detail, run) {
  const own = curveOf(run);
  const paint = seriesColouring().of(trial);
  const siblings = detail.runs.filter((other) => other !== run && other.task === run.task);
  const others = present(siblings.map(curveOf));
  /** @type {LineMark[]} */
  const lines = others.map(({ raw, smooth = raw }) => ({
    kind: 'line',
    ...smooth,
    colour: colour('pruned'),
    alpha: 0.6,
  }));
  if (own?.smooth) lines.push({ kind: 'line', ...own.raw, colour: paint, alpha: 0.3 });
  if (own) lines.push({ kind: 'line', ...(own.smooth ?? own.raw), colour: paint, width: 2 });
  const judged = chosenMetric() ? [] : run.verdicts.filter(({ value }) => value !== null);
  /** @type {DotMark[]} */
  const dots = [];
  for (const { step: x, value, cutoff } of judged) {
    if (cutoff !== null)
      dots.push({ kind: 'dot', x, y: cutoff, radius: 4, colour: colour('failed'), shape: 'ring' });
    dots.push({ kind: 'dot', x, y: value, radius: 4, colour: colour('text') });
  }
  plot.holder.hidden = !lines.length;
  plot.show({
    title: `Curves of trial ${trial.id}`,
    x: stepScale(lines, 0.03),
    y: curveScale([...lines.map(({ y }) => y), dots.map(({ y }) => y)]),
    marks: [...lines, ...rungMarks(run.verdicts.map(({ rung }) => rung)), ...dots],
  });
  fill('#trial .chart-controls', run.curve.reports > 0 && [metricMenu(), logToggle()]);
  fill(
    '#trial .legend',
    judged.length > 0 && entry('● its value at a rung'),
    judged.some(({ cutoff }) => cutoff !== null) && entry('○ the cutoff'),
    others.length > 0 && entry('grey: its other seeds'),
  );
}

/**
 * Says where the last verdict's value comes from, since the log seldom ends with that number.
 * @param {RunDetail} run
 */
function explainValue({ verdicts, rung_rule: rule, curve: { raw } }) {
  const verdict = verdicts.at(-1);
  if (!verdict || verdict.value === null || !rule) return null;
  const values = [verdict.value, raw.y.at(-1) ?? verdict.value];
  const [judged, final] = values.map((value) => number(value, tellingDigits(values)));
  const contrast =
    lastStep(raw) > verdict.step
      ? ` Its last ${study.metric}, ${final}, came at step ${short(lastStep(raw), 7)}, after the` +
        ' verdict and before the run had stopped.'
      : ` That is why it differs from its last ${study.metric}, ${final}.`;
  return note(
    'plain',
    prose(`Its value at rung ${short(verdict.rung, 7)} was ${judged}: ${rule}.`),
    verdict.prunes && final !== judged && contrast,
  );
}

/** @param {Verdict} verdict */
function verdictLine({ text, rung, value, cutoff }) {
  const digits = tellingDigits(present([value, cutoff]));
  return [text, faint(' · ', value !== null && `value ${number(value, digits)}, `, `rung ${rung}`)];
}

/** @param {Attempt} attempt */
const attemptLine = ({ host, gpus, outcome, cause, seconds }) => [
  cause ? `${outcome}: ${cause}` : outcome,
  faint(` · ${duration(seconds)} on ${host}`, gpus.length > 0 && `, GPU ${gpus}`),
];

/** @param {RunDetail} run */
const runName = ({ task, seed }) => (task === null ? `seed ${seed}` : `${task}, seed ${seed}`);

/** @type {(detail: TrialDetail, shown: RunDetail) => void} */
function showTabs({ id, runs }, shown) {
  const tabs = runs.map((run, place) => {
    const remarks = present([
      run.purpose === 'confirm' && 'unseen',
      run.state === 'failed' && 'failed',
      run.outdated && 'outdated',
    ]);
    const label = [runName(run), remarks.length > 0 && ` (${remarks.join(', ')})`];
    return toggle(label, run === shown, () => openTrial({ trial: id, run: place }));
  });
  fill('#trial .seeds', runs.length > 1 && tabs);
}

/** @type {(title: string, items: Content[]) => Content} */
const list = (title, items) =>
  items.length > 0 && [
    element('h3', {}, title),
    element(
      'ol',
      {},
      items.map((item) => element('li', {}, item)),
    ),
  ];

/** @type {(detail: TrialDetail, run: RunDetail) => void} */
function showEvents(detail, run) {
  const { reports, not_finite: notFinite } = run.curve;
  const digits = tellingDigits(present(detail.runs.map(({ score }) => score)), number, 6);
  const facts = present([
    runName(run),
    run.score !== null && `score ${number(run.score, digits)}`,
    counted(reports, 'report'),
    notFinite > 0 && `${whole(notFinite)} not finite`,
  ]);
  fill(
    '#trial .events',
    element('p', {}, pill(run.state), ' ', facts.join(', ')),
    run.edits.length > 0 &&
      note('warning', prose(`It ran before an edit of ${run.edits.join(', ')}.`)),
    list('Verdicts', run.verdicts.map(verdictLine)),
    explainValue(run),
    list('Attempts', run.attempts.map(attemptLine)),
  );
}

/**
 * A log opens at the start of its error. Without one it opens at its end, and follows that.
 * @param {RunDetail} run
 */
function showLog({ log: lines, error_at: errorAt, log_path: path }) {
  const log = find('#trial .log');
  const followsEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  const ended = lines.map((line) => `${line}\n`);
  const before = ended.slice(0, errorAt ?? Infinity).join('');
  const error =
    errorAt !== null && element('span', { className: 'error' }, ended.slice(errorAt).join(''));
  fill('#trial .log', lines.length ? [before, error] : faint('Nothing was printed.'));
  fill('#trial .log-path', `The whole log is ${path} in the study directory.`);
  const subject = `${path} ${errorAt === null}`;
  const isAnother = log.dataset.subject !== subject;
  log.dataset.subject = subject;
  if (isAnother && error) log.scrollTop = find('#trial .log .error').offsetTop - 8;
  else if (!error && (isAnother || followsEnd)) log.scrollTop = log.scrollHeight;
}

/** @type {(trial: Trial, detail: TrialDetail, run: RunDetail) => void} */
export function showRun(trial, detail, run) {
  showTabs(detail, run);
  showCurve(trial, detail, run);
  showEvents(detail, run);
  fill('#trial .command', run.command);
  showLog(run);
}
