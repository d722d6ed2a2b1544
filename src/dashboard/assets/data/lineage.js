// A fork goes on from its parent's checkpoint, and its curve holds only its own reports.

import { bisectRight } from 'd3-array';
import { study } from 'tune/data/study.js';

/** @typedef {RunCurve & {trial: Trial, line: Polyline}} RunWithLine */

/**
 * The part of a line up to a step.
 * @type {(line: Polyline, step: number) => Polyline}
 */
function upTo({ x, y }, step) {
  const end = bisectRight(x, step);
  return { x: x.slice(0, end), y: y.slice(0, end) };
}

/** @param {RunCurve} run A confirmation trains from the start, and so has no parent. */
const isOwn = ({ purpose }) => purpose !== 'confirm';

/**
 * Has each fork's line begin on its parent's, where that is among the runs.
 * @template {RunWithLine} Run
 * @param {Run[]} runs
 * @returns {Run[]}
 */
export function joinedToParents(runs) {
  const byTrial = Map.groupBy(runs.filter(isOwn), ({ trial }) => trial.id);
  return runs.map((run) => {
    const { parent } = run.trial;
    if (!parent || !isOwn(run)) return run;
    const candidates = (byTrial.get(parent.trial) ?? []).filter(({ task }) => task === run.task);
    const source = candidates.find(({ seed }) => seed === run.seed) ?? candidates[0];
    if (!source || run.line.x[0] <= parent.step) return run;
    const { x, y } = upTo(source.line, parent.step);
    return {
      ...run,
      line: { x: [...x.slice(-1), ...run.line.x], y: [...y.slice(-1), ...run.line.y] },
    };
  });
}

/**
 * The runs that a trial descends from, each cut at the step where its child branched off.
 * @template {RunWithLine} Run
 * @param {Trial | undefined} trial
 * @param {Run[]} runs
 * @returns {Run[]}
 */
export function ancestry(trial, runs) {
  const stretches = [];
  for (let parent = trial?.parent; parent; parent = study.byId[parent.trial].parent) {
    const ancestor = study.byId[parent.trial];
    const run = runs.find((one) => one.trial === ancestor && isOwn(one));
    if (run) stretches.push({ ...run, line: upTo(run.line, parent.step) });
  }
  return stretches.filter(({ line }) => line.x.length);
}
