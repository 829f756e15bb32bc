// What a session changed, in one turn or in all.

/** @import {Checkpoint, Diff, FileChange, Session} from "../types.js" */
import { attempts, button, emptyNote, field, warning } from "../lib/controls.js";
import { el, inAddress, keyedList, show } from "../lib/dom.js";
import { isAdmin } from "../live/access.js";
import { get, mayPass, messageOf, sessionPath } from "../live/api.js";
import { records } from "../live/records.js";
import { changed } from "../live/store.js";
import { plainNumber, totalsView } from "../text/diff.js";
import { capitalised, count, date } from "../text/format.js";
import { openCommit, restore } from "./actions.js";
import { review } from "./comments.js";
import { fileView } from "./file.js";

const FILES_A_STEP = 100;
// A change that is no larger than this starts with its files open.
const FEW_FILES = 8;
const FEW_LINES = 1000;
const RETRY_MS = 1500;

/**
 * The list of changed files, fetched again whenever it is asked for under another version, or after a failure that may pass.
 * @param {string} id the session's
 */
function listing(id) {
  let wanted = "";
  const list = {
    path: "",
    turn: "",
    /** Goes up with each answer. */
    arrivals: 0,
    /** @type {Diff | undefined} */
    diff: undefined,
    problem: "",
    /**
     * @param {string} turn
     * @param {string} version
     */
    async want(turn, version) {
      const key = `${turn}/${version}`;
      if (wanted === key) return;
      wanted = key;
      if (turn !== list.turn) list.diff = undefined;
      const path = `${sessionPath(id)}/diff?turn=${encodeURIComponent(turn)}`;
      /** @param {unknown} error */
      function failed(error) {
        if (mayPass(error)) setTimeout(() => wanted === key && (wanted = ""), RETRY_MS);
        return { diff: undefined, problem: messageOf(error) };
      }
      const result = await get(`${path}&stat=true`).then((diff) => ({ diff, problem: "" }), failed);
      if (wanted !== key) return;
      Object.assign(list, result, { path, turn, arrivals: list.arrivals + 1 });
      changed();
    },
  };
  return list;
}

/** @param {string} id the session's */
function turnPicker(id) {
  const select = el("select", { name: "turn", onchange: () => (location.hash = `#/${sessionPath(id)}/changes?turn=${select.value}`) });
  /** @param {Checkpoint[]} starts */
  function update(starts) {
    const options = () => [el("option", { value: "" }, "All turns"), starts.map(({ turnId, time }, i) => el("option", { value: turnId }, `Turn ${i + 1} · ${date(time)}`))];
    show(select, starts.map(({ turnId }) => turnId), options);
    if (select.value !== inAddress("turn")) select.value = inAddress("turn");
  }
  return { node: field("Show", select), update };
}

/** @param {Diff} diff */
const notesView = ({ notes = [], notCovered = [] }) => [notes.map((note) => warning(capitalised(note))), notCovered.map((entry) => warning(`Not covered: ${entry}`))];

/** @param {string} id the session's */
export function changesView(id) {
  /** @type {ReturnType<typeof records<Checkpoint>>} */
  const checkpoints = records(`${sessionPath(id)}/checkpoints`);
  const list = listing(id);
  const picker = turnPicker(id);
  const { problem, run } = attempts();
  let refreshes = 0;
  let most = FILES_A_STEP;
  /** @type {Map<string, boolean>} the files that were opened or closed */
  const toggled = new Map();
  /** @type {Session | undefined} */
  let current;

  function reload() {
    refreshes++;
    changed();
  }
  /** @param {Parameters<typeof restore>} what */
  const act = (...what) => run(() => restore(...what).finally(reload));
  const starts = () => checkpoints.items?.filter(({ reason }) => reason === "turn-start") ?? [];
  const comments = review(id, reload);

  /** @param {FileChange} file */
  function row(file) {
    const { path } = file;
    const { turn, diff } = list;
    const small = diff !== undefined && diff.count <= FEW_FILES && diff.added + diff.removed <= FEW_LINES;
    const undo = () => act(id, "undo", "Undo this file?", { paths: [path], ...(turn ? { turn } : { to: starts()[0]?.id }) });
    return fileView(file, {
      diffPath: list.path,
      open: toggled.get(path) ?? small,
      toggled: (open) => toggled.set(path, open),
      gutter: isAdmin() ? (line, node) => comments.offer(path, line, node) : plainNumber,
      actions: isAdmin() && button("quiet small undo-file", ["Undo this file", el("span", "unseen", ` ${path}`)], undo),
    });
  }

  const undoTurn = button("small undo-turn", "", () => act(id, "undo", "Undo this turn?", { turn: list.turn || undefined }));
  const redo = button("small redo", "Redo", () => act(id, "redo", "Take the last undo back?"));
  const commit = button("small commit", "Commit", () => current?.worktree && openCommit(id, current.worktree));
  const apply = button("small apply", "Apply to the checkout", () => act(id, "apply", "Apply to the checkout?"));
  const actions = el("div", "row", undoTurn, redo, commit, apply);
  const filter = el("input", { type: "search", name: "files", oninput: changed });
  const totals = el("p", "row change-totals");
  const notes = el("div", "stack");
  const failure = el("p", { class: "problem", role: "alert" });
  const running = warning("A turn is running, so there may be more changes. Undo waits for its end.");
  const rows = el("ul", "changed-files");
  const showRows = keyedList(rows, (/** @type {FileChange} */ file) => `${list.arrivals}/${file.path}`, row);
  const empty = emptyNote("No files changed", "What the agent changes, by a tool or a command, is listed here.");
  const noMatch = emptyNote("Nothing matches", "No changed file has that in its path.");
  const more = button("quiet more-rows", "", () => {
    most += FILES_A_STEP;
    changed();
  });

  /** @param {Session} session */
  function update(session) {
    current = session;
    checkpoints.freshen();
    picker.update(starts());
    // Every turn's end and every undo, from anywhere, leaves a checkpoint. A reload waits while a comment is being typed.
    const typing = rows.contains(document.activeElement) && document.activeElement?.matches("textarea");
    if (checkpoints.items && !typing) list.want(inAddress("turn"), `${checkpoints.items.at(-1)?.id}/${refreshes}`);
    const { diff } = list;
    const files = diff?.files?.filter(({ path }) => path.toLowerCase().includes(filter.value.trim().toLowerCase())) ?? [];
    showRows(files.slice(0, most));
    show(more, `Show more of the other ${count(files.length - most, "file")}`);
    show(totals, [list.arrivals, Boolean(diff)], () => diff && [`${count(diff.count, "file")} changed`, totalsView(diff.added, diff.removed)]);
    show(notes, [list.arrivals], () => diff && notesView(diff));
    show(failure, capitalised(checkpoints.problem || list.problem));
    show(undoTurn, list.turn ? "Undo this turn" : "Undo the last turn");
    more.hidden = files.length <= most;
    empty.hidden = diff?.count !== 0;
    noMatch.hidden = !diff?.count || files.length > 0;
    running.hidden = !session.turnId;
    actions.hidden = !isAdmin();
    undoTurn.hidden = !diff?.count;
    redo.hidden = !checkpoints.items?.some(({ reason }) => reason === "before-undo");
    commit.hidden = apply.hidden = !session.worktree;
    comments.update();
  }
  const node = el("div", "changes",
    el("div", "pair", picker.node, field("Find a file", filter)),
    el("div", "row change-bar", totals, button("quiet small", "Refresh", reload), actions),
    problem, failure, running, notes, rows, more, empty, noMatch, comments.node);
  return { node, update };
}
