// Every decision, the newest first, with who or what made it. The server does the searching.

/** @import {AuditEntry, View} from "../types.js" */
import { attempts, button, emptyNote, pageHeading, sessionLink } from "../lib/controls.js";
import { el, inAddress, keyedList, show } from "../lib/dom.js";
import { get } from "../live/api.js";
import { auditKey } from "../live/endings.js";
import { records } from "../live/records.js";
import { changed } from "../live/store.js";
import { cut, date } from "../text/format.js";
import { exact, excerpt } from "../text/visible.js";

const PAGE = 100;
const LONGEST = 2000;
const TYPING_MS = 250;

/** @param {AuditEntry} entry */
function row({ ts, sessionId, decision, by, shown }) {
  const tone = shown.label !== decision ? "plain" : decision === "allow" ? "good" : "bad";
  const what = el("p", "code", excerpt(shown.what, LONGEST));
  const expand = button("quiet small expand", "Show all", () => {
    what.replaceChildren(exact(shown.what));
    expand.remove();
  });
  const node = el("li", {},
    el("span", `tag decision ${tone}`, shown.label),
    el("div", "grow", what, shown.what.length > LONGEST && expand,
      shown.notes.map((note) => el("p", "hint", cut(note, LONGEST))), el("p", "hint", sessionLink(sessionId), ` · by ${by}`)),
    el("time", { class: "aside hint", datetime: ts, title: ts }, date(ts)));
  return { node };
}

/**
 * The entries that match one text. The latest page is kept fresh, and older ones are added on demand.
 * @param {string} text
 */
function search(text) {
  const path = `audit?limit=${PAGE}&q=${encodeURIComponent(text)}`;
  /** @type {ReturnType<typeof records<AuditEntry>>} */
  const latest = records(path);
  /** @type {AuditEntry[] | undefined} */
  let merged;
  const found = {
    text,
    latest,
    /** @type {AuditEntry[]} oldest first */
    entries: [],
    hasOlder: false,
    freshen() {
      latest.freshen();
      const page = latest.items;
      if (!page || page === merged) return;
      merged = page;
      // A page that does not reach back to the known entries would leave a hole, so it takes their place.
      const overlap = page.length === PAGE ? found.entries.map(auditKey).indexOf(auditKey(page[0])) : -1;
      if (overlap < 0) found.hasOlder = page.length === PAGE;
      found.entries = [...found.entries.slice(0, Math.max(0, overlap)), ...page];
    },
    async loadOlder() {
      const [oldest] = found.entries;
      /** @type {AuditEntry[]} */
      const page = await get(`${path}&before=${encodeURIComponent(oldest.cursor)}`);
      if (auditKey(found.entries[0]) !== auditKey(oldest)) return;
      found.entries = [...page, ...found.entries];
      found.hasOlder = page.length === PAGE;
      changed();
    },
  };
  return found;
}

/** @returns {View} */
export function auditView() {
  let found = search(inAddress("q"));
  let timer = 0;
  function typed() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const q = filter.value.trim();
      history.replaceState(null, "", q ? `#/audit?${new URLSearchParams({ q })}` : "#/audit");
      changed();
    }, TYPING_MS);
  }
  const filter = el("input", { type: "search", class: "filter", placeholder: "Search", maxlength: 200, "aria-label": "Search the audit", oninput: typed });
  filter.value = found.text;
  const rows = el("ul", "rows panel audit");
  const showRows = keyedList(rows, auditKey, row);
  const problem = el("p", { class: "problem", role: "alert" });
  const searching = el("p", "hint overflow", "Searching…");
  const empty = emptyNote("No decisions to show", "Every call that is allowed or refused is listed here.");
  const noMatch = emptyNote("No decision matches", "The whole audit was searched.");
  const paging = attempts();
  const older = button("quiet more-rows", "Show older decisions", () => paging.run(found.loadOlder));
  function update() {
    if (found.text !== inAddress("q")) {
      found = search(inAddress("q"));
      if (document.activeElement !== filter) filter.value = found.text;
    }
    found.freshen();
    const { items, problem: failure } = found.latest;
    showRows(found.entries.toReversed());
    show(problem, failure);
    searching.hidden = Boolean(items || failure);
    empty.hidden = items?.length !== 0 || found.text !== "";
    noMatch.hidden = items?.length !== 0 || found.text === "";
    older.hidden = !found.hasOlder;
  }
  const node = el("div", {}, pageHeading("Audit", filter), problem, rows, searching, empty, noMatch, el("div", {}, older, paging.problem));
  return { node, update, dispose: () => clearTimeout(timer) };
}
