// Passing messages, for the eye and for screen readers.

import { el } from "./dom.js";
import { uncovering } from "./guard.js";

const SHOWN_MS = 4000;
const WARNING_MS = 10_000;
const MOST_SHOWN = 3;
const MOST_SPOKEN = 4;

const toasts = el("div", { class: "toast", "aria-hidden": "true" });
const spoken = el("div", { class: "unseen", id: "announcements", "aria-live": "polite" });

export const messageArea = el("div", {}, toasts, spoken);

/** @param {string} text */
export function announce(text) {
  spoken.append(el("p", {}, text));
  if (spoken.childElementCount > MOST_SPOKEN) spoken.firstElementChild?.remove();
}

/** @param {Element} message */
function dismiss(message) {
  if (!message.isConnected) return;
  uncovering(toasts);
  message.remove();
}

/**
 * Adds a message below those that are still shown.
 * @param {string} text
 * @param {"plain" | "warning"} [kind] a warning stays longer, and is the last to give way
 */
export function notify(text, kind = "plain") {
  announce(text);
  const message = el("p", { class: `toast-${kind}`, onclick: () => dismiss(message) }, text);
  if (toasts.childElementCount >= MOST_SHOWN) dismiss(toasts.querySelector(".toast-plain") ?? toasts.children[0]);
  toasts.append(message);
  setTimeout(() => dismiss(message), kind === "warning" ? WARNING_MS : SHOWN_MS);
}
