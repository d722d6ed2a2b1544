// Builds elements. Strings only ever become text nodes, so nothing from a study can be markup.

const find = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function element(tag, { style, ...properties }, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...present(children));
  return node;
}

/** Changes only what differs, so that a refresh keeps the reader's focus, scrolling and half-made click. */
function fill(parent, ...children) {
  patchChildren(parent, element('div', {}, children));
}

function patchChildren(parent, wanted) {
  const nodes = [...wanted.childNodes];
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (node.nodeType === Node.ELEMENT_NODE) patch(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
}

function patch(old, node) {
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    // The page's policy forbids the attribute, and allows the property.
    if (name === 'style') old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of ['onclick', 'onchange', 'onpointerenter', 'onpointerleave']) old[name] = node[name];
  const { value, checked } = node;
  patchChildren(old, node);
  if (old.matches('select, input:not(:focus)') && old.value !== value) old.value = value;
  if (old.matches('input')) old.checked = checked;
}

const faint = (...children) => element('span', { className: 'faint' }, children);

const pill = (state) => element('span', { className: `pill ${state}` }, state);

/** Words in backticks are set as code. */
const prose = (text) => text.split('`').map((part, index) => (index % 2 ? element('code', {}, part) : part));

const note = (tone, ...content) => element('p', { className: `note ${tone}` }, content);

const button = (label, onclick, further) => element('button', { onclick, ...further }, label);

const toggle = (label, isOn, changed) => button(label, () => changed(!isOn), { ariaPressed: String(isOn) });

/** `options` holds pairs of a value and its label. */
function menu(name, options, chosen, changed) {
  const labels = shortLabels(options.map(([, label]) => label), 22);
  const items = options.map(([value, title], index) => element('option', { value, title }, labels[index]));
  const node = element('select', { ariaLabel: name, onchange: ({ target }) => changed(target.value) }, items);
  node.selectedIndex = Math.max(0, options.findIndex(([value]) => value === chosen));
  return node;
}

const labelledMenu = (name, ...rest) => element('label', {}, name, ' ', menu(name, ...rest));

const square = (background) => element('span', { className: 'swatch', style: { background } });

const swatch = (paint, label) => element('span', {}, square(paint), label);

const words = (text) => text && element('span', {}, text);
