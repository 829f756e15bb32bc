// One changed file. Its diff is fetched when it is opened, so that thousands cost no more than a few.

/** @import {Child, Diff, FileChange} from "../types.js" */
/** @import {Gutter} from "../text/diff.js" */
import { button } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { get, messageOf } from "../live/api.js";
import { linesView, totalsView } from "../text/diff.js";
import { exact } from "../text/visible.js";

const LINES_AT_FIRST = 400;
const TONES = { added: "good", modified: "plain", deleted: "bad" };

/**
 * @typedef {object} FileSetting
 * @property {string} diffPath of the diff that the file is part of, with its query
 * @property {boolean} open
 * @property {(open: boolean) => void} toggled
 * @property {Gutter} gutter
 * @property {Child} actions
 */

/**
 * @param {FileChange} file
 * @param {FileSetting} setting
 * @returns {Promise<Child>}
 */
async function contents(file, { diffPath, gutter }) {
  if (file.ignored) return el("p", "hint unchanged", "Git ignores this file, so its contents are shown only on the hub's machine.");
  if (file.binary) return el("p", "hint unchanged", "This is a binary file.");
  /** @type {Diff} */
  const { patch = "" } = await get(`${diffPath}&path=${encodeURIComponent(file.path)}`);
  const start = patch.indexOf("\n@@ ");
  if (start >= 0) return linesView(patch.slice(start + 1), LINES_AT_FIRST, gutter);
  return el("p", "hint unchanged", file.status === "modified" ? "No line that can be shown has changed: only its mode did, or a secret." : "This file is empty.");
}

/**
 * @param {FileChange} file
 * @param {FileSetting} setting
 */
export function fileView(file, setting) {
  const body = el("div");
  async function load() {
    fill(body, el("p", "hint unchanged", "Loading…"));
    const failed = (/** @type {unknown} */ error) => el("p", "problem row", el("span", "grow", messageOf(error)), button("small", "Retry", load));
    fill(body, await contents(file, setting).catch(failed));
  }
  function ontoggle() {
    setting.toggled(details.open);
    if (details.open && !body.hasChildNodes()) load();
  }
  const summary = el("summary", {}, icon("chevron"), el("code", "grow", exact(file.path)),
    el("span", `tag ${TONES[file.status]}`, file.status), !file.binary && totalsView(file.added, file.removed));
  const details = el("details", { open: setting.open, ontoggle }, summary, body, el("div", "file-actions", setting.actions));
  return { node: el("li", "changed-file", details) };
}
