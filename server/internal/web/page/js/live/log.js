// The recent past of the sessions on screen, folded from events into entries. All of it is bounded.

/** @import {Call, Envelope, PlanStep} from "../types.js" */
/** @import {Verdict} from "../text/format.js" */
import { capitalised, cut, describeProblem, describeSpec, verdict } from "../text/format.js";
import { failedWith, get, messageOf } from "./api.js";
import { changed, store } from "./store.js";

const MOST_EVENTS = 1000;
const MOST_ENTRIES = 150;
// In characters. Each can cost a node, and nodes are what makes a page slow.
const LONGEST_TEXT = 12_000;
const LONGEST_OUTPUT = 4000;
const LONGEST_LOG = 30_000;

/**
 * @typedef {object} Entry
 * @property {string} key
 * @property {number} version the seq of its latest event
 * @property {"prompt" | "message" | "reasoning" | "call" | "diff" | "plan" | "note"} kind
 * @property {string} text for a call, its output
 * @property {boolean} [clipped] the start of the text was dropped
 * @property {boolean} [nested] a subagent did it
 * @property {Verdict["tone"] | "warn"} [tone]
 * @property {string} [status] how a call stands
 * @property {string} [decision] who allowed or refused a call
 * @property {Call} [call]
 * @property {string} [path]
 * @property {PlanStep[]} [steps]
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
  const path = `history?session=${encodeURIComponent(id)}&limit=${MOST_EVENTS}`;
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
  if (envelope.seq <= log.seq) return;
  /** @type {Put} */
  const put = (kind, name, change) => {
    const key = `${kind}/${envelope.turnId}/${name}`;
    const entry = log.entries.get(key) ?? { key, kind, version: 0, text: "", nested: Boolean(envelope.subagentId) };
    const longest = kind === "call" ? LONGEST_OUTPUT : LONGEST_TEXT;
    log.size -= entry.text.length;
    Object.assign(entry, typeof change === "function" ? change(entry) : change, { version: envelope.seq });
    // Clipping with room to spare keeps it from happening at every delta.
    if (entry.text.length > longest) Object.assign(entry, { text: entry.text.slice(-0.75 * longest), clipped: true });
    log.size += entry.text.length;
    log.entries.set(key, entry);
  };
  if (envelope.seq > log.seq + 1) put("note", `gap${envelope.seq}`, { text: "Earlier events are not shown here." });
  log.seq = envelope.seq;
  foldWork(envelope, put);
  foldDecision(envelope, put);
  for (const oldest of log.entries.values()) {
    if (log.entries.size <= MOST_ENTRIES && log.size <= LONGEST_LOG) break;
    log.entries.delete(oldest.key);
    log.size -= oldest.text.length;
  }
}

/** @typedef {(kind: Entry["kind"], name: string | number, change: Partial<Entry> | ((entry: Entry) => Partial<Entry>)) => void} Put */

/**
 * @param {Envelope} envelope
 * @param {Put} put
 */
function foldWork({ event, seq }, put) {
  switch (event.kind) {
    case "turn-start":
    case "steer":
      if (event.prompt) put("prompt", seq, { text: cut(event.prompt, 2000) });
      return;
    case "assistant-delta":
    case "reasoning-delta":
      return put(event.kind === "reasoning-delta" ? "reasoning" : "message", event.messageId, ({ text }) => ({ text: text + event.text }));
    case "assistant-message":
    case "reasoning":
      return put(event.kind === "reasoning" ? "reasoning" : "message", event.messageId, { text: event.text });
    case "tool-call":
      return put("call", event.toolCall.callId, ({ text, call }) => ({
        call: { ...call, ...event.toolCall, input: undefined, diff: undefined },
        text: event.output || text,
        status: event.exitCode ? `exit ${event.exitCode}` : event.phase,
      }));
    case "command-output":
      return put("call", event.callId, ({ text }) => ({ text: text + event.text }));
    case "file-diff":
      return put("diff", seq, { path: event.path, text: cut(event.diff, LONGEST_TEXT - 100) });
    case "plan":
      return put("plan", "", { steps: event.steps ?? [] });
    case "subagent":
      return put("note", seq, { text: `Subagent ${event.phase}${event.title ? `: ${event.title}` : ""}` });
    case "warning":
    case "error":
      return put("note", seq, { text: describeProblem(event), tone: event.kind === "error" ? "bad" : "warn" });
    case "turn-complete":
      if (event.error) return put("note", seq, { text: `Turn ended: ${describeProblem(event.error)}`, tone: "bad" });
      return put("note", seq, { text: event.reason === "ok" ? "Turn finished" : capitalised(event.reason) });
    case "session-state":
      if (event.state === "closed" || event.state === "failed") put("note", seq, { text: `Session ${event.state}` });
  }
}

/**
 * @param {Envelope} envelope
 * @param {Put} put
 */
function foldDecision({ event, seq }, put) {
  /** @type {(call: Call, decision: string, tone: Entry["tone"]) => void} */
  const decide = (call, decision, tone) => put("call", call.callId, (entry) => ({ call: entry.call ?? call, decision, tone }));
  switch (event.kind) {
    case "permission-request":
      return decide(event.toolCall, "Waiting for an answer", "warn");
    case "permission-auto":
      if (event.decision === "allow") return decide(event.toolCall, `Allowed by ${event.by}`, "plain");
      return decide(event.toolCall, `Refused: ${event.reason}`, "bad");
    case "user-question":
      return put("note", seq, { text: `Asked: ${cut(event.questions.map(({ prompt }) => prompt).join(" "), 2000)}`, tone: "warn" });
    case "request-resolved": {
      const { text, tone } = verdict(event);
      return event.toolCall?.callId ? decide(event.toolCall, text, tone) : put("note", seq, { text, tone });
    }
    case "permissions-update": {
      const change = event.workspace ? `Workspace moved to ${event.workspace}` : `Permissions set to ${describeSpec(event.spec)}`;
      return put("note", seq, { text: event.by ? `${change} by ${event.by}` : change });
    }
  }
}
