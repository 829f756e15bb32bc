// Who answered what while the page was away.

/** @import {Answer, AuditEntry, Envelope, Request, Resolved} from "../types.js" */
import { get } from "./api.js";
import { resolveRequest, store } from "./store.js";

// The cards matter more, and do not wait long for this.
const PATIENCE_MS = 2000;

let recalling = new AbortController();

/**
 * How some requests ended, from the events that followed them.
 * @param {Request[]} requests oldest first
 * @returns {Promise<Envelope<Resolved>[]>}
 */
export async function endingsOf(requests) {
  const firstSeqs = new Map(requests.toReversed().map(({ sessionId, seq }) => [sessionId, seq]));
  /** @type {Envelope<Resolved>[][]} */
  const lists = await Promise.all(Array.from(firstSeqs, ([id, seq]) =>
    get(`history?session=${encodeURIComponent(id)}&after=${seq}&kinds=request-resolved`, AbortSignal.timeout(PATIENCE_MS)).catch(() => [])));
  return lists.flat();
}

/**
 * @param {AuditEntry} entry
 * @returns {Answer}
 */
function answerOf({ decision, reason, what }) {
  if (!decision) return { decline: what.startsWith("declined question") };
  return decision === "allow" ? { kind: "allow_once" } : { kind: "reject_once", message: reason };
}

/** Learns the latest answers from the audit. The cards do not wait for this. */
export async function recallEndings() {
  recalling.abort();
  recalling = new AbortController();
  /** @type {AuditEntry[]} */
  const audit = await get("audit?limit=300", recalling.signal).catch(() => []);
  for (const entry of audit) {
    const { sessionId, agent, seq, ts, requestId, outcome, by, toolCall } = entry;
    if (!requestId || !outcome || store.resolved.has(requestId)) continue;
    resolveRequest({ sessionId, agent, seq, ts, event: { kind: "request-resolved", requestId, outcome, by, toolCall, answer: answerOf(entry) } });
  }
}
