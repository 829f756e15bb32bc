// What the page knows. Views read it, and are redrawn a moment after it changes.

/** @import {Envelope, Me, Request, Resolved, Session, StatusLine} from "../types.js" */

const REDRAW_MS = 50;
const REMEMBERED = 500;

export const store = {
  /** @type {Me} */
  me: { name: "", user: "", role: "viewer" },
  /** @type {"connecting" | "live" | "lost"} */
  connection: "connecting",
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
  /** Goes up whenever the grants or the audit may have changed. */
  decisions: 0,
};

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
