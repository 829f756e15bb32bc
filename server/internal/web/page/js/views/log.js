// A session's live log. Its height is fixed, so that a busy agent moves nothing else on the page.

/** @import {Child} from "../types.js" */
/** @import {Entry} from "../live/log.js" */
import { el, keyedList, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { closeLog, openLog } from "../live/log.js";
import { store } from "../live/store.js";
import { diffView } from "../text/diff.js";
import { describeCall, relativeTo } from "../text/format.js";
import { markdown } from "../text/markdown.js";
import { exact, excerpt } from "../text/visible.js";

const LONGEST_COMMAND = 2000;
const OUTPUT_LINES = 12;
const LONGEST_OUTPUT = 2000;
const DIFF_LINES = 12;
const NEAR_END_PX = 32;

/**
 * @param {Entry} entry
 * @param {string | undefined} folder
 */
function callView({ call, text, phase = "", exitCode, verdict }, folder) {
  const status = exitCode ? `exit ${exitCode}` : phase;
  const output = text.trimEnd();
  const tail = output.slice(-LONGEST_OUTPUT).split(/\r?\n/).slice(-OUTPUT_LINES);
  const whole = output.length <= LONGEST_OUTPUT && output.split("\n").length <= OUTPUT_LINES;
  const failed = status === "failed" || status.startsWith("exit");
  const mark = el("span", { class: failed ? "bad" : status === "completed" ? "good" : "plain", role: "img", "aria-label": status || "asked" },
    icon(failed ? "cross" : status === "completed" ? "check" : "chevron"));
  return [
    el("div", "call-line", mark, el("span", "code", call && excerpt(describeCall(call, folder), LONGEST_COMMAND))),
    (verdict || failed) && el("p", `call-note ${verdict?.tone ?? "plain"}`, [verdict?.text, status.startsWith("exit") && status].filter(Boolean).join(" · ")),
    output && el("pre", "code output", !whole && el("span", "plain", "… (earlier output not shown)\n"), exact(tail.join("\n"))),
  ];
}

/**
 * @param {Entry} entry
 * @param {string | undefined} folder
 * @returns {Child}
 */
function entryView(entry, folder) {
  switch (entry.kind) {
    case "message":
    case "reasoning":
      return [entry.clipped && el("p", "hint", "… (the start is not shown)"), markdown(entry.text)];
    case "call":
      return callView(entry, folder);
    case "diff":
      return diffView(entry.text, relativeTo(entry.path ?? "", folder), DIFF_LINES);
    case "plan":
      return el("ul", "steps", entry.steps?.slice(0, 100).map(({ text, status }) => {
        const mark = status === "completed" ? "check" : status === "in_progress" ? "chevron" : "dash";
        return el("li", `step-${mark}`, icon(mark), el("span", {}, text, el("span", "unseen", ` (${status.replace("_", " ")})`)));
      }));
    default:
      return el("p", entry.tone ?? {}, entry.text);
  }
}

/** @param {string} id the session's */
export function logView(id) {
  const log = openLog(id);
  const entries = el("div", "entries");
  const note = el("p", "hint");
  // Not live: a screen reader would never stop talking. It can be read like any other text.
  const node = el("div", { class: "log", role: "log", "aria-live": "off", "aria-label": `Log of ${id}`, tabindex: 0 }, entries, note);
  const showEntries = keyedList(entries, (/** @type {Entry} */ entry) => entry.key, ({ kind, nested }) => {
    const row = el("div", `entry entry-${kind}${nested ? " nested" : ""}`);
    return { node: row, update: (entry) => show(row, [entry.version], () => entryView(entry, store.sessions.get(id)?.dir)) };
  });
  let drawn = 0;
  function update() {
    show(note, log.problem || (log.entries.size > 0 ? "" : log.held ? "Loading…" : "Nothing has happened yet."));
    if (drawn === log.seq || !node.isConnected) return;
    drawn = log.seq;
    const following = node.scrollHeight - node.scrollTop - node.clientHeight < NEAR_END_PX;
    showEntries([...log.entries.values()]);
    if (following) node.scrollTop = node.scrollHeight;
  }
  return { node, update, dispose: () => closeLog(log) };
}
