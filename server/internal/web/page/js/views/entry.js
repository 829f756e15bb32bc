// One entry of a transcript. A long one is shortened until it is opened.

/** @import {Child} from "../types.js" */
/** @import {Entry} from "../live/log.js" */
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { diffView } from "../text/diff.js";
import { count, describeCall, relativeTo } from "../text/format.js";
import { markdown } from "../text/markdown.js";
import { exact, excerpt } from "../text/visible.js";

const LONGEST_COMMAND = 2000;
const DIFF_LINES = 12;

/** @typedef {{lines: number, characters: number}} Room */
const OUTPUT_ROOM = { lines: 12, characters: 2000 };
const PROMPT_ROOM = { lines: 30, characters: 2000 };
const MESSAGE_ROOM = { lines: 120, characters: 12_000 };
const NO_LIMIT = { lines: Infinity, characters: Infinity };

/**
 * @typedef {object} Setting
 * @property {string | undefined} folder the session's workspace
 * @property {boolean} open whether the entry is shown whole
 * @property {() => void} toggle
 */

/** @type {(text: string, room: Room) => string} */
const head = (text, { lines, characters }) => text.slice(0, characters).split("\n").slice(0, lines).join("\n");

/** @type {(text: string, room: Room) => string} */
const tail = (text, { lines, characters }) => text.slice(-characters).split("\n").slice(-lines).join("\n");

/**
 * @param {Setting} setting
 * @param {number} hidden how many characters are left out
 */
function expander({ open, toggle }, hidden) {
  if (!open && hidden <= 0) return undefined;
  const node = button("quiet small expand", open ? "Show less" : `Show all (${count(hidden, "more character")})`, toggle);
  node.setAttribute("aria-expanded", String(open));
  return node;
}

/**
 * @param {Entry} entry
 * @param {Setting} setting
 */
function callView({ call, text, phase = "", exitCode, verdict }, setting) {
  const status = exitCode ? `exit ${exitCode}` : phase;
  const command = call ? describeCall(call, setting.folder) : "";
  const output = text.trimEnd().replaceAll("\r\n", "\n");
  const shown = tail(output, setting.open ? NO_LIMIT : OUTPUT_ROOM);
  const failed = status === "failed" || status.startsWith("exit");
  const mark = el("span", { class: failed ? "bad" : status === "completed" ? "good" : "plain", role: "img", "aria-label": status || "asked" },
    icon(failed ? "cross" : status === "completed" ? "check" : "chevron"));
  const decided = verdict && [verdict.text, !verdict.automatic && verdict.detail];
  const notes = [decided, status.startsWith("exit") && status].flat().filter(Boolean).join(" · ");
  return [
    el("div", "call-line", mark, el("span", "code", excerpt(command, setting.open ? Infinity : LONGEST_COMMAND))),
    notes && el("p", `call-note ${verdict?.tone ?? "plain"}`, notes),
    output && el("pre", "code output", shown !== output && el("span", "plain", "…\n"), exact(shown)),
    expander(setting, output.length - shown.length + Math.max(0, command.length - LONGEST_COMMAND)),
  ];
}

/**
 * A message that is still being written shows its end, and a finished one its start.
 * @param {Entry} entry
 * @param {Setting} setting
 */
function messageView({ text, append }, setting) {
  const shown = (append ? tail : head)(text, setting.open ? NO_LIMIT : MESSAGE_ROOM);
  const parts = [markdown(shown), expander(setting, text.length - shown.length)];
  return append ? parts.reverse() : parts;
}

/**
 * @param {Entry} entry
 * @param {Setting} setting
 * @returns {Child}
 */
export function entryView(entry, setting) {
  switch (entry.kind) {
    case "message":
    case "reasoning":
      return messageView(entry, setting);
    case "prompt": {
      const shown = head(entry.text, setting.open ? NO_LIMIT : PROMPT_ROOM);
      return [el("p", {}, shown), expander(setting, entry.text.length - shown.length)];
    }
    case "call":
      return callView(entry, setting);
    case "diff":
      return diffView(entry.text, relativeTo(entry.path ?? "", setting.folder), DIFF_LINES);
    case "plan":
      return el("ul", "steps", entry.steps?.map(({ text, status }) => {
        const mark = status === "completed" ? "check" : status === "in_progress" ? "chevron" : "dash";
        return el("li", `step-${mark}`, icon(mark), el("span", {}, text, el("span", "unseen", ` (${status.replace("_", " ")})`)));
      }));
    default:
      return el("p", entry.tone ?? {}, entry.text, entry.verdict?.detail && `: ${entry.verdict.detail}`);
  }
}
