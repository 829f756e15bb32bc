// Small parts that several views share.

/** @import {Child, SessionState} from "../types.js" */
/** @import {Attributes} from "./dom.js" */
import { messageOf } from "../live/api.js";
import { el, fill, newId } from "./dom.js";
import { guarding } from "./guard.js";
import { icon } from "./icons.js";

/**
 * @param {string} className
 * @param {Child} label
 * @param {() => void} onclick
 */
export const button = (className, label, onclick) => el("button", { type: "button", class: `button ${className}`, onclick }, label);

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  control.id = newId();
  const help = hint && el("p", { class: "hint", id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return el("div", "field", el("label", { for: control.id }, label), control, help);
}

/**
 * @param {string} className
 * @param {() => void} submit
 * @param {Child[]} children
 */
export function form(className, submit, ...children) {
  const node = el("form", className, children);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return node;
}

/** Runs one action at a time, and says in `problem` why it failed. */
export function attempts() {
  const problem = el("p", { class: "problem", role: "alert" });
  let busy = false;
  /** @param {() => Promise<void>} action */
  async function run(action) {
    if (busy) return;
    busy = true;
    problem.parentElement?.setAttribute("aria-busy", "true");
    guarding(() => fill(problem));
    try {
      await action();
    } catch (error) {
      guarding(() => fill(problem, messageOf(error)));
    } finally {
      busy = false;
      problem.parentElement?.removeAttribute("aria-busy");
    }
  }
  return { problem, run };
}

/**
 * Opens a modal dialog. The browser holds focus inside, and gives it back afterwards.
 * @param {string} title
 * @param {Child[]} children
 */
export function openDialog(title, ...children) {
  const heading = el("h2", { id: newId() }, title);
  const close = button("quiet square", [icon("cross"), el("span", "unseen", "Close")], () => dialog.close());
  const dialog = el("dialog", { "aria-labelledby": heading.id, onclose: () => dialog.remove() }, el("header", {}, heading, close), children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be taken back. Focus starts on the way out.
 * @param {string} title
 * @param {Child} text
 * @param {[className: string, label: string][]} choices
 * @returns {Promise<number>} the index of the choice, or -1
 */
export function choose(title, text, ...choices) {
  return new Promise((resolve) => {
    const buttons = choices.map(([className, label], i) => button(className, label, () => dialog.close(String(i))));
    const back = button("cancel", "Cancel", () => dialog.close());
    const dialog = openDialog(title, el("div", "stack", el("div", "stack", text), el("div", "row answers", back, buttons)));
    dialog.addEventListener("close", () => resolve(Number(dialog.returnValue || -1)));
    back.focus();
  });
}

/**
 * A field for several lines, which grows with them. Ctrl-Enter or Cmd-Enter submits its form.
 * @param {Attributes} attributes
 */
export function textArea(attributes) {
  const node = el("textarea", { rows: 2, ...attributes });
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) node.form?.requestSubmit();
  });
  return node;
}

/**
 * @param {string} label
 * @param {HTMLInputElement} box
 * @param {string} hint
 */
export const checkField = (label, box, hint) => el("label", "option", box, el("span", {}, label, el("span", "hint", hint)));

/**
 * @param {Child} text
 * @param {string} [className]
 */
export const warning = (text, className = "") => el("p", `notice warn ${className}`, icon("alert"), el("span", {}, text));

const TINTS = 6;

/**
 * A session's initial, on a colour that stays the same wherever the session appears.
 * @param {string} id
 */
export function avatar(id) {
  const tint = [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0) % TINTS;
  return el("span", { class: `avatar tint-${tint}`, "aria-hidden": "true" }, id.slice(0, 1).toUpperCase());
}

/** @param {string} id */
export const sessionLink = (id) => el("a", { class: "session-link", href: `#/sessions/${encodeURIComponent(id)}` }, id);

/** @param {SessionState} state */
export const stateBadge = (state) => el("span", `state ${state}`, el("span", `dot ${state}`), state);

/**
 * @param {string} title
 * @param {Child[]} extras
 */
export const pageHeading = (title, ...extras) => el("div", "page-heading", el("h1", { tabindex: -1 }, title), extras);

/**
 * @param {string} title
 * @param {Child} text
 */
export const emptyNote = (title, text) => el("div", "empty", el("p", "empty-title", title), el("p", {}, text));
