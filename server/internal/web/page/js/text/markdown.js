// Markdown's blocks, as nodes. HTML and images stay the text that they were written as.

import { el } from "../lib/dom.js";
import { inline } from "./inline.js";
import { exact } from "./visible.js";

const DEEPEST = 6;
// Past this many characters the rest is shown as it was written, which takes one node.
const LONGEST = 40_000;
const FENCE = /^ {0,3}(`{3,20}|~{3,20})([^`]*)$/;
const HEADING = /^ {0,3}(#{1,6}) (.*)$/s;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,8})(?:[-*+]|(\d{1,9})[.)]) /;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;

/** @typedef {(lines: string[], at: number, depth: number) => [node: HTMLElement, next: number] | undefined} Block */

/**
 * The index of the first line from `at` on that fails the test.
 * @param {string[]} lines
 * @param {number} at
 * @param {(line: string, index: number) => boolean} belongs
 */
function endOf(lines, at, belongs) {
  while (at < lines.length && belongs(lines[at], at)) at++;
  return at;
}

/** @type {Block} */
function fenced(lines, at) {
  const [, fence, info] = FENCE.exec(lines[at]) ?? [];
  if (!fence) return undefined;
  const end = endOf(lines, at + 1, (line) => !(line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim())));
  // A language's name is dropped. Anything longer could be something that the reader should see.
  const content = lines.slice(/^ ?[\w+#-]{0,16}$/.test(info) ? at + 1 : at, end);
  return [el("pre", "code", exact(content.join("\n"))), end + 1];
}

/** @type {Block} */
function heading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]) ?? [];
  // Not a real heading: an agent does not get to shape the page's outline.
  return marks ? [el("p", marks.length < 3 ? "heading major" : "heading", inline(text)), at + 1] : undefined;
}

/** @type {Block} */
const rule = (lines, at) => (RULE.test(lines[at]) ? [el("hr"), at + 1] : undefined);

/** @type {Block} */
function quote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  if (end === at) return undefined;
  return [el("blockquote", {}, blocks(lines.slice(at, end).map((line) => line.replace(QUOTE, "")), depth + 1)), end];
}

/** @type {Block} */
function list(lines, at, depth) {
  const first = ITEM.exec(lines[at]);
  if (!first) return undefined;
  const node = first[2] ? el("ol") : el("ul");
  const indent = " ".repeat(first[1].length + 2);
  for (let item; at < lines.length && (item = ITEM.exec(lines[at])) && !item[2] === !first[2]; ) {
    const margin = new RegExp(`^ {0,${item[0].length}}`);
    const end = endOf(lines, at + 1, (line) => line === "" || line.startsWith(indent));
    const content = [lines[at].slice(item[0].length), ...lines.slice(at + 1, end).map((line) => line.replace(margin, ""))];
    node.append(el("li", { value: item[2] }, blocks(content, depth + 1)));
    at = end;
  }
  return [node, at];
}

/**
 * @param {string[]} lines
 * @param {number} at
 */
const startsTable = (lines, at) => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");

/** @type {Block} */
function table(lines, at) {
  if (!startsTable(lines, at)) return undefined;
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  /** @type {(line: string, tag: "th" | "td") => HTMLElement} */
  const row = (line, tag) => el("tr", {}, line.replace(/^ *\||\| *$/g, "").split(/(?<!\\)\|/).map((cell) => el(tag, {}, inline(cell))));
  const node = el("table", {}, row(lines[at], "th"), lines.slice(at + 2, end).map((line) => row(line, "td")));
  // A wide table scrolls, as narrow columns would break its words. The keyboard has to reach it for that.
  return [el("div", { class: "table", tabindex: 0 }, node), end];
}

/** @type {Block} */
function paragraph(lines, at) {
  const starts = [FENCE, HEADING, RULE, QUOTE, ITEM];
  const end = endOf(lines, at + 1, (line, i) => line !== "" && !starts.some((start) => start.test(line)) && !startsTable(lines, i));
  return [el("p", {}, inline(lines.slice(at, end).join("\n"))), end];
}

/**
 * @param {string[]} lines
 * @param {number} depth
 * @returns {HTMLElement[]}
 */
function blocks(lines, depth) {
  const kinds = depth > DEEPEST ? [paragraph] : [fenced, heading, rule, quote, list, table, paragraph];
  const nodes = [];
  for (let at = 0; (at = endOf(lines, at, (line) => line === "")) < lines.length; ) {
    for (const kind of kinds) {
      const block = kind(lines, at, depth);
      if (!block) continue;
      nodes.push(block[0]);
      at = block[1];
      break;
    }
  }
  return nodes;
}

/** @param {string} text */
export function markdown(text) {
  const lines = text.slice(0, LONGEST).split(/\r?\n/).map((line) => (/^[ \t]*$/.test(line) ? "" : line));
  return el("div", "markdown", blocks(lines, 0), text.length > LONGEST && el("pre", "code", exact(text.slice(LONGEST))));
}

/**
 * Markdown that awaits approval. Every character stays, and only headings, code and tables stand out.
 * @param {string} text
 */
export function verbatim(text) {
  let inFence = false;
  const lines = text.slice(0, LONGEST).split(/(?<=\n)(?![ \t]*\r?\n)/).map((line) => {
    const fence = FENCE.test(line.trimEnd());
    if (fence) inFence = !inFence;
    const isCode = fence || inFence || line.startsWith("|");
    return el("span", isCode ? "code" : HEADING.test(line) ? "heading" : {}, exact(line.replaceAll("\r\n", "\n")));
  });
  return el("div", "verbatim", lines, exact(text.slice(LONGEST)));
}
