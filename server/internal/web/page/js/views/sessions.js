// All sessions, the newest first, with children under their parent.

/** @import {Session, View} from "../types.js" */
import { avatar, button, emptyNote, pageHeading, sessionLink, stateBadge } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { now } from "../live/api.js";
import { byFamily, changed, isStale, store } from "../live/store.js";
import { refresh } from "../live/sync.js";
import { activityOf, date, describeProblem, describeSpec, shortPath, spent, stateOf } from "../text/format.js";

const ROWS_A_STEP = 100;

/** @param {Session} first */
function sessionRow({ id, createdAt, parent }) {
  const state = el("span");
  const title = el("p", "session-title");
  const doing = el("p", "doing");
  const detail = el("p", "hint");
  const usage = el("p");
  const node = el("li", parent ? "tappable child" : "tappable", avatar(id),
    el("div", "grow", el("p", "row", sessionLink(id), state), title, doing, detail), el("div", "aside hint", usage, el("p", {}, date(createdAt))));
  /** @param {Session} session */
  function update(session) {
    const { error } = session;
    show(state, [stateOf(session)], () => stateBadge(stateOf(session)));
    show(doing, error && session.state !== "closed" ? describeProblem(error, 200) : activityOf(session, now()));
    doing.classList.toggle("bad", Boolean(error));
    const place = session.worktree ? `${shortPath(session.worktree.checkout)} on ${session.worktree.branch}` : shortPath(session.workspace ?? session.dir);
    const group = parent ? `for ${parent}` : session.run !== id && session.run;
    show(detail, [session.agent, place, describeSpec(session.permissions), session.sandbox && "sandboxed", group].filter(Boolean).join(" · "));
    show(title, session.title ?? "");
    show(usage, spent(session.usage));
  }
  return { node, update };
}

/** @returns {View} */
export function sessionsView() {
  refresh("sessions");
  const rows = el("ul", "rows panel");
  const showRows = keyedList(rows, (/** @type {Session} */ session) => session.id, sessionRow);
  const empty = emptyNote("No sessions yet", ["Start one in a terminal with ", el("code", {}, "supermux run"), "."]);
  let most = ROWS_A_STEP;
  const more = button("quiet more-rows", "Show older sessions", () => {
    most += ROWS_A_STEP;
    changed();
  });
  function update() {
    showRows(byFamily([...store.sessions.values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))).slice(0, most));
    empty.hidden = store.sessions.size > 0 || !store.loaded || isStale();
    more.hidden = store.sessions.size <= most;
  }
  return { node: el("div", {}, pageHeading("Sessions"), rows, more, empty), update };
}
