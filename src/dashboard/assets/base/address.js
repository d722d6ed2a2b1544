// Everything that the reader has chosen lives after the `#` of the address, so that a view can be
// bookmarked and reloaded.

const read = () => new URLSearchParams(location.hash.slice(1));

let fields = read();

/** @type {((names: string[]) => void)[]} */
const listeners = [];

function adoptHash() {
  const [before, after] = [fields, read()];
  fields = after;
  const names = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => JSON.stringify(before.getAll(name)) !== JSON.stringify(after.getAll(name)),
  );
  if (!names.length) return;
  for (const listener of listeners) listener(names);
}

addEventListener('hashchange', adoptHash);

/** @param {string} name */
export const get = (name) => fields.get(name);

/** @param {string} name */
export const all = (name) => fields.getAll(name);

/** @param {string} name A switch, which is `1` when it is on. */
export const isSet = (name, byDefault = false) =>
  fields.has(name) ? fields.get(name) === '1' : byDefault;

/**
 * A whole number from 0 up, or null for anything else.
 * @param {string | null} text
 */
export const parseIndex = (text) => (text !== null && /^\d+$/.test(text) ? Number(text) : null);

/** @param {AddressChanges} changes */
export function hashWith(changes) {
  const next = new URLSearchParams(fields);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values ?? []].flat()) next.append(name, String(value));
  }
  return `#${next}`.replaceAll('%2C', ',');
}

/** @param {AddressChanges} changes */
export function set(changes) {
  const hash = hashWith(changes);
  if (hash === (location.hash || '#')) return;
  history.pushState(null, '', hash === '#' ? location.pathname + location.search : hash);
  adoptHash();
}

/** @param {(names: string[]) => void} listener It gets the names that changed. */
export function onChange(listener) {
  listeners.push(listener);
}
