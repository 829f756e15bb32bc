// What was typed and not yet sent. It outlasts a reload, and a tab that a phone has discarded.

import { newKey } from "../live/api.js";

const PREFIX = "draft:";
const LIFE_MS = 7 * 24 * 3600_000;

/** @type {Map<string, string>} drafts that did not fit in the browser's storage, which last until a reload */
const unstored = new Map();

const storedNames = () => Object.keys(localStorage).filter((name) => name.startsWith(PREFIX)).map((name) => name.slice(PREFIX.length));

/**
 * @param {string} name
 * @returns {{text: string, at: number} | null}
 */
const stored = (name) => JSON.parse(localStorage.getItem(PREFIX + name) ?? "null");

/** @param {string} name */
export const draftOf = (name) => unstored.get(name) ?? stored(name)?.text;

/**
 * @param {string} name
 * @param {string} text
 */
export function setDraft(name, text) {
  unstored.delete(name);
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify({ text, at: Date.now() }));
  } catch {
    localStorage.removeItem(PREFIX + name);
    unstored.set(name, text);
  }
}

/** @param {string} start of the names; "" drops all */
export function dropDrafts(start) {
  for (const name of [...storedNames(), ...unstored.keys()].filter((each) => each.startsWith(start))) {
    localStorage.removeItem(PREFIX + name);
    unstored.delete(name);
  }
}

export function dropOldDrafts() {
  for (const name of storedNames()) if (Date.now() - (stored(name)?.at ?? 0) > LIFE_MS) localStorage.removeItem(PREFIX + name);
}

/**
 * Gives a control its draft, and saves each later edit.
 * @template {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} T
 * @param {string} name
 * @param {T} control
 */
export function drafted(name, control) {
  const box = control instanceof HTMLInputElement && control.type === "checkbox" ? control : undefined;
  const draft = draftOf(name);
  if (draft !== undefined && box) box.checked = draft === "true";
  else if (draft !== undefined) control.value = draft;
  const save = () => setDraft(name, box ? String(box.checked) : control.value);
  control.addEventListener("input", save);
  control.addEventListener("change", save);
  return control;
}

/**
 * An idempotency key that stays the same for as long as the content does, also across a reload.
 * @param {string} name
 * @param {string} content
 */
export function keyFor(name, content) {
  const key = draftOf(`${name}/key`);
  if (key && draftOf(`${name}/sent`) === content) return key;
  const fresh = newKey();
  setDraft(`${name}/key`, fresh);
  setDraft(`${name}/sent`, content);
  return fresh;
}
