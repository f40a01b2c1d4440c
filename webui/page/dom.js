// Building and updating the DOM. Strings only ever become text nodes, so nothing that a
// device sends can turn into markup.

const HANDLERS = ['onclick', 'onchange', 'oninput', 'onsubmit', 'onkeydown', 'onpointerdown', 'onpointerenter', 'onpointerleave'];

const present = (value) => value !== undefined && value !== null && value !== false;
const nodes = (children) => children.flat(Infinity)
  .filter((child) => present(child) && child !== '')
  .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

// h makes an HTML element, and s an SVG one. Children may be nested lists, with gaps.
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const s = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// render makes parent's children look like the given ones while keeping the nodes it has, so that
// focus, selection and open details outlive a refresh. Children with a data-key follow their key.
export function render(parent, ...children) {
  const wanted = nodes(children);
  const spare = new Map();
  for (const old of parent.childNodes) {
    if (!spare.get(identity(old))?.push(old)) spare.set(identity(old), [old]);
  }
  const kept = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  kept.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;

function update(old, node) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  render(old, [...node.childNodes]);
  return old;
}
