// A unified diff, in colour.

import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { count } from "./format.js";
import { exact } from "./visible.js";

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const LINES_A_STEP = 2000;

/**
 * A line of the file has its number there: in the old text if it was removed, and else in the new.
 * @typedef {{kind: "file" | "hunk" | "added" | "removed" | "same", text: string, number?: number}} Line
 */

/** @typedef {(line: Line, row: HTMLElement) => HTMLElement} Gutter makes what stands before a numbered line */

/**
 * Counts through each hunk, because a changed line can itself look like a file's header.
 * @param {string} diff
 * @returns {Line[]}
 */
function classify(diff) {
  let [left, old, fresh] = [0, 0, 0];
  return diff.replace(/\n$/, "").split("\n").map((text) => {
    const hunk = HUNK.exec(text);
    if (hunk) {
      [old, fresh, left] = [Number(hunk[1]), Number(hunk[3]), Number(hunk[2] ?? 1) + Number(hunk[4] ?? 1)];
      return { kind: "hunk", text };
    }
    if (text.startsWith("\\")) return { kind: "hunk", text };
    if (left <= 0 && /^(--- |\+\+\+ |diff |index )/.test(text)) return { kind: "file", text };
    const kind = text.startsWith("+") ? "added" : text.startsWith("-") ? "removed" : "same";
    const number = kind === "removed" ? old : fresh;
    left -= kind === "same" ? 2 : 1;
    if (kind !== "added") old++;
    if (kind !== "removed") fresh++;
    return { kind, text, number };
  });
}

/** @type {Gutter} */
export const plainNumber = ({ number }) => el("span", "number", String(number));

/**
 * @param {number} added
 * @param {number} removed
 */
export const totalsView = (added, removed) => el("span", "diff-totals", el("span", "good", `+${added}`), " ", el("span", "bad", `−${removed}`));

/**
 * @param {Line[]} lines
 * @param {number} atFirst how many to show before offering the rest
 * @param {Gutter} [gutter]
 */
function revealing(lines, atFirst, gutter) {
  const body = el("div", { class: gutter ? "diff-lines numbered code" : "diff-lines code", tabindex: -1 });
  const more = button("diff-more", "", () => {
    reveal(LINES_A_STEP);
    body.focus({ preventScroll: true });
  });
  let shown = 0;
  /** @param {number} most */
  function reveal(most) {
    for (const line of lines.slice(shown, shown + most)) {
      const row = body.appendChild(el("div", line.kind, exact(line.text || " ")));
      if (gutter && line.number !== undefined) row.prepend(gutter(line, row));
    }
    shown = Math.min(lines.length, shown + most);
    const rest = lines.length - shown;
    more.textContent = `Cut here: ${count(rest, "more line")} not shown. Show ${rest > LINES_A_STEP ? "more" : "all"}`;
    more.hidden = rest === 0;
  }
  reveal(atFirst);
  return [body, more];
}

/**
 * The hunks of one file, with their lines' numbers.
 * @param {string} hunks
 * @param {number} atFirst
 * @param {Gutter} gutter
 */
export const linesView = (hunks, atFirst, gutter) => revealing(classify(hunks), atFirst, gutter);

/**
 * @param {string} diff
 * @param {string} name what was changed
 * @param {number} atFirst how many lines to show before offering the rest
 */
export function diffView(diff, name, atFirst) {
  const all = classify(diff);
  const title = el("code", {}, exact(name));
  if (all.every(({ kind }) => kind === "file")) {
    return el("figure", "diff", el("figcaption", {}, title), el("p", "hint unchanged", "Nothing changes: the new text is the same as the old."));
  }
  const oneFile = all.filter(({ kind, text }) => kind === "file" && text.startsWith("+++")).length === 1;
  const lines = oneFile && name ? all.slice(all.findIndex(({ kind }) => kind !== "file")) : all;
  /** @param {Line["kind"]} kind */
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  return el("figure", "diff", el("figcaption", {}, title, totalsView(total("added"), total("removed"))), revealing(lines, atFirst));
}
