// The button that interrupts a session's turn.

import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { notify } from "../lib/toast.js";
import { mayStop } from "../live/access.js";
import { messageOf, send, sessionPath } from "../live/api.js";
import { store } from "../live/store.js";

/** @param {string} id the session's */
export function stopButton(id, look = "quiet small") {
  const node = button(`stop guarded ${look}`, [icon("stop"), "Stop", el("span", "unseen", ` ${id}`)], () => {
    send("POST", `${sessionPath(id)}/interrupt`).catch((error) => notify(`${id} was not stopped: ${messageOf(error)}`));
  });
  const update = () => {
    node.hidden = !mayStop(store.sessions.get(id));
  };
  return { node, update };
}
