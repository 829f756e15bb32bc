// One session: its cards, its log and facts, and for an admin its message box and level. Or else its changes.

/** @import {LimitWindow, Session, View} from "../types.js" */
import { cardList } from "../cards/list.js";
import { changesView } from "../changes/view.js";
import { attempts, button, choose, emptyNote, form, pageHeading, sessionLink, stateBadge } from "../lib/controls.js";
import { el, show } from "../lib/dom.js";
import { notify } from "../lib/toast.js";
import { isAdmin } from "../live/access.js";
import { get, send, sessionPath } from "../live/api.js";
import { accountLimits } from "../live/limits.js";
import { isStale, store } from "../live/store.js";
import { refresh } from "../live/sync.js";
import { count, date, describeBudget, describeLimit, describeSpec, spent, stateOf } from "../text/format.js";
import { composerView } from "./composer.js";
import { levelField } from "./levels.js";
import { logView } from "./log.js";
import { stopButton } from "./stop.js";

/** @param {string} id */
async function closeSession(id) {
  /** @type {Session} */
  const { turnId, queued } = await get(sessionPath(id));
  const loss = `The agent is in the middle of a turn, which will end unfinished${queued > 0 ? `, with ${count(queued, "message")} still queued` : ""}.`;
  if (turnId && (await choose(`Close ${id}?`, el("p", {}, loss), ["danger", "Close session"])) < 0) return;
  await send("POST", `${sessionPath(id)}/close`);
  refresh("sessions");
}

/** @param {string} id */
function levelForm(id) {
  const level = levelField("The agent's own");
  level.own.disabled = true;
  const { problem, run } = attempts();
  async function submit() {
    const chosen = level.select.value;
    if (!chosen) throw new Error("Choose a level first.");
    const { readableRoots, askKinds, kind } = store.sessions.get(id)?.permissions ?? {};
    const kept = kind === "portable" && { readableRoots, askKinds: chosen === "auto" ? askKinds : undefined };
    /** @type {{applied: string}} */
    const { applied } = await send("PUT", `${sessionPath(id)}/permissions`, { kind: "portable", level: chosen, ...kept });
    notify(`${id}: level ${chosen} applies ${applied === "now" ? "now" : "from the next turn"}`);
  }
  const node = form("stack level", () => run(submit), level.node, problem, el("button", "button", "Change level"));
  /** @type {string | undefined} */
  let current;
  /** @param {Session} session */
  function update(session) {
    node.hidden = !isAdmin() || Boolean(session.localOnly);
    if (current !== (current = session.permissions?.level ?? "")) level.choose(current);
  }
  return { node, update };
}

/**
 * @param {Session} session
 * @param {LimitWindow[]} limits
 */
function factsOf(session, limits) {
  const ports = session.publish?.length ? `, publishing ${session.publish.join(", ")}` : "";
  const facts = {
    Agent: [session.agent, session.actualModel ?? session.model].filter(Boolean).join(" · "),
    Folder: session.dir,
    Workspace: session.workspace,
    Branch: session.worktree && `${session.worktree.branch}, of ${session.worktree.checkout}`,
    Run: session.run === session.id ? "" : session.run,
    Owner: session.owner,
    Level: describeSpec(session.permissions),
    Sandbox: session.sandbox ? `On${ports}` : "Off",
    Approvals: session.localOnly ? "Local only" : "",
    Used: spent(session.usage),
    Limits: limits.map(describeLimit).join("; "),
    Budget: describeBudget(session.budget),
    "Each turn": describeBudget(session.turnBudget),
    "Whole run": describeBudget(session.runBudget),
    Started: date(session.createdAt),
  };
  return Object.entries(facts).filter(([, value]) => value);
}

/**
 * @param {string} name
 * @param {string[]} ids
 */
const relatives = (name, ids) => ids.length > 0 && [el("dt", {}, name), el("dd", "row", ids.map(sessionLink))];

/** @param {string} id */
function conversationView(id) {
  const log = logView(id);
  const level = levelForm(id);
  const composer = composerView(id, log.follow);
  const facts = el("dl", "facts");
  const closing = attempts();
  const close = button("close-session guarded", "Close session", () => closing.run(() => closeSession(id)));
  const cards = cardList(id);
  const limitsOf = accountLimits();
  const node = el("div", "columns",
    el("div", {}, cards.node, el("div", "panel conversation", log.node, composer.node)),
    el("section", { class: "panel stack details", "aria-label": "Details" }, facts, level.node, close, closing.problem));
  /** @param {Session} session */
  function update(session) {
    const known = factsOf(session, limitsOf(session));
    const children = [...store.sessions.values()].filter(({ parent }) => parent === id).map((child) => child.id);
    show(facts, [...known.flat(), ...children], () => [
      known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
      relatives("Parent", session.parent ? [session.parent] : []),
      relatives("Children", children),
    ]);
    composer.update(session);
    close.hidden = !isAdmin() || session.state === "closed";
    level.update(session);
    cards.update();
    log.update();
  }
  return { node, update, dispose: log.dispose };
}

/**
 * @param {string} id
 * @param {"conversation" | "changes"} part
 * @returns {View}
 */
export function sessionView(id, part) {
  refresh("sessions");
  /** @type {{node: HTMLElement, update: (session: Session) => void, dispose?: () => void}} */
  const body = part === "changes" ? changesView(id) : conversationView(id);
  const stop = stopButton(id, "small");
  const state = el("span", "grow");
  const title = el("p", "session-title plain");
  const tabs = el("nav", { class: "tabs", "aria-label": "Session" },
    el("a", { href: `#/${sessionPath(id)}`, "aria-current": part === "conversation" && "page" }, "Conversation"),
    el("a", { href: `#/${sessionPath(id)}/changes`, "aria-current": part === "changes" && "page" }, "Changes"));
  const content = el("div", {}, title, tabs, body.node);
  const missing = emptyNote("There is no such session", "It may have been removed.");
  function update() {
    const session = store.sessions.get(id);
    content.hidden = !session;
    missing.hidden = Boolean(session) || !store.loaded || isStale();
    stop.update();
    show(state, [session && stateOf(session)], () => session && stateBadge(stateOf(session)));
    show(title, session?.title ?? "");
    if (session) body.update(session);
  }
  return { node: el("div", "session", pageHeading(id, state, stop.node), content, missing), update, dispose: body.dispose };
}
