// A unified diff, in colour.

import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { count } from "./format.js";
import { exact } from "./visible.js";

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const LINES_A_STEP = 2000;

/** @typedef {{kind: "file" | "hunk" | "added" | "removed" | "same", text: string}} Line */

/**
 * Counts through each hunk, because a changed line can itself look like a file's header.
 * @param {string} diff
 * @returns {Line[]}
 */
function classify(diff) {
  let left = 0;
  return diff.replace(/\n$/, "").split("\n").map((text) => {
    const hunk = HUNK.exec(text);
    if (hunk) {
      left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
      return { kind: "hunk", text };
    }
    if (text.startsWith("\\")) return { kind: "hunk", text };
    if (left <= 0 && /^(--- |\+\+\+ |diff |index )/.test(text)) return { kind: "file", text };
    const kind = text.startsWith("+") ? "added" : text.startsWith("-") ? "removed" : "same";
    left -= kind === "same" ? 2 : 1;
    return { kind, text };
  });
}

/**
 * @param {string} diff
 * @param {string} name what was changed
 * @param {number} atFirst how many lines to show before offering the rest
 */
export function diffView(diff, name, atFirst) {
  const all = classify(diff);
  if (all.every(({ kind }) => kind === "file")) {
    return el("figure", "diff", el("figcaption", {}, el("code", {}, exact(name))), el("p", "hint unchanged", "Nothing changes: the new text is the same as the old."));
  }
  const oneFile = all.filter(({ kind, text }) => kind === "file" && text.startsWith("+++")).length === 1;
  const lines = oneFile && name ? all.slice(all.findIndex(({ kind }) => kind !== "file")) : all;
  /** @param {Line["kind"]} kind */
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  const body = el("div", { class: "diff-lines code", tabindex: -1 });
  const more = button("diff-more", "", () => {
    reveal(LINES_A_STEP);
    body.focus({ preventScroll: true });
  });
  /** @param {number} most */
  function reveal(most) {
    const from = body.childElementCount;
    for (const { kind, text } of lines.slice(from, from + most)) body.append(el("div", kind, exact(text || " ")));
    const rest = lines.length - body.childElementCount;
    more.textContent = `Cut here: ${count(rest, "more line")} not shown. Show ${rest > LINES_A_STEP ? "more" : "all"}`;
    more.hidden = rest === 0;
  }
  reveal(atFirst);
  const totals = el("span", "diff-totals", el("span", "good", `+${total("added")}`), " ", el("span", "bad", `−${total("removed")}`));
  return el("figure", "diff", el("figcaption", {}, el("code", {}, exact(name)), totals), body, more);
}
