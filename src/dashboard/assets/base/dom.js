// Builds elements. Strings only ever become text nodes, so nothing from a study can be markup.

/** @param {string} selector An element of `body.html`. */
export function find(selector) {
  const node = document.querySelector(selector);
  if (!(node instanceof HTMLElement)) throw new Error(`The page has no ${selector}.`);
  return node;
}

/**
 * Leaves out what stands for nothing, so that an item can be written as `condition && item`.
 * @template Item
 * @param {(Item | false | null | undefined)[]} items
 * @returns {Item[]}
 */
export function present(items) {
  return /** @type {Item[]} */ (
    items.filter((item) => item !== false && item !== null && item !== undefined)
  );
}

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
export function nodesOf(content) {
  if (Array.isArray(content)) return content.flatMap(nodesOf);
  return present([typeof content === 'number' ? String(content) : content]);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties<Tag>} properties
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, { style, ...properties }, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  Object.assign(node.style, style);
  node.append(...nodesOf(children));
  return node;
}

/**
 * Changes only what differs, so that a refresh keeps the reader's focus, scrolling and half-made
 * click.
 * @param {string} selector
 * @param {...Content} children
 */
export function fill(selector, ...children) {
  patchChildren(find(selector), element('div', {}, children));
}

/**
 * @param {HTMLElement} parent
 * @param {HTMLElement} wanted
 */
function patchChildren(parent, wanted) {
  const nodes = [...wanted.childNodes];
  for (const [index, node] of nodes.entries()) {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) patch(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  }
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} node
 */
function patch(old, node) {
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    // The page's policy forbids the attribute, and allows the property.
    if (name === 'style') old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const { onclick, onchange, onpointerenter, onpointerleave } = node;
  Object.assign(old, { onclick, onchange, onpointerenter, onpointerleave });
  // Patching may move a menu's options over, and its value goes with them.
  const chosen = node instanceof HTMLSelectElement ? node.value : '';
  patchChildren(old, node);
  if (old instanceof HTMLSelectElement && old.value !== chosen) old.value = chosen;
  if (old instanceof HTMLInputElement && node instanceof HTMLInputElement) {
    old.checked = node.checked;
    if (!old.matches(':focus') && old.value !== node.value) old.value = node.value;
  }
}

/** @param {...Content} children */
export const faint = (...children) => element('span', { className: 'faint' }, children);

/** @param {...Content} children */
export const strong = (...children) => element('strong', {}, children);

/** @param {string} word It also names the colour, in `theme.css`. */
export const pill = (word) => element('span', { className: `pill ${word}` }, word);

/**
 * Words in backticks are set as code.
 * @param {string} text
 */
export const prose = (text) =>
  text.split('`').map((part, index) => (index % 2 ? element('code', {}, part) : part));

/**
 * @param {'good' | 'warning' | 'failed' | 'faint' | 'plain'} tone
 * @param {...Content} content
 */
export const note = (tone, ...content) => element('p', { className: `note ${tone}` }, content);

/** @param {string} background */
export const square = (background) =>
  element('span', { className: 'swatch', style: { background } });

/**
 * An entry of a legend.
 * @param {...Content} content
 */
export const entry = (...content) => element('span', {}, content);

/**
 * @param {string} paint
 * @param {string} label
 */
export const swatch = (paint, label) => entry(square(paint), label);
