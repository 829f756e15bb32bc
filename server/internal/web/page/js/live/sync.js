// Keeps the store true. Every connection takes a cursor, then the lists, then follows from the
// cursor, so nothing falls between the lists and the stream, however long the page was away.

/** @import {Envelope, Me, Request, Session, StatusLine} from "../types.js" */
import { answeredSince, failedWith, get, messageOf } from "./api.js";
import { endingsOf, recallEndings } from "./endings.js";
import { catchUpLogs, logEvent } from "./log.js";
import { addRequest, changed, resolveRequest, setSessions, store } from "./store.js";
import { follow } from "./stream.js";

const RETRY_MS = [250, 1000, 2000, 4000, 8000];
const TICK_MS = 1000;
const QUIET_POLL_MS = 10_000;
const ASLEEP_MS = 10_000;
const REFRESH_GAP_MS = 200;
const PULSE_PATIENCE_MS = 2500;
const SIGN_IN_MS = 500;
// How many of the audit's entries are searched for answers, after an absence and otherwise.
const DEEP_RECALL = 300;
const SHALLOW_RECALL = 30;
const DECISIONS = ["request-resolved", "permission-auto", "permissions-update"];

let connection = new AbortController();
/** @type {"no" | "status" | "sessions"} how much is out of date */
let stale = "no";
let refreshing = false;
let listedAt = 0;
let checking = false;
/** The cursor up to which no answer was missed. */
let heardUpTo = "";
// A browser opens six connections to a server at most, so tabs in the background poll
// once another tab has the user's attention.
let polling = false;
const tabs = new BroadcastChannel("supermux");

/**
 * @param {number} ms
 * @param {AbortSignal} [signal] ends the wait early
 * @returns {Promise<void>}
 */
function wait(ms, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", () => resolve());
  });
}

/** @returns {Promise<Me>} */
export const whoAmI = () => get("me", AbortSignal.timeout(PULSE_PATIENCE_MS));

/** Starts over with a fresh connection. */
export const reconnect = () => connection.abort();

/**
 * Fetches the status lines again soon. Calls that come together cost one request.
 * @param {"status" | "sessions"} [what] "sessions" also lists those that no line covers
 */
export async function refresh(what = "status") {
  if (stale !== "sessions") stale = what;
  if (refreshing) return;
  refreshing = true;
  while (stale !== "no") {
    const whole = stale === "sessions";
    stale = "no";
    const { signal } = connection;
    await loadStatus(whole, signal).then(() => findMissingRequests(signal)).catch(() => {}); // the stream reports a lost server
    await wait(REFRESH_GAP_MS);
  }
  refreshing = false;
}

/**
 * @param {boolean} whole
 * @param {AbortSignal} signal
 */
async function loadStatus(whole, signal) {
  if (whole) listedAt = Date.now();
  const earlier = [...store.requests];
  /** @type {Session[] | undefined} */
  const all = whole ? await get("sessions", signal) : undefined;
  /** @type {StatusLine[]} */
  const lines = await get("status", signal);
  if (all) setSessions(all);
  const covered = new Set(lines.flatMap((line) => line.sessions.map((session) => session.id)));
  if (!whole && store.lines.some((line) => line.sessions.some((session) => !covered.has(session.id)))) refresh("sessions");
  for (const line of lines) for (const session of line.sessions) store.sessions.set(session.id, session);
  // A removed session takes its events with it, perhaps before they arrive.
  for (const [id, { sessionId }] of earlier) if (whole && !store.sessions.has(sessionId)) store.requests.delete(id);
  store.lines = lines;
  changed();
}

/**
 * A cluster's lists leave out a hub while it is away, and no event tells of its requests when it is back.
 * @param {AbortSignal} signal
 */
async function findMissingRequests(signal) {
  if (store.lines.reduce((sum, line) => sum + line.waiting, 0) <= store.requests.size) return;
  /** @type {Request[]} */
  const requests = await get("requests", signal);
  requests.forEach(addRequest);
}

/** @param {Envelope} envelope */
function take(envelope) {
  const { event } = envelope;
  heardUpTo = envelope.cursor ?? "";
  if (event.kind === "permission-request" || event.kind === "user-question") addRequest({ ...envelope, event });
  if (event.kind === "request-resolved") resolveRequest({ ...envelope, event });
  if (event.kind === "request-resolved") recallEndings(SHALLOW_RECALL);
  if (DECISIONS.includes(event.kind)) store.decisions++;
  logEvent(envelope);
  if (!event.kind.endsWith("-delta") && event.kind !== "command-output") refresh();
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<string>} the cursor to follow from
 */
