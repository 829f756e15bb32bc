// The transcript of each session on screen: its latest part at first, and earlier parts on demand.
// The server says what each event does to a transcript, so this file knows no kinds of event.

/** @import {Edit, Envelope} from "../types.js" */
import { failedWith, get, messageOf } from "./api.js";
import { changed } from "./store.js";

const PAGE = 400;
const MOST_HELD = 2000;
const RETRY_MS = 1500;
// A log that is followed starts again from its latest page after this much, counted in characters.
const MOST_GROWTH = 4_000_000;
const EVENT_COST = 400;

/**
 * All the edits of one key, put together. Its version changes with each. Append says that its text
 * continues one that is not loaded or not finished, and nested that a subagent did it.
 * @typedef {Edit & {text: string, version: number, nested: boolean}} Entry
 */

/**
 * The events from `first` to `last` are folded into the entries.
 * @typedef {object} Log
 * @property {string} id the session's
 * @property {Map<string, Entry>} entries oldest first
 * @property {number} first
 * @property {number} last
 * @property {number} version changes whenever the entries do
 * @property {number} growth since the latest page was loaded
 * @property {boolean} loading
 * @property {boolean} behind whether events after `last` have to be fetched
 * @property {boolean} expired whether the events before `first` are past retention
 * @property {Envelope[]} held live events that came while the log was behind
 * @property {string} problem why the last request failed
 * @property {number} readers
 */

/** @type {Map<string, Log>} */
const logs = new Map();

/** @param {string} id */
export function openLog(id) {
  /** @type {Log} */
  const log = logs.get(id) ?? {
    id, entries: new Map(), first: 0, last: 0, version: 0, growth: 0, loading: false, behind: true, expired: false, held: [], problem: "", readers: 0,
  };
  logs.set(id, log);
  if (log.readers++ === 0) catchUp(log);
  return log;
}

/** @param {Log} log */
export function closeLog(log) {
  if (--log.readers === 0) logs.delete(log.id);
}

export const catchUpLogs = () => logs.forEach((log) => catchUp(log));

/** @param {Envelope} envelope */
export function logEvent(envelope) {
  const log = logs.get(envelope.sessionId);
  if (!log) return;
  if (!log.behind && envelope.seq > log.last + 1) catchUp(log);
  if (!log.behind) append(log, envelope);
  else if (log.held.push(envelope) > MOST_HELD) log.held.splice(0, MOST_HELD / 2);
  changed();
}

/** @param {Log} log */
export const hasEarlier = (log) => log.first > 1 && !log.expired;

/** @param {Log} log */
export function loadEarlier(log) {
  if (!hasEarlier(log)) return;
  load(log, async () => {
    const events = await history(log, `before=${log.first}`);
    const later = log.entries;
    log.entries = new Map();
    for (const envelope of events) fold(log, envelope);
    for (const entry of later.values()) put(log, entry);
    log.expired = events.length === 0;
    log.first = events[0]?.seq ?? log.first;
  });
}

/**
 * Frees the memory of a log that has grown long. Only a reader who is at its end may ask.
 * @param {Log} log
 */
export function shorten(log) {
  if (log.growth > MOST_GROWTH && !log.loading) catchUp(log, 0);
}

/**
 * @param {Log} log
 * @param {string} place
 * @returns {Promise<Envelope[]>} the last page of the events in that place
 */
const history = ({ id }, place) => get(`history?transcript=true&session=${encodeURIComponent(id)}&limit=${PAGE}&${place}`);

/**
 * Fetches the log's latest events. If they do not join on, they take the place of all that it had.
 * @param {Log} log
 * @param {number} [after] 0 starts again
 */
function catchUp(log, after) {
  log.behind = true;
  load(log, async () => {
    let from = after ?? log.last;
    const events = await history(log, `after=${from}`).catch((error) => {
      // Either retention has passed that point, or this is a new session with the old one's id.
      if (!failedWith(error, "cursor_expired") && !failedWith(error, "invalid_input")) throw error;
      from = 0;
      return history(log, "after=0");
    });
    const start = events[0]?.seq ?? from + 1;
    const joinsOn = from > 0 && start === from + 1;
    if (!joinsOn) Object.assign(log, { entries: new Map(), first: start, last: start - 1, expired: false });
    for (const envelope of events) append(log, envelope);
    if (!joinsOn) log.growth = 0;
    while (log.held.length > 0 && log.held[0].seq <= log.last + 1) append(log, /** @type {Envelope} */ (log.held.shift()));
    log.behind = log.held.length > 0 && events.length > 0;
    log.held = [];
  });
}

/**
 * Runs one request at a time. What fails is asked for again: the latest events here, and earlier ones by the view.
 * @param {Log} log
 * @param {() => Promise<void>} fetchAndFold
 */
async function load(log, fetchAndFold) {
  if (log.loading) return;
  log.loading = true;
  log.problem = await fetchAndFold().then(() => "", messageOf);
  log.version++;
  changed();
  if (log.problem) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  log.loading = false;
  if (log.behind && log.readers > 0) catchUp(log);
  changed();
}

/**
 * @param {Log} log
 * @param {Envelope} envelope
 */
function append(log, envelope) {
  if (envelope.seq <= log.last) return;
  log.last = envelope.seq;
  log.growth += EVENT_COST + (envelope.transcript?.text?.length ?? 0);
  fold(log, envelope);
}

/**
 * @param {Log} log
 * @param {Envelope} envelope
 */
function fold(log, { transcript, subagentId }) {
  if (transcript) put(log, { ...transcript, text: transcript.text ?? "", nested: Boolean(subagentId), version: 0 });
}

/**
 * Adds an entry, or joins it to the earlier part of the same one.
 * @param {Log} log
 * @param {Entry} later
 */
function put(log, later) {
  const earlier = log.entries.get(later.key);
  if (!earlier) {
    log.entries.set(later.key, later.version ? later : { ...later, version: ++log.version });
    return;
  }
  const replaces = !later.append && later.text !== "";
  const text = replaces ? later.text : earlier.text + later.text;
  const append = !replaces && Boolean(earlier.append || later.append);
  // Only a report of the call's progress knows more of it than the entry does. A piece of output knows only its id.
  const named = earlier.call?.category ? earlier.call : later.call;
  const call = later.phase && later.call ? { ...named, ...later.call } : named;
  log.entries.set(later.key, { ...earlier, ...later, call, text, append, nested: earlier.nested, version: ++log.version });
}
