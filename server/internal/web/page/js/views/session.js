// One session: its cards, its log and facts, and for an admin its message box and level.

/** @import {Session, View} from "../types.js" */
import { cardList } from "../cards/list.js";
import { attempts, button, emptyNote, field, form, pageHeading, stateBadge } from "../lib/controls.js";
import { el, show } from "../lib/dom.js";
import { notify } from "../lib/toast.js";
import { isAdmin } from "../live/access.js";
import { newKey, send, sessionPath } from "../live/api.js";
import { store } from "../live/store.js";
import { refresh } from "../live/sync.js";
import { count, date, describeProblem, describeSpec, spent } from "../text/format.js";
import { levelField } from "./levels.js";
import { logView } from "./log.js";
import { stopButton } from "./stop.js";

/** @type {Map<string, string>} unsent messages, which outlast a visit to another view */
const drafts = new Map();

/** @param {string} id */
function composer(id) {
  const text = el("textarea", { name: "message", rows: 2, required: true });
  text.value = drafts.get(id) ?? "";
  const { problem, run } = attempts();
  let idempotencyKey = newKey();
  async function submit() {
    const sent = text.value;
    await send("POST", `${sessionPath(id)}/messages`, { text: sent, idempotencyKey });
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    edited();
  }
  function edited() {
    drafts.set(id, text.value);
    idempotencyKey = newKey();
  }
  const node = form("composer", () => run(submit), field("Message", text), el("button", "button primary", "Send"), problem);
  text.addEventListener("input", edited);
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) node.requestSubmit();
  });
  return node;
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

/** @param {Session} session */
function factsOf(session) {
  const facts = {
    Agent: [session.agent, session.model].filter(Boolean).join(" · "),
    Folder: session.dir,
    Workspace: session.workspace,
    Run: session.run === session.id ? "" : session.run,
    Owner: session.owner,
    Level: describeSpec(session.permissions),
    Approvals: session.localOnly ? "Local only" : "",
    Queued: session.queued > 0 ? count(session.queued, "message") : "",
    Used: spent(session.usage),
    Started: date(session.createdAt),
    Error: session.error && describeProblem(session.error),
  };
  return Object.entries(facts).filter(([, value]) => value);
}

/**
 * @param {string} id
 * @returns {View}
 */
export function sessionView(id) {
  refresh("sessions");
  const cards = cardList(id);
  const log = logView(id);
  const stop = stopButton(id, "small");
  const level = levelForm(id);
  const message = composer(id);
  const state = el("span", "grow");
  const facts = el("dl", "facts");
  const closing = attempts();
  const close = button("close-session guarded", "Close session", () => closing.run(() => send("POST", `${sessionPath(id)}/close`)));
  const missing = emptyNote("There is no such session", "It may have been removed.");
  const content = el("div", "columns",
    el("div", {}, cards.node, el("div", "panel conversation", log.node, message)),
    el("section", { class: "panel stack details", "aria-label": "Details" }, facts, level.node, close, closing.problem));
  function update() {
    const session = store.sessions.get(id);
    content.hidden = !session;
    missing.hidden = Boolean(session) || !store.loaded;
    stop.update();
    show(state, [session?.state], () => session && stateBadge(session.state));
    if (!session) return;
    const known = factsOf(session);
    show(facts, known.flat(), () => known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
    message.hidden = !isAdmin();
    close.hidden = !isAdmin() || session.state === "closed" || session.state === "failed";
    level.update(session);
    cards.update();
    log.update();
  }
  return { node: el("div", {}, pageHeading(id, state, stop.node), content, missing), update, dispose: log.dispose };
}
