// A session's live log. Its height is fixed, so that a busy agent moves nothing else on the page.
// Only a window of its entries is drawn. That slides as the reader scrolls, so any length stays smooth.

/** @import {Entry, Log} from "../live/log.js" */
import { button } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { closeLog, hasEarlier, loadEarlier, openLog, shorten } from "../live/log.js";
import { workspaceOf } from "../live/store.js";
import { entryView } from "./entry.js";

const WINDOW = 120;
const SLIDE = 30;
const NEAR_END_PX = 32;
const NEAR_EDGE_PX = 400;

/**
 * @param {Log} log
 * @param {boolean} atStart whether the window begins with the log's first entry
 */
function topNote(log, atStart) {
  if (!atStart) return "";
  if (log.expired) return "Earlier events are past retention.";
  return hasEarlier(log) ? "Loading earlier events…" : "";
}

/** @param {Log} log */
function bottomNote(log) {
  if (log.entries.size > 0) return "";
  return log.behind ? "Loading…" : "Nothing has happened yet.";
}

/** @param {string} id the session's */
export function logView(id) {
  const log = openLog(id);
  const earlier = el("p", "hint earlier");
  const rows = el("div", "entries");
  const note = el("p", "hint");
  // Not live: a screen reader would never stop talking. It can be read like any other text.
  const box = el("div", { class: "log", role: "log", "aria-live": "off", "aria-label": `Log of ${id}`, tabindex: 0, onscroll: scrolled }, earlier, rows, note);
  const problem = el("p", { class: "problem", role: "alert" });
  const toLatest = button("small to-latest", "Jump to the latest", follow);
  /** @type {Set<string>} the keys of the entries that are shown whole */
  const opened = new Set();
  /** @type {Entry[]} */
  let entries = [];
  /** The index of the window's first entry. */
  let start = 0;
  let following = true;
  let drawn = -1;
  /** Where this view last put the scroll bar, which tells its own scrolling from the reader's. */
  let placedAt = 0;

  /** @param {Entry} first */
  function rowView(first) {
    const { key, kind, nested } = first;
    const row = el("div", `entry entry-${kind}${nested ? " nested" : ""}`);
    function toggle() {
      if (!opened.delete(key)) opened.add(key);
      following = false;
      toLatest.hidden = false;
      update(log.entries.get(key) ?? first);
      row.querySelector("button")?.focus({ preventScroll: opened.has(key) });
    }
    /** @param {Entry} entry */
    function update(entry) {
      const open = opened.has(key);
      show(row, [entry.version, open], () => entryView(entry, { folder: workspaceOf(id), open, toggle }));
    }
    return { node: row, update };
  }
  const showRows = keyedList(rows, (/** @type {Entry} */ entry) => entry.key, rowView);

  const lastStart = () => Math.max(0, entries.length - WINDOW);
  const belowView = () => box.scrollHeight - box.scrollTop - box.clientHeight;

  /** Draws the window, and keeps what the reader is looking at where it is. */
  function draw() {
    // The top row can move when its earlier part arrives, so the lowest one in view is the one to hold.
    const { bottom } = box.getBoundingClientRect();
    const anchor = following ? undefined : [...rows.children].findLast((row) => row.getBoundingClientRect().top < bottom);
    const was = anchor?.getBoundingClientRect().top ?? 0;
    if (following) start = lastStart();
    showRows(entries.slice(start, start + WINDOW));
    show(earlier, topNote(log, start === 0));
    if (following) box.scrollTop = box.scrollHeight;
    else if (anchor?.isConnected) box.scrollTop += anchor.getBoundingClientRect().top - was;
    placedAt = box.scrollTop;
  }

  /** Brings in more entries at whichever edge the reader is near. */
  function slide() {
    const nearTop = box.scrollTop < NEAR_EDGE_PX;
    const from = start;
    if (nearTop && start === 0) loadEarlier(log);
    if (following) return;
    if (nearTop) start = Math.max(0, start - SLIDE);
    else if (belowView() < NEAR_EDGE_PX) start = Math.max(start, Math.min(lastStart(), start + SLIDE));
    if (start !== from) draw();
  }

  function scrolled() {
    if (box.scrollTop === placedAt) return;
    placedAt = -1;
    following = belowView() < NEAR_END_PX && start >= lastStart();
    toLatest.hidden = following;
    slide();
  }

  function follow() {
    following = true;
    toLatest.hidden = true;
    draw();
  }

  function update() {
    show(note, bottomNote(log));
    show(problem, log.problem && `${log.problem} Trying again.`);
    if (!box.checkVisibility()) return;
    scrolled(); // the browser reports a scroll only with its next frame
    if (drawn !== log.version) {
      drawn = log.version;
      // An earlier page shifts every index, so the window is found again by the entry in its middle.
      const middle = Math.floor(rows.childElementCount / 2);
      const held = entries[start + middle]?.key;
      entries = [...log.entries.values()];
      const found = entries.findIndex(({ key }) => key === held);
      start = found < 0 ? lastStart() : Math.max(0, found - middle);
      draw();
    }
    if (following) shorten(log);
    slide();
  }
  toLatest.hidden = true;
  return { node: el("div", "log-frame", box, toLatest, problem), update, follow, dispose: () => closeLog(log) };
}
