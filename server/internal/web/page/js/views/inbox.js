// The inbox: the status line, every waiting card, and what became of the latest ones.

/** @import {AuditEntry, Envelope, Resolved, View} from "../types.js" */
/** @import {Verdict} from "../text/format.js" */
import { cardList } from "../cards/list.js";
import { emptyNote, pageHeading, sessionLink } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { now } from "../live/api.js";
import { auditKey } from "../live/endings.js";
import { isStale, store, workspaceOf } from "../live/store.js";
import { ago, cut, describeCall, verdict } from "../text/format.js";
import { excerpt } from "../text/visible.js";
import { statusView } from "./status.js";

const MOST_RECENT = 8;
const HIDE_REQUESTS = ["hub_silent", "session_stuck", "events_not_stored"];

/** @typedef {{key: string, sessionId: string, ts: string, mark: Verdict, what: string, notes: string[]}} Recent */

/**
 * An answer shows at once, and its details when the audit has given them.
 * @param {Envelope<Resolved>} ending
 * @returns {Recent}
 */
function answered({ sessionId, ts, event }) {
  const { shown } = store.recent.find(({ requestId }) => requestId === event.requestId) ?? {};
  const what = event.toolCall ? describeCall(event.toolCall, workspaceOf(sessionId)) : shown?.what;
  return { key: event.requestId, sessionId, ts, mark: verdict(event), what: what ?? "", notes: shown?.notes ?? [] };
}

/**
 * @param {AuditEntry} entry
 * @returns {Recent}
 */
function revoked(entry) {
  const { sessionId, ts, by, shown } = entry;
  return { key: auditKey(entry), sessionId, ts, mark: { word: "revoked", text: `Revoked by ${by}`, tone: "plain", icon: "dash" }, what: shown.what, notes: shown.notes };
}

function recentRow() {
  const node = el("li");
  const time = el("span");
  /** @param {Recent} recent */
  function update({ sessionId, ts, mark, what, notes }) {
    show(node, [mark.text, what, ...notes], () => [
      el("span", `verdict-mark ${mark.tone}`, icon(mark.icon)),
      el("div", {}, el("p", "verdict", mark.text), what && el("p", "code", excerpt(what, 120)), notes.map((note) => el("p", "hint", cut(note, 300))),
        el("p", "hint", sessionLink(sessionId), " · ", time)),
    ]);
    show(time, ago(now() - Date.parse(ts)));
  }
  return { node, update };
}

/**
 * @template {{ts: string}} T
 * @param {T[]} items
 */
const latest = (items) => items.sort((a, b) => Date.parse(b.ts) - Date.parse(a.ts)).slice(0, MOST_RECENT);

/** @returns {View} */
export function inboxView() {
  const status = statusView();
  const cards = cardList();
  const empty = emptyNote("Nothing is waiting for you", "When an agent needs an answer, its card appears here.");
  empty.prepend(el("span", "empty-mark", icon("check")));
  const unknown = emptyNote("Requests may be waiting", "They cannot be listed until the trouble above is over.");
  const rows = el("ul", "recent");
  const showRows = keyedList(rows, (/** @type {Recent} */ recent) => recent.key, recentRow);
  const none = el("p", "hint", "Answers from any device are listed here.");
  const recent = el("section", { "aria-labelledby": "recent" }, el("div", "page-heading", el("h2", { id: "recent" }, "Recently resolved")), rows, none);
  function update() {
    status.update();
    cards.update();
    const inDoubt = isStale() || store.problems.some(({ code }) => HIDE_REQUESTS.includes(code));
    empty.hidden = store.requests.size > 0 || !store.loaded || inDoubt;
    unknown.hidden = store.requests.size > 0 || !inDoubt;
    const items = latest([...latest([...store.resolved.values()]).map(answered), ...store.recent.filter((entry) => entry.revoked).map(revoked)]);
    none.hidden = items.length > 0;
    showRows(items);
  }
  const columns = el("div", "columns", el("div", {}, pageHeading("Waiting for you"), cards.node, empty, unknown), recent);
  return { node: el("div", {}, status.node, columns), update, dispose: status.dispose };
}
