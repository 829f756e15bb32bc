// The latest decisions, with who or what made each.

/** @import {AuditEntry, View} from "../types.js" */
import { emptyNote, pageHeading, sessionLink } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { records } from "../live/records.js";
import { changed } from "../live/store.js";
import { cut, date } from "../text/format.js";
import { excerpt } from "../text/visible.js";

const MOST_ENTRIES = 500;

/** @param {AuditEntry} entry */
function row({ ts, sessionId, what, decision, outcome, by, reason }) {
  const label = outcome && outcome !== "answered" ? outcome : (decision ?? outcome ?? "change");
  const tone = label === "allow" ? "good" : label === "deny" ? "bad" : "plain";
  const node = el("li", {},
    el("span", `tag decision ${tone}`, label),
    el("div", "grow", el("p", "code", excerpt(what, 2000)), el("p", "hint", sessionLink(sessionId), ` · by ${by}`, reason && ` · ${cut(reason, 500)}`)),
    el("time", { class: "aside hint", datetime: ts, title: ts }, date(ts)));
  return { node };
}

/** @returns {View} */
export function auditView() {
  /** @type {ReturnType<typeof records<AuditEntry>>} */
  const audit = records(`audit?limit=${MOST_ENTRIES}`);
  const filter = el("input", { type: "search", class: "filter", placeholder: "Filter", "aria-label": "Filter the audit", oninput: changed });
  const rows = el("ul", "rows panel audit");
  const showRows = keyedList(rows, (/** @type {AuditEntry} */ entry) => `${entry.sessionId}/${entry.seq}/${entry.ts}`, row);
  const problem = el("p", { class: "problem", role: "alert" });
  const empty = emptyNote("No decisions to show", "Every call that is allowed or refused is listed here.");
  const limit = el("p", "hint overflow", `These are the latest ${MOST_ENTRIES}. For all of them, run `, el("code", {}, "supermux audit"), ".");
  function update() {
    audit.freshen();
    const wanted = filter.value.trim().toLowerCase();
    /** @param {AuditEntry} entry */
    const matches = ({ what, sessionId, by, decision, outcome }) => [what, sessionId, by, decision, outcome].some((text) => text?.toLowerCase().includes(wanted));
    const entries = audit.items?.filter(matches).reverse();
    showRows(entries ?? []);
    show(problem, audit.problem);
    empty.hidden = entries?.length !== 0;
    limit.hidden = audit.items?.length !== MOST_ENTRIES;
  }
  return { node: el("div", {}, pageHeading("Audit", filter), problem, rows, empty, limit), update };
}
