// Everything that the reader has chosen lives after the `#` of the address, so that a view can be bookmarked.

const address = (() => {
  const read = () => new URLSearchParams(location.hash.slice(1));
  let fields = read();
  let changed = () => {};

  function adoptFields(next) {
    const differs = (name) => JSON.stringify(fields.getAll(name)) !== JSON.stringify(next.getAll(name));
    const names = [...new Set([...fields.keys(), ...next.keys()])].filter(differs);
    fields = next;
    if (names.length) changed(names);
  }

  /** Each change is a value, a list of them, or null for none. */
  function hashWith(changes) {
    const next = new URLSearchParams(fields);
    for (const [name, values] of Object.entries(changes)) {
      next.delete(name);
      for (const value of present([values])) next.append(name, value);
    }
    return `#${next}`.replaceAll('%2C', ',');
  }

  addEventListener('hashchange', () => adoptFields(read()));

  return {
    get: (name) => fields.get(name),
    all: (name) => fields.getAll(name),
    hashWith,
    set(changes) {
      const hash = hashWith(changes);
      if (hash === (location.hash || '#')) return;
      history.pushState(null, '', hash === '#' ? location.pathname + location.search : hash);
      adoptFields(read());
    },
    /** `listener` gets the names that changed. */
    onChange: (listener) => (changed = listener),
  };
})();

const isSet = (name, byDefault = false) => (address.get(name) === null ? byDefault : address.get(name) === '1');

const addressToggle = (label, name, byDefault = false) =>
  toggle(label, isSet(name, byDefault), (isOn) => address.set({ [name]: isOn === byDefault ? null : Number(isOn) }));

/** A menu whose first option, the default, has the value ''. */
const addressMenu = (label, name, options) =>
  labelledMenu(label, options, address.get(name) ?? '', (value) => address.set({ [name]: value || null }));
