// The recent part of the transcript of each session on screen. The server says what each event
// does to a transcript, so this file knows no kinds of event. All of it is bounded.

/** @import {Edit, Envelope} from "../types.js" */
import { cut } from "../text/format.js";
import { failedWith, get, messageOf } from "./api.js";
import { changed, store } from "./store.js";

const MOST_EVENTS = 1000;
const MOST_ENTRIES = 150;
// In characters. Each can cost a node, and nodes are what makes a page slow.
const LONGEST_TEXT = 12_000;
const LONGEST_PROMPT = 2000;
const LONGEST_OUTPUT = 4000;
const LONGEST_LOG = 30_000;

/**
 * All the edits of one key, put together. Its version is the seq of the latest. Clipped says that
 * the start of its text was dropped, and nested that a subagent did it.
 * @typedef {Edit & {text: string, version: number, clipped?: boolean, nested?: boolean}} Entry
 */

/** @typedef {{id: string, seq: number, entries: Map<string, Entry>, size: number, held?: Envelope[], readers: number, problem: string}} Log */

/** @type {Map<string, Log>} */
const logs = new Map();

/** @param {string} id */
export function openLog(id) {
  /** @type {Log} */
  const log = logs.get(id) ?? { id, seq: 0, entries: new Map(), size: 0, readers: 0, problem: "" };
  logs.set(id, log);
  if (log.readers++ === 0) load(log);
  return log;
}

/** @param {Log} log */
export function closeLog(log) {
  if (--log.readers === 0) logs.delete(log.id);
}

export const catchUpLogs = () => logs.forEach(load);

/** @param {Envelope} envelope */
export function logEvent(envelope) {
  const log = logs.get(envelope.sessionId);
  if (!log) return;
  if (!log.held) apply(log, envelope);
  else if (log.held.push(envelope) > 2 * MOST_EVENTS) log.held.splice(0, MOST_EVENTS);
  changed();
}

/**
 * @param {Log} log
 * @returns {Promise<Envelope[]>}
 */
async function history({ id, seq }) {
  const path = `history?transcript=true&session=${encodeURIComponent(id)}&limit=${MOST_EVENTS}`;
  try {
    return await get(`${path}&after=${Math.max(seq, (store.sessions.get(id)?.seq ?? 0) - MOST_EVENTS)}`);
  } catch (error) {
    if (failedWith(error, "cursor_expired")) return get(path);
    throw error;
  }
}

/**
 * Fetches what the log lacks. Live events are held back meanwhile, to keep the order.
 * @param {Log} log
 */
async function load(log) {
  if (log.held) return;
  const held = (log.held = /** @type {Envelope[]} */ ([]));
  try {
    for (const envelope of await history(log)) apply(log, envelope);
    log.problem = "";
  } catch (error) {
    log.problem = messageOf(error);
  }
  log.held = undefined;
  for (const envelope of held) apply(log, envelope);
  changed();
}

/**
 * @param {Log} log
 * @param {Envelope} envelope
 */
function apply(log, envelope) {
  const { seq, transcript } = envelope;
  if (seq <= log.seq) return;
  if (seq > log.seq + 1) put(log, envelope, { key: `gap/${seq}`, kind: "note", text: "Earlier events are not shown here." });
  log.seq = seq;
  if (transcript) put(log, envelope, transcript);
  for (const oldest of log.entries.values()) {
    if (log.entries.size <= MOST_ENTRIES && log.size <= LONGEST_LOG) break;
    log.entries.delete(oldest.key);
    log.size -= oldest.text.length;
  }
}

/**
 * @param {Log} log
 * @param {Envelope} envelope
 * @param {Edit} edit
 */
function put(log, { seq, subagentId }, edit) {
  const earlier = log.entries.get(edit.key);
  const before = earlier?.text ?? "";
  /** @type {Entry} */
  const entry = { nested: Boolean(subagentId), ...earlier, ...edit, version: seq, text: edit.text || before };
  if (edit.append) entry.text = before + (edit.text ?? "");
  // Only a report of the call's progress knows more of it than the entry does.
  if (edit.call && edit.phase) entry.call = { ...earlier?.call, ...edit.call };
  else entry.call = earlier?.call ?? (edit.append ? undefined : edit.call);
  bound(entry);
  log.size += entry.text.length - before.length;
  log.entries.set(edit.key, entry);
}

/**
 * Keeps the start of a prompt or a diff, and the end of a text that grows.
 * @param {Entry} entry
 */
function bound(entry) {
  if (entry.kind === "prompt") entry.text = cut(entry.text, LONGEST_PROMPT);
  if (entry.kind === "diff") entry.text = cut(entry.text, LONGEST_TEXT - 100);
  const longest = entry.kind === "call" ? LONGEST_OUTPUT : LONGEST_TEXT;
  // Clipping with room to spare keeps it from happening at every delta.
  if (entry.text.length > longest) Object.assign(entry, { text: entry.text.slice(-0.75 * longest), clipped: true });
}
