// Splits a study into panels, such as one for each environment, and into the series that are compared in each.

/** Some grids list their seeds as an ordinary parameter. */
const isSeed = ({ name }) => name === 'seed';

const facets = () => (study.tasks.length ? [] : dimensions().parameters.filter(({ is_facet }) => is_facet));

const PROBLEM_NAME = /(^|[._-])(env|environment|gym|task|data|dataset|corpus|game|map|scenario|benchmark|problem|world)s?([._-]?(id|name))?$/i;

/** The parameter of a grid that seems to name the problem, by its own name or by values such as `Hopper-v4`. */
const likelyProblem = remembered(() => {
  const hasWords = ({ labels }) => labels.some((label) => !isPlainValue(label));
  const candidates = study.isGrid ? facets().filter(hasWords) : [];
  return candidates.find(({ name }) => PROBLEM_NAME.test(name)) ?? candidates.find(({ name, labels }) => !/algo|model|method/i.test(name) && labels.every((label) => /^[A-Z].*-v\d+$/.test(label)));
});

/** The parameter that has a panel for each of its values, if any. */
function facet() {
  const chosen = address.get('panels');
  return chosen === null ? likelyProblem() : facets().find(({ key }) => key === chosen);
}

/** Scores on different problems cannot be compared. A reader who chooses other panels overrules the guess. */
const problemParameter = () => (facet() === likelyProblem() ? facet() : undefined);

function facetMenu() {
  const options = [['none', 'none'], ...facets().map(({ key, name }) => [key, name])];
  return options.length > 1 && labelledMenu('Panels', options, facet()?.key, (panels) => address.set({ panels }));
}

/** Each has a `name`, its `rungs`, and `holds`, which says whether a trial's run belongs in it. */
function panels() {
  if (study.tasks.length) return study.tasks.map(({ name, rungs }) => ({ name, rungs, holds: (_, run) => run.task === name }));
  const [by, { rungs }] = [facet(), study];
  if (!by) return [{ name: null, rungs, holds: () => true }];
  const panel = (place) => ({ name: by.labels[place] ?? `no ${by.name}`, rungs, holds: (trial) => by.value(trial) === place });
  return [...by.labels.keys(), null].map(panel);
}

const seriesParameters = () => dimensions().parameters.filter((one) => one !== facet() && !isSeed(one) && !one.is_derived);

/** What a cell has in common with its other seeds, such as `algo=ppo lr=0.01`. */
const settingsOverSeeds = (id) => settings(study.byId[id], dimensions().parameters.filter((one) => !isSeed(one) && !one.is_derived), study.trials).join(' ');

/**
 * For each trial, by its number, the number of its series. In a grid, cells that differ only in their panel or seed
 * are one series. Series are numbered as they first ran, so a number never changes.
 */
const seriesNumbers = remembered(
  () => {
    if (!study.isGrid) return study.byId.map(({ id }) => id);
    const [numbers, parameters] = [new Map(), seriesParameters()];
    return study.byId.map((trial) => {
      const key = parameters.map(({ value }) => value(trial)).join();
      if (!numbers.has(key)) numbers.set(key, numbers.size);
      return numbers.get(key);
    });
  },
  () => facet()?.key,
);
