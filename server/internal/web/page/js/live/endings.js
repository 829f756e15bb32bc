// Who answered what while the page was away.

/** @import {Answer, AuditEntry, Envelope, Request, Resolved} from "../types.js" */
import { get } from "./api.js";
import { changed, resolveRequest, store } from "./store.js";

// The cards matter more, and do not wait long for this.
const PATIENCE_MS = 2000;
const MOST_KEPT = 30;

let recalling = false;
let wanted = 0;

/**
 * How some requests ended, from the events that followed them.
 * @param {Request[]} requests oldest first
 * @param {number} [patience] in milliseconds
 * @returns {Promise<Envelope<Resolved>[]>}
 */
export async function endingsOf(requests, patience = PATIENCE_MS) {
  const firstSeqs = new Map(requests.toReversed().map(({ sessionId, seq }) => [sessionId, seq]));
  /** @type {Envelope<Resolved>[][]} */
  const lists = await Promise.all(Array.from(firstSeqs, ([id, seq]) =>
    get(`history?session=${encodeURIComponent(id)}&after=${seq}&kinds=request-resolved`, AbortSignal.timeout(patience)).catch(() => [])));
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

/**
 * Learns the latest answers from the audit. The cards do not wait for this.
 * @param {number} depth how many of the audit's entries to look through
 */
export async function recallEndings(depth) {
  wanted = Math.max(wanted, depth);
  if (recalling) return;
  recalling = true;
  while (wanted > 0) {
    const path = `audit?limit=${wanted}`;
    wanted = 0;
    remember(await get(path).catch(() => []));
  }
  recalling = false;
}

/** @param {AuditEntry[]} audit */
function remember(audit) {
  const fresh = audit.filter((entry) => entry.outcome || entry.revoked);
  const all = new Map([...store.recent, ...fresh].map((entry) => [auditKey(entry), entry]));
  store.recent = [...all.values()].sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)).slice(-MOST_KEPT);
  for (const entry of fresh) {
    const { sessionId, agent, seq, ts, requestId, outcome, by, toolCall } = entry;
    if (!requestId || !outcome) continue;
    // A refused answer tells only that someone else was first, and not what they chose.
    const known = store.resolved.get(requestId)?.event;
    if (known && (known.answer || known.outcome !== "answered")) continue;
    resolveRequest({ sessionId, agent, seq, ts, event: { kind: "request-resolved", requestId, outcome, by, toolCall, answer: answerOf(entry) } });
  }
  changed();
}

/** @param {AuditEntry} entry */
export const auditKey = ({ sessionId, seq, ts }) => `${sessionId}/${seq}/${ts}`;
