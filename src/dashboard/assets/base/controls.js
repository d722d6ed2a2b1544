// Buttons and menus.

import * as address from 'tune/base/address.js';
import { element } from 'tune/base/dom.js';
import { shortLabels } from 'tune/base/labels.js';

/**
 * @param {Content} label
 * @param {() => void} onclick
 * @param {Properties<'button'>} [further]
 */
export const button = (label, onclick, further) =>
  element('button', { onclick, ...further }, label);

/**
 * @param {Content} label
 * @param {boolean} isOn
 * @param {(isOn: boolean) => void} changed
 */
export const toggle = (label, isOn, changed) =>
  button(label, () => changed(!isOn), { ariaPressed: String(isOn) });

/**
 * @param {string} label
 * @param {string} name The switch's name in the address.
 */
export function addressToggle(label, name, byDefault = false) {
  return toggle(label, address.isSet(name, byDefault), (isOn) =>
    address.set({ [name]: isOn === byDefault ? null : Number(isOn) }),
  );
}

/**
 * @param {string} name
 * @param {MenuOption[]} options
 * @param {string | null | undefined} chosen The first option stands in for an unknown value.
 * @param {(value: string) => void} changed
 */
export function menu(name, options, chosen, changed) {
  const labels = shortLabels(
    options.map(({ label }) => label),
    22,
  );
  const items = options.map(({ value, label }, index) =>
    element('option', { value, title: label }, labels[index]),
  );
  /** @param {Event} event */
  const onchange = ({ target }) => changed(/** @type {HTMLSelectElement} */ (target).value);
  const node = element('select', { ariaLabel: name, onchange }, items);
  const place = options.findIndex(({ value }) => value === chosen);
  node.selectedIndex = Math.max(0, place);
  return node;
}

/** @type {(...given: Parameters<typeof menu>) => HTMLElement} */
export const labelledMenu = (name, ...rest) => element('label', {}, name, ' ', menu(name, ...rest));

/** @param {{name: string}} named */
export const optionByName = ({ name }) => ({ value: name, label: name });

/** @param {{key: string, name: string}} named */
export const optionByKey = ({ key, name }) => ({ value: key, label: name });

/**
 * Where the browser has no clipboard to offer, the text is left selected.
 * @param {HTMLElement} node
 */
export function copyText(node) {
  getSelection()?.selectAllChildren(node);
  navigator.clipboard?.writeText(node.textContent ?? '').catch(() => {});
}
