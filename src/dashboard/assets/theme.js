// Light or dark: the system's choice, until the reader makes one.

const theme = (() => {
  const root = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const colours = new Map();
  let changed = () => {};

  function set(isDark) {
    root.dataset.theme = isDark ? 'dark' : 'light';
    colours.clear();
    changed();
  }

  const isDark = () => root.dataset.theme === 'dark';
  system.onchange = () => set(system.matches);
  set(system.matches);

  return {
    isDark,
    button: () => button(isDark() ? 'Light' : 'Dark', () => set(!isDark())),
    onChange: (listener) => (changed = listener),
    /** A variable of theme.css. */
    colour(name) {
      if (!colours.has(name)) colours.set(name, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
      return colours.get(name);
    },
  };
})();

const colour = theme.colour;
