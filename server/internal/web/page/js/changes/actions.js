// What writes to the workspace: undo, redo, apply and commit. Each says first what it would do.

/** @import {Commit, Restored, Worktree} from "../types.js" */
import { attempts, choose, field, form, openDialog, textArea, warning } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { drafted, dropDrafts } from "../lib/drafts.js";
import { notify } from "../lib/toast.js";
import { failedWith, send, sessionPath } from "../live/api.js";
import { capitalised, count } from "../text/format.js";
import { exact } from "../text/visible.js";

const MOST_NAMED = 12;
const BECOMES = { added: "Creates", modified: "Changes", deleted: "Deletes" };

/** @param {Restored} plan */
function planView({ files, count: total, notes = [], notCovered = [] }) {
  const named = (files ?? []).slice(0, MOST_NAMED);
  return [
    el("ul", "plan", named.map(({ path, status }) => el("li", {}, `${BECOMES[status]} `, el("code", {}, exact(path)))),
      total > named.length && el("li", {}, `and ${count(total - named.length, "more file")}`)),
    total === 0 && el("p", {}, "No file would change."),
    notes.map((note) => warning(capitalised(note))),
    notCovered.map((entry) => warning(`Not covered: ${entry}`)),
  ];
}

/**
 * Tries an action without effect, shows what it would do, and does it if the person agrees.
 * @param {string} id the session's
 * @param {"undo" | "redo" | "apply"} action
 * @param {string} title
 * @param {{turn?: string, to?: string, paths?: string[], force?: boolean}} [options]
 * @returns {Promise<void>}
 */
export async function restore(id, action, title, options = {}) {
  const path = `${sessionPath(id)}/${action}`;
  /** @type {Restored} */
  let plan;
  try {
    plan = await send("POST", path, { ...options, dryRun: true });
  } catch (error) {
    // The hub names force as the cure where it is one. It never settles a conflict within a file.
    if (!failedWith(error, "conflict") || options.force || !error.message.includes("--force")) throw error;
    const choice = await choose(title, warning(capitalised(error.message)), ["force", "See what forcing would do"]);
    return choice < 0 ? undefined : restore(id, action, title, { ...options, force: true });
  }
  if ((await choose(title, planView(plan), [action === "apply" ? "primary" : "danger", capitalised(action)])) < 0) return;
  // The turn that was shown is the one to undo, even if another has ended since.
  const shown = action === "undo" && !options.to && { turn: options.turn ?? plan.turns?.[0] };
  /** @type {Restored} */
  const done = await send("POST", path, { ...options, ...shown });
  notify(`${{ undo: "Undone", redo: "Redone", apply: "Applied" }[action]}: ${count(done.count, "file")}`);
}

/**
 * @param {string} id the session's
 * @param {Worktree} worktree
 */
export function openCommit(id, { branch }) {
  const drafts = `commit/${id}/`;
  const message = drafted(`${drafts}message`, textArea({ name: "commit", rows: 3, required: true, autofocus: true }));
  const { problem, run } = attempts();
  async function submit() {
    /** @type {Commit} */
    const { commit, count: files, notes = [] } = await send("POST", `${sessionPath(id)}/commit`, { message: message.value });
    dropDrafts(drafts);
    dialog.close();
    notify(files > 0 ? `Committed ${count(files, "file")} as ${commit.slice(0, 8)} on ${branch}` : "There was nothing to commit");
    for (const note of notes) notify(capitalised(note), "warning");
  }
  const dialog = openDialog(`Commit on ${branch}`, form("stack", () => run(submit), field("Commit message", message), problem, el("button", "button primary", "Commit")));
}
