// Builds nodes. Every string that passes through here is shown as text, with its hidden characters marked.

/** @import {Child} from "../types.js" */
import { escaped, visible } from "../text/visible.js";

/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Attributes} attributes a class name, or attributes and `onclick`-style listeners
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value !== undefined) node.setAttribute(name, escaped(String(value)));
  }
  append(node, children);
  return node;
}

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(typeof child === "string" ? visible(child) : child);
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Refills a node only when what it shows has changed, which spares focus and selection.
 * @param {Element} parent
 * @param {string | (string | number | boolean | undefined)[]} inputs everything that `build` depends on
 * @param {() => Child} [build] by default, the text itself
 */
export function show(parent, inputs, build = () => String(inputs)) {
  const signature = JSON.stringify(inputs);
  if (shown.get(parent) === signature) return;
  shown.set(parent, signature);
  fill(parent, build());
}

/**
 * Keeps one lasting view for each item of a list.
 * @template T
 * @param {HTMLElement} parent
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => {node: HTMLElement, update?: (item: T) => void, dispose?: () => void}} create
 * @returns {(items: T[]) => void} shows these items, in this order
 */
export function keyedList(parent, keyOf, create) {
  /** @type {Map<string, ReturnType<typeof create>>} */
  const views = new Map();
  return (items) => {
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, view] of views) {
      if (wanted.has(key)) continue;
      view.dispose?.();
      view.node.remove();
      views.delete(key);
    }
    let next = parent.firstElementChild;
    for (const [key, item] of wanted) {
      const view = views.get(key) ?? create(item);
      views.set(key, view);
      view.update?.(item);
      if (view.node === next) next = next.nextElementSibling;
      else parent.insertBefore(view.node, next);
    }
  };
}

/**
 * A value from the query that may follow the view's name in the address.
 * @param {string} name
 */
export const inAddress = (name) => new URLSearchParams(location.hash.split("?")[1]).get(name) ?? "";

let lastId = 0;

/** An id for one element to name another by. */
export const newId = () => `n${++lastId}`;
