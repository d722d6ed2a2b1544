// The controls that several sections have. Each sets a name of the address, for the whole page.

import * as address from 'tune/base/address.js';
import { addressToggle, labelledMenu, optionByKey, optionByName } from 'tune/base/controls.js';
import { allowsLog, chosenMetric, dimensions, measure, prefersLog } from 'tune/data/dimensions.js';
import { facet, facets } from 'tune/data/series.js';
import { study } from 'tune/data/study.js';

export function metricMenu() {
  const { metrics } = dimensions();
  if (!metrics.length) return null;
  const options = [{ value: '', label: study.metric }, ...metrics.map(optionByName)];
  return labelledMenu('Metric', options, chosenMetric()?.name, (name) =>
    address.set({ metric: name || null, log: null }),
  );
}

export const logToggle = () =>
  allowsLog(measure()) && addressToggle('Log scale', 'log', prefersLog(measure()));

export function panelsMenu() {
  if (!facets().length) return null;
  const options = [{ value: 'none', label: 'none' }, ...facets().map(optionByKey)];
  return labelledMenu('Panels', options, facet()?.key, (panels) => address.set({ panels }));
}

export function colourMenu() {
  const { state, score, parameters, metrics } = dimensions();
  const named = [state, score, ...parameters, ...metrics].map(optionByKey);
  const options = [{ value: '', label: study.unit }, ...named];
  return labelledMenu('Colour', options, address.get('colour'), (key) =>
    address.set({ colour: key || null }),
  );
}
