// Builds elements. Strings only ever become text nodes or attribute values, so nobody's text can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly Leaf[] | readonly (Leaf | readonly Leaf[])[] | readonly unknown[]} Child */
/** @typedef {Record<string, unknown>} Attributes */

/** @param {Child} child @returns {(Node | string)[]} */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child == null || child === false || child === '') return [];
  return [child instanceof Node ? child : String(child)];
}

/** @param {HTMLElement | SVGElement} element @param {Attributes} attributes */
function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith('on')) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === 'class') element.classList.add(...String(value).split(' ').filter(Boolean));
    // The content security policy forbids the style attribute, but not the object model.
    else if (name === 'style') for (const [key, to] of Object.entries(value)) element.style.setProperty(key, to);
    else element.setAttribute(name, value === true ? '' : String(value));
  }
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {(tag: string) => T} create @param {string} selector @param {(Attributes | Child)[]} parts
 */
function build(create, selector, parts) {
  const [tag, ...classes] = selector.split('.');
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  for (const part of parts) {
    if (part?.constructor === Object) assign(element, /** @type {Attributes} */ (part));
    else element.append(...nodesOf(/** @type {Child} */ (part)));
  }
  return element;
}

/**
 * `h('a.button', {href}, 'Open')`.
 * @template {string} S
 * @param {S} selector A tag, then any classes.
 * @param {(Attributes | Child)[]} parts
 */
export const h = (selector, ...parts) =>
  /** @type {ElementOf<S>} */ (build((tag) => document.createElement(tag), selector, parts));

/** @param {string} selector @param {(Attributes | Child)[]} parts */
export const svg = (selector, ...parts) =>
  build((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag), selector, parts);

/** @param {Element} element @param {Child[]} children */
export const fill = (element, ...children) => element.replaceChildren(...nodesOf(children));

/** One of the fixed elements of index.html. @param {'bar' | 'view' | 'toast'} id */
export const landmark = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
