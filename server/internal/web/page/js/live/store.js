// What the page knows. Views read it, and are redrawn a moment after it changes.

/** @import {AuditEntry, Envelope, Me, Problem, Request, Resolved, Session, StatusLine} from "../types.js" */
import { dropDrafts } from "../lib/drafts.js";

const REDRAW_MS = 50;
const REMEMBERED = 500;

export const store = {
  /** @type {Me} */
  me: { name: "", user: "", role: "viewer" },
  /** @type {"connecting" | "live" | "lost"} */
  connection: "connecting",
  /** Why the server or its hub did not answer the latest check, or "". */
  trouble: "",
  /** @type {Problem[]} what is wrong around a hub that does answer */
  problems: [],
  /** Whether the lists have arrived at least once. */
  loaded: false,
  /** @type {StatusLine[]} */
  lines: [],
  /** @type {Map<string, Session>} */
  sessions: new Map(),
  /** @type {Map<string, Request>} pending requests, oldest first */
  requests: new Map(),
  /** @type {Map<string, Envelope<Resolved>>} */
  resolved: new Map(),
  /** @type {AuditEntry[]} the latest answers and revocations, which the audit tells more of than events do */
  recent: [],
  /** Goes up whenever the grants or the audit may have changed. */
  decisions: 0,
};

/** Whether what the page shows may no longer be true. */
export const isStale = () => store.connection === "lost" || store.trouble !== "";

let redraw = () => {};
let scheduled = false;
let pause = REDRAW_MS;

/** @param {() => void} draw */
export function drawWith(draw) {
  redraw = draw;
}

/** Asks for a redraw. The longer the last one took, the longer this one waits, so a flood leaves time for input. */
export function changed() {
  if (scheduled) return;
  scheduled = true;
  setTimeout(() => {
    scheduled = false;
    const began = performance.now();
    redraw();
    pause = Math.min(2000, Math.max(REDRAW_MS, 4 * (performance.now() - began)));
  }, pause);
}

/** @param {Request} request */
export function addRequest(request) {
  const id = request.event.requestId;
  if (!store.resolved.has(id)) store.requests.set(id, request);
  changed();
}

/** @param {Envelope<Resolved>} ending */
export function resolveRequest(ending) {
  const id = ending.event.requestId;
  store.requests.delete(id);
  store.resolved.set(id, ending);
  dropDrafts(`card/${id}/`);
  for (const oldest of store.resolved.keys()) {
    if (store.resolved.size <= REMEMBERED) break;
    store.resolved.delete(oldest);
  }
  changed();
}

/** @param {Session[]} sessions */
export function setSessions(sessions) {
  store.sessions = new Map(sessions.map((session) => [session.id, session]));
}

/**
 * The folder that a session's paths are told from. An answer can move it.
 * @param {string} id
 */
export function workspaceOf(id) {
  const session = store.sessions.get(id);
  return session?.workspace ?? session?.dir;
}

/**
 * Puts each child straight after its parent, and keeps the order otherwise.
 * @param {Session[]} sessions
 * @returns {Session[]}
 */
export function byFamily(sessions) {
  const ids = new Set(sessions.map(({ id }) => id));
  /** @type {Map<string, Session[]>} by their parent's id, or "" */
  const children = new Map();
  for (const session of sessions) {
    const parent = session.parent && ids.has(session.parent) ? session.parent : "";
    if (!children.has(parent)) children.set(parent, []);
    children.get(parent)?.push(session);
  }
  /** @type {(parent: string) => Session[]} */
  const below = (parent) => (children.get(parent) ?? []).flatMap((session) => [session, ...below(session.id)]);
  return below("");
}
