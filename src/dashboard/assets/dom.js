// Builds elements. Strings only ever become text nodes, so nothing from a study can be markup.

const find = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

/** Leaves an unchanged parent alone, so that a refresh keeps the reader's selection and focus. */
function fill(parent, ...children) {
  const nodes = [...element('div', {}, children).childNodes];
  const old = parent.childNodes;
  if (nodes.length !== old.length || nodes.some((node, index) => !node.isEqualNode(old[index]))) {
    parent.replaceChildren(...nodes);
  }
}

const faint = (...children) => element('span', { className: 'faint' }, children);

const pill = (state) => element('span', { className: `pill ${state}` }, state);

const trialLink = (id, label = `#${id}`) => element('a', { href: `#trial=${id}` }, label);

/** Words in backticks are set as code. */
const prose = (text) => text.split('`').map((part, index) => (index % 2 ? element('code', {}, part) : part));

/** A button that stays down, and calls `changed`. Read it with `isOn`. */
function toggle(label, changed, startsOn = false) {
  const button = element('button', { ariaPressed: String(startsOn) }, label);
  button.onclick = () => {
    button.ariaPressed = String(!isOn(button));
    changed();
  };
  return button;
}

const isOn = (button) => !button.hidden && button.ariaPressed === 'true';

function swatch(paint, label) {
  const square = element('span', { className: 'swatch' });
  square.style.background = paint;
  return element('span', {}, square, label);
}
