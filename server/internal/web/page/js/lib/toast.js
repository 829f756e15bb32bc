// Passing messages, for the eye and for screen readers.

import { el } from "./dom.js";
import { uncovering } from "./guard.js";

const SHOWN_MS = 4000;
const MOST_SPOKEN = 4;

const toast = el("div", { class: "toast", "aria-hidden": "true" });
const spoken = el("div", { class: "unseen", id: "announcements", "aria-live": "polite" });
let timer = 0;

export const messageArea = el("div", {}, toast, spoken);

/** @param {string} text */
export function announce(text) {
  spoken.append(el("p", {}, text));
  if (spoken.childElementCount > MOST_SPOKEN) spoken.firstElementChild?.remove();
}

/** @param {string} text */
export function notify(text) {
  announce(text);
  const message = el("p", {}, text);
  toast.replaceChildren(message);
  clearTimeout(timer);
  timer = setTimeout(() => {
    uncovering(message);
    message.remove();
  }, SHOWN_MS);
}
