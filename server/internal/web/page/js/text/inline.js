// Markdown within a line. Spans are bounded, so no text makes matching slow.

/** @import {Child} from "../types.js" */
import { el } from "../lib/dom.js";
import { exact } from "./visible.js";

const DEEPEST = 4;
const SPAN = new RegExp(
  [
    /\\(?<literal>[\\`*_[\]()#!~|<>])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,999}?)\k<ticks>/,
    /(?<image>!)?\[(?<label>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,1000})\)/,
    /(?<bare>https?:\/\/[^\s<>"`]{0,1000}[\w/#=])/,
    // Stars beside a dot or a slash are more likely part of a file pattern than emphasis.
    /(?<!\/)\*\*(?<strong>[^\s./].{0,499}?)(?<![\s/])\*\*(?![*/]|\.\w)/,
    /~~(?<struck>[^~\n]{1,500})~~/,
    /(?<![\w*./])\*(?<starred>[^\s*./][^*\n]{0,499})(?<![\s/])\*(?![\w/]|\.\w)/,
    /(?<!\w)_(?<underlined>[^\s_][^_\n]{0,499})_(?!\w)/,
  ].map((part) => part.source).join("|"),
  "g",
);

/**
 * A link may lead only to another web site, and may not hide its host behind a user name.
 * @param {string} target
 */
function safeUrl(target) {
  const url = /^https?:\/\/[!-~]+$/i.test(target) && URL.canParse(target) && new URL(target);
  return url && !url.username && !url.password && url.origin !== location.origin ? url : undefined;
}

/**
 * @param {URL} url
 * @param {Child} label
 */
const anchor = (url, label) => el("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, label);

/**
 * @param {RegExpExecArray} match
 * @param {number} depth
 * @returns {Child}
 */
function span(match, depth) {
  const { literal, code, image, label, target, bare, strong, struck, starred, underlined } = match.groups ?? {};
  if (literal) return literal;
  if (code) return el("code", {}, exact(code));
  if (strong) return el("strong", {}, inline(strong, depth + 1));
  if (struck) return el("s", {}, inline(struck, depth + 1));
  if (starred || underlined) return el("em", {}, inline(starred || underlined, depth + 1));
  const url = safeUrl(bare || target);
  if (!url || image) return match[0];
  return bare ? anchor(url, bare) : [anchor(url, label.trim() || "link"), el("span", "link-host", ` (${url.host})`)];
}

/**
 * @param {string} text
 * @returns {Child[]}
 */
export function inline(text, depth = 0) {
  if (depth > DEEPEST) return [text];
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(SPAN)) {
    parts.push(text.slice(done, match.index), span(match, depth));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}
