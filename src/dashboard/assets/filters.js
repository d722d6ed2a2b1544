// Which trials are on show. A filter is a dimension's key in the address with some terms, of which a trial must meet
// one: a choice's label, a range such as `0.1..0.5` or `..3`, or nothing at all for a trial that lacks the value.

const ABSENT_TERM = '';

/** The two ends of a range, which are NaN for a term that is none. */
function rangeOf(term) {
  const [low, high = low] = term.split('..');
  return [low === '' ? -Infinity : Number(low), high === '' ? Infinity : Number(high)];
}

function dimensionFilter(dimension) {
  const { key, name, labels, value } = dimension;
  const terms = address.all(key);
  const given = terms.filter((term) => term !== ABSENT_TERM);
  const [ranges, places] = labels ? [[], new Set(given.map((label) => labels.indexOf(label)))] : [given.map(rangeOf), new Set()];
  const meets = (found) => (found === null ? terms.includes(ABSENT_TERM) : places.has(found) || ranges.some(([low, high]) => low <= found && found <= high));
  const written = (term) => {
    if (term === ABSENT_TERM) return 'none';
    if (labels) return labelsOf(dimension, 20)[labels.indexOf(term)] ?? term;
    return term.replace(/^\.\./, '≤ ').replace(/^(.*)\.\.$/, '≥ $1').replace('..', ' to ');
  };
  return { key, name, terms, ranges, places, text: terms.map(written).join(', '), passes: (trial) => meets(value(trial)) };
}

function failureFilter() {
  const terms = address.all('failure');
  const ids = new Set(study.failures.filter(({ cause }) => terms.includes(cause)).flatMap(({ trials }) => trials));
  return { key: 'failure', name: 'failure', terms, text: terms.join(', '), passes: ({ id }) => ids.has(id) };
}

const activeFilters = () => [...dimensions().all.map(dimensionFilter), failureFilter()].filter(({ terms }) => terms.length);

const filterKey = () => JSON.stringify(activeFilters().map(({ key, terms }) => [key, terms]));

/** The trials that pass every filter, in the leaderboard's order. */
const shownTrials = remembered(() => {
  const filters = activeFilters();
  return study.trials.filter((trial) => filters.every(({ passes }) => passes(trial)));
}, filterKey);

const clearFilters = () => address.set(Object.fromEntries(activeFilters().map(({ key }) => [key, null])));

function toggleTerm(key, term) {
  const terms = address.all(key);
  address.set({ [key]: terms.includes(term) ? terms.filter((other) => other !== term) : [...terms, term] });
}

/** What an empty chart or table says. */
const whyEmpty = (otherwise) => (study.trials.length && !shownTrials().length ? `No ${study.unit} passes the filters.` : otherwise);

/**
 * About `most` of these items, which are best first: the leading tenth, the last one, and an even sample of the rest.
 * The sample goes by `numberOf`, and its stride changes only when the items double, so that it stays put while a study
 * grows. The stride is odd, so that it does not keep meeting the same seed or bracket.
 */
function sample(items, most, numberOf) {
  if (items.length <= most) return items;
  const stride = 2 ** Math.ceil(Math.log2(items.length / most)) + 1;
  const kept = items.filter((item, index) => index < most / 10 || numberOf(item) % stride === 0);
  return [...new Set([...kept.slice(0, 1.2 * most), items.at(-1)])];
}
