// Light or dark: the system's choice, until the reader makes one.

const theme = (() => {
  const root = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const colours = new Map();
  let changed = () => {};

  function set(isDark) {
    root.dataset.theme = isDark ? 'dark' : 'light';
    button.textContent = isDark ? 'Light' : 'Dark';
    colours.clear();
    changed();
  }

  const button = element('button', { onclick: () => set(root.dataset.theme !== 'dark') });
  system.onchange = () => set(system.matches);
  set(system.matches);

  return {
    button,
    onChange: (listener) => (changed = listener),
    /** A variable of theme.css. */
    colour(name) {
      if (!colours.has(name)) colours.set(name, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
      return colours.get(name);
    },
  };
})();

const colour = theme.colour;

/** A legend's entry for each of these states that occurs, in one fixed order. */
function stateLegend(states) {
  const met = new Set(states);
  const order = ['completed', 'pruned', 'running', 'confirmation', 'waiting', 'interrupted', 'failed'];
  return order.filter((state) => met.has(state)).map((state) => swatch(colour(state), state));
}
