// Shows the characters that could disguise text, in the same notation as the terminal.

import { cut } from "./format.js";

const SUSPECT = /(?:(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,64}|(?<=\p{M}{4})\p{M}{1,64}/gu;
const WHITESPACE = /[ \t\n]{3,}/g;
const EMOJI_END = /\p{Extended_Pictographic}\p{Emoji_Modifier}?$/u;
const EMOJI_START = /^\p{Extended_Pictographic}/u;
const JOINING_SCRIPTS = /^[\u0600-\u0dff]{2}$/;
const WIDEST_GAP = 32;
const MOST_BLANK_LINES = 2;
// Past this many marks in one text, escapes are written without a node each.
const MOST_MARKS = 500;

/** @param {string} character */
function escapeOne(character) {
  const code = character.codePointAt(0) ?? 0;
  if (character === "\r") return "\\r";
  const [prefix, digits] = code < 0x80 ? ["\\x", 2] : code > 0xffff ? ["\\U", 8] : ["\\u", 4];
  return prefix + code.toString(16).padStart(digits, "0");
}

/** @param {string} run */
const escapeRun = (run) => Array.from(run, escapeOne).join("");

/**
 * Whether an invisible run is part of an emoji, or of a word in a script that needs it.
 * @param {string} text
 * @param {number} at
 * @param {string} run
 */
function shapesNeighbours(text, at, run) {
  const before = text.slice(Math.max(0, at - 4), at);
  const after = text.slice(at + run.length, at + run.length + 2);
  if (run === "\u3000") return true;
  if (/^[\ufe0e\ufe0f]$/.test(run)) return EMOJI_END.test(before) || after.startsWith("\u20e3");
  if (/^[\u200c\u200d]$/.test(run) && JOINING_SCRIPTS.test(before.slice(-1) + after.slice(0, 1))) return true;
  return /^\ufe0f?\u200d$/.test(run) && EMOJI_END.test(before) && EMOJI_START.test(after);
}

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(run: string, at: number) => string} standIn what to show for a match, or "" to leave it
 * @param {(text: string) => Node | string} between
 * @param {{marks: number}} budget
 */
function marked(text, pattern, standIn, between, budget) {
  const fragment = document.createDocumentFragment();
  let done = 0;
  let plain = "";
  for (const match of text.matchAll(pattern)) {
    const shown = standIn(match[0], match.index);
    if (!shown) continue;
    plain += text.slice(done, match.index);
    done = match.index + match[0].length;
    if (budget.marks-- <= 0) {
      plain += shown;
      continue;
    }
    const mark = document.createElement("span");
    mark.className = "escape";
    mark.textContent = shown;
    fragment.append(between(plain), mark);
    plain = "";
  }
  fragment.append(between(plain + text.slice(done)));
  return fragment;
}

/**
 * Prose, with everything invisible marked except what emoji and some scripts need.
 * @param {string} text
 * @returns {Node | string}
 */
export function visible(text) {
  if (!/[^ -~\n\t]/.test(text)) return text;
  /** @type {(run: string, at: number) => string} */
  const standIn = (run, at) => (shapesNeighbours(text, at, run) ? "" : escapeRun(run));
  return marked(text, SUSPECT, standIn, String, { marks: MOST_MARKS });
}

/** @param {string} run */
function describeGap(run) {
  const lines = run.split("\n").length - 1;
  const width = run.replaceAll("\n", "").replaceAll("\t", "    ").length;
  if (lines > MOST_BLANK_LINES + 1) return `⟨${lines} line breaks⟩\n`;
  if (width <= WIDEST_GAP) return "";
  return `${"\n".repeat(lines)}⟨${run.length - lines} ${run.includes("\t") ? "tabs and spaces" : "spaces"}⟩`;
}

/**
 * Code. Nothing invisible is excused, and a long gap is counted, so that it
 * cannot push what follows out of sight.
 * @param {string} text
 */
export function exact(text) {
  const budget = { marks: MOST_MARKS };
  return marked(text, WHITESPACE, describeGap, (part) => marked(part, SUSPECT, escapeRun, String, budget), budget);
}

/**
 * The start of some code, saying how much was cut. A long gap counts as one character,
 * or else padding could push the rest past the cut.
 * @param {string} text
 * @param {number} most
 */
export function excerpt(text, most) {
  for (const { 0: run, index } of text.matchAll(WHITESPACE)) {
    if (index >= most) break;
    if (describeGap(run)) most += run.length - 1;
  }
  return exact(cut(text, most));
}

/**
 * The same escapes in a string, for where no node can go.
 * @param {string} text
 */
export const escaped = (text) => text.replace(SUSPECT, escapeRun).replaceAll("\n", "\\n");
