// The runs that are going on now, which the leaderboard has only at its end.

import { element, faint, fill, find, square } from 'tune/base/dom.js';
import { clamped, columnWriter, duration, percent, short } from 'tune/base/format.js';
import { colouring } from 'tune/charts/colours.js';
import { trialRow } from 'tune/charts/rows.js';
import { shownTrials } from 'tune/data/filters.js';
import { settings } from 'tune/data/names.js';
import { study } from 'tune/data/study.js';
import { trialLink } from 'tune/parts/trials.js';

const HEADING_HEIGHT = 34;
const ROW_HEIGHT = 31;
const MOST_ROWS = 6;

/** @param {LiveRun & {trial: Trial}} run */
function progress({ step, trial }) {
  const length = trial.max_step ?? study.max_step;
  const written = step === null ? faint('no report yet') : short(step, 6);
  if (!length || study.tasks.length) return written;
  const width = percent(Math.min(1, (step ?? 0) / length));
  const bar = element('span', { className: 'bar', style: { width } });
  return [written, element('span', { className: 'track' }, bar)];
}

export function showRunning() {
  const trials = shownTrials().filter(({ live }) => live.length);
  trials.sort((a, b) => a.id - b.id);
  const runs = trials.flatMap((trial) => trial.live.map((run) => ({ ...run, trial })));
  const rewards = runs.map(({ reward }) => reward).filter((reward) => typeof reward === 'number');
  const write = columnWriter(rewards).value;
  const paint = colouring().of;
  /** @type {{title: string, className?: string, cell: (run: (typeof runs)[0]) => Content}[]} */
  const columns = [
    {
      title: 'trial',
      className: 'words',
      cell: ({ trial }) => [square(paint(trial)), trialLink({ trial: trial.id })],
    },
    { title: 'step', cell: progress },
    {
      title: `latest ${study.metric}`,
      cell: ({ reward }) => (typeof reward === 'number' ? write(reward) : reward),
    },
    { title: 'time', cell: ({ seconds }) => duration(seconds) },
    {
      title: 'run',
      className: 'words',
      cell: ({ name, purpose }) => [name, purpose === 'confirm' && ' (unseen)'],
    },
    {
      title: 'parameters',
      className: 'words wide',
      cell: ({ trial }) => faint(settings(trial).join('  ')),
    },
  ];
  const headings = columns.map(({ title, className = '' }) => element('th', { className }, title));
  const rows = runs.map((run) => {
    const cells = columns.map(({ className = '', cell }) =>
      element('td', { className }, cell(run)),
    );
    return trialRow(run.trial, cells);
  });
  // It keeps its height while the study runs, so that the page does not jump between two runs.
  find('#running').hidden = study.state !== 'running';
  const height = HEADING_HEIGHT + ROW_HEIGHT * clamped(study.timeline.lanes.length, 1, MOST_ROWS);
  find('#running .scroller').style.height = `${height}px`;
  fill('#running thead', element('tr', {}, headings));
  fill('#running tbody', rows);
}