async function catchUp(signal) {
  /** @type {[Me, {cursor: string}]} */
  const [me, { cursor }] = await Promise.all([get("me", signal), get("cursor", signal)]);
  /** @type {Request[]} */
  const requests = await get("requests", signal);
  const pending = new Set(requests.map(({ event }) => event.requestId));
  const gone = [...store.requests.values()].filter(({ event }) => !pending.has(event.requestId));
  const [endings] = await Promise.all([endingsOf(gone), loadStatus(true, signal)]);
  signal.throwIfAborted();
  store.requests.clear();
  endings.filter(({ event }) => !store.resolved.has(event.requestId)).forEach(resolveRequest);
  requests.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)).forEach(addRequest);
  store.me = me;
  store.connection = "live";
  store.trouble = "";
  store.loaded = true;
  store.decisions++;
  catchUpLogs();
  if (!polling && heardUpTo !== cursor) {
    heardUpTo = cursor;
    recallEndings(DEEP_RECALL);
  }
  changed();
  return cursor;
}

/** A stream stays open while the hub is down, and tells of no new sign-in. Asking who we are shows both. */
async function checkPulse() {
  checking = true;
  const began = performance.now();
  try {
    store.me = await whoAmI();
    if (store.trouble && store.connection === "lost") reconnect();
    else if (store.trouble) refresh("sessions");
    store.trouble = "";
    get("problems", AbortSignal.timeout(PULSE_PATIENCE_MS)).then((problems) => (store.problems = problems), () => {}); // the next check asks again
  } catch (error) {
    if (failedWith(error, "unauthorized")) reconnect();
    else if (!answeredSince(began)) store.trouble = messageOf(error);
  }
  checking = false;
  changed();
}

/** Notices sleep, keeps the clocks moving, and looks for changes that have no event, such as a removed session. */
function startTicking() {
  let tickedAt = Date.now();
  let ticks = 0;
  return setInterval(() => {
    const slept = Date.now() - tickedAt > ASLEEP_MS;
    tickedAt = Date.now();
    if (document.hidden) return;
    if (!checking && ++ticks % 2 === 0) checkPulse();
    changed();
    if (slept) reconnect();
    if (slept || store.connection !== "live") return;
    if (tickedAt - listedAt > QUIET_POLL_MS) {
      refresh("sessions");
      recallEndings(SHALLOW_RECALL);
    } else if (store.requests.size > 0 || store.lines.some((line) => line.active > 0)) {
      refresh();
    }
  }, TICK_MS);
}

/** @param {AbortSignal} signal */
function watchSurroundings(signal) {
  const wake = () => {
    if (document.hidden) return;
    polling = false;
    tabs.postMessage("in front");
    reconnect();
  };
  const stepBack = () => {
    if (!document.hidden || polling) return;
    polling = true;
    reconnect();
  };
  document.addEventListener("visibilitychange", wake, { signal });
  addEventListener("online", reconnect, { signal });
  addEventListener("offline", reconnect, { signal });
  tabs.addEventListener("message", stepBack, { signal });
  tabs.postMessage("in front");
}

/** A sign-in in another tab revokes this tab's token a moment before the new cookie arrives. */
async function isSignedOut() {
  await wait(SIGN_IN_MS);
  return whoAmI().then(() => false, (error) => failedWith(error, "unauthorized"));
}

/** Runs until the server no longer accepts this browser's sign-in. */
export async function stayInSync() {
  const running = new AbortController();
  const ticker = startTicking();
  watchSurroundings(running.signal);
  for (let failures = 0; ; ) {
    const { signal } = (connection = new AbortController());
    const began = Date.now();
    try {
      const cursor = await catchUp(signal);
      await (polling ? wait(QUIET_POLL_MS, signal) : follow(cursor, signal, take));
      if (polling) continue;
    } catch (error) {
      if (failedWith(error, "unauthorized") && (await isSignedOut())) break;
      if (failedWith(error, "unauthorized")) continue;
    }
    if (signal.aborted) continue;
    if (Date.now() - began > QUIET_POLL_MS && store.connection === "live") failures = 0;
    store.connection = "lost";
    changed();
    await wait(RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)], signal);
  }
  clearInterval(ticker);
  running.abort();
}
