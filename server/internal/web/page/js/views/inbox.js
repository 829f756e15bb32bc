// The inbox: the status line, every waiting card, and what became of the latest ones.

/** @import {Envelope, Resolved, View} from "../types.js" */
import { cardList } from "../cards/list.js";
import { emptyNote, pageHeading, sessionLink } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { now } from "../live/api.js";
import { store } from "../live/store.js";
import { ago, cut, describeCall, verdict } from "../text/format.js";
import { excerpt } from "../text/visible.js";
import { statusView } from "./status.js";

const MOST_RECENT = 8;

function recentRow() {
  const node = el("li");
  const time = el("span");
  /** @param {Envelope<Resolved>} ending */
  function update({ sessionId, ts, seq, event }) {
    show(node, [seq], () => {
      const { text, tone, icon: mark } = verdict(event);
      const call = event.toolCall && describeCall(event.toolCall, store.sessions.get(sessionId)?.dir);
      const what = call || Object.values(event.answer?.answers ?? {}).flat().join(", ");
      const message = event.answer?.message;
      return [
        el("span", `verdict-mark ${tone}`, icon(mark)),
        el("div", {}, el("p", "verdict", text), what && el("p", "code", excerpt(what, 120)), message && el("p", "hint", `“${cut(message, 120)}”`),
          el("p", "hint", sessionLink(sessionId), " · ", time)),
      ];
    });
    show(time, ago(now() - Date.parse(ts)));
  }
  return { node, update };
}

/** @returns {View} */
export function inboxView() {
  const status = statusView();
  const cards = cardList();
  const empty = emptyNote("Nothing is waiting for you", "When an agent needs an answer, its card appears here.");
  empty.prepend(el("span", "empty-mark", icon("check")));
  const rows = el("ul", "recent");
  const showRows = keyedList(rows, (/** @type {Envelope<Resolved>} */ ending) => ending.event.requestId, recentRow);
  const none = el("p", "hint", "Answers from any device are listed here.");
  const recent = el("section", { "aria-labelledby": "recent" }, el("div", "page-heading", el("h2", { id: "recent" }, "Recently resolved")), rows, none);
  function update() {
    status.update();
    cards.update();
    empty.hidden = store.requests.size > 0 || !store.loaded;
    none.hidden = store.resolved.size > 0;
    showRows([...store.resolved.values()].sort((a, b) => Date.parse(b.ts) - Date.parse(a.ts)).slice(0, MOST_RECENT));
  }
  const columns = el("div", "columns", el("div", {}, pageHeading("Waiting for you"), cards.node, empty), recent);
  return { node: el("div", {}, status.node, columns), update, dispose: status.dispose };
}
