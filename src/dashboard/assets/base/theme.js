// Light or dark: the system's choice, unless the address has the reader's.

import * as address from 'tune/base/address.js';
import { button } from 'tune/base/controls.js';

const root = document.documentElement;

export const systemPrefersDark = matchMedia('(prefers-color-scheme: dark)');

/** @type {Map<string, string>} */
const colours = new Map();

export const isDark = () => root.dataset.theme === 'dark';

export function applyTheme() {
  const theme = address.isSet('dark', systemPrefersDark.matches) ? 'dark' : 'light';
  if (root.dataset.theme === theme) return;
  root.dataset.theme = theme;
  colours.clear();
}

export const themeButton = () =>
  button(isDark() ? 'Light' : 'Dark', () => address.set({ dark: Number(!isDark()) }));

/** @param {string} name A variable of `theme.css`. */
export function colour(name) {
  const found = colours.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  colours.set(name, found);
  return found;
}
