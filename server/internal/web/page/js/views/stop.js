// The button that interrupts a session's turn.

/** @import {Session} from "../types.js" */
import { button, choose } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { notify } from "../lib/toast.js";
import { mayStop } from "../live/access.js";
import { get, messageOf, send, sessionPath } from "../live/api.js";
import { store } from "../live/store.js";
import { refresh } from "../live/sync.js";
import { count, cut } from "../text/format.js";

/**
 * Ends one turn, open or queued.
 * @param {string} id the session's
 * @param {string} turnId
 */
export async function stopTurn(id, turnId) {
  await send("POST", `${sessionPath(id)}/turns/${encodeURIComponent(turnId)}/interrupt`);
  refresh();
}

/**
 * The end of a turn starts the next queued message, so the person is asked about those first.
 * @param {string} id the session's
 */
async function stop(id) {
  /** @type {Session} */
  const { turnId: open, queue = [] } = await get(sessionPath(id));
  if (queue.length > 0) {
    const text = [el("p", {}, `${count(queue.length, "message")} would run next:`), el("ul", "quoted", queue.map((message) => el("li", {}, cut(message.text, 200))))];
    const choice = await choose(`Stop ${id}?`, text, ["keep-queue", "Stop, and run the next"], ["danger", "Stop and withdraw"]);
    if (choice < 0) return;
    // The next message may have begun while the person was reading, so the turn to end is named.
    if (choice === 0 && open) return stopTurn(id, open);
    // From the last to the first, so that none starts if the turn ends meanwhile.
    if (choice === 1) for (const { turnId } of queue.toReversed()) await stopTurn(id, turnId);
  }
  await send("POST", `${sessionPath(id)}/interrupt`);
}

/** @param {string} id the session's */
export function stopButton(id, look = "quiet small") {
  const node = button(`stop guarded ${look}`, [icon("stop"), "Stop", el("span", "unseen", ` ${id}`)], () => {
    stop(id).catch((error) => notify(`${id} was not stopped: ${messageOf(error)}`, "warning"));
  });
  const update = () => {
    node.hidden = !mayStop(store.sessions.get(id));
  };
  return { node, update };
}
