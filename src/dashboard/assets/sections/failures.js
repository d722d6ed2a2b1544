// What crashed, by its cause.

import * as address from 'tune/base/address.js';
import { toggle } from 'tune/base/controls.js';
import { element, faint, fill, find, strong } from 'tune/base/dom.js';
import { counted, whole } from 'tune/base/format.js';
import { activeFilters, toggleTerm, trialsPassing } from 'tune/data/filters.js';
import { study } from 'tune/data/study.js';
import { trialLink } from 'tune/parts/trials.js';

const MOST_LINKS = 5;

/** @param {FailureKind} kind */
function failureNote({ key, cause, examples, other_examples: others, runs }) {
  const isOn = address.all('failure').includes(key);
  const firstRuns = [...Map.groupBy(runs, ({ trial }) => trial).values()].map(([first]) => first);
  return element(
    'div',
    { className: 'note failed' },
    toggle(`Show ${counted(firstRuns.length, study.unit)}`, isOn, () => toggleTerm('failure', key)),
    `${counted(runs.length, 'run')}: `,
    strong(cause),
    firstRuns.slice(0, MOST_LINKS).map((target) => [' ', trialLink(target)]),
    firstRuns.length > MOST_LINKS && ' …',
    examples.map((example) => element('code', {}, example)),
    others > 0 && faint(`and ${counted(others, 'further message')}`),
  );
}

export function showFailures() {
  // Its own filter does not count, so that a second cause can still be chosen.
  const filters = activeFilters().filter(({ key }) => key !== 'failure');
  const passing = new Set(trialsPassing(filters).map(({ id }) => id));
  const kinds = study.failures
    .map((kind) => ({ ...kind, runs: kind.runs.filter(({ trial }) => passing.has(trial)) }))
    .filter(({ runs }) => runs.length);
  const total = counted(study.failures.length, 'kind');
  const isFiltered = kinds.length < study.failures.length;
  find('#failures').hidden = !study.failures.length;
  fill('#failures .controls', faint(isFiltered ? `${whole(kinds.length)} of ${total}` : total));
  fill(
    '#failures .kinds',
    kinds.length
      ? kinds.map(failureNote)
      : faint(`No ${study.unit} that passes the filters has failed.`),
  );
}
