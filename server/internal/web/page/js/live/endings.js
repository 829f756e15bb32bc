// Who answered what while the page was away, from the audit.

/** @import {Answer, AuditEntry, Envelope, Resolved} from "../types.js" */
import { get } from "./api.js";

// The cards matter more, and do not wait long for this.
const PATIENCE_MS = 5000;

/**
 * @param {AuditEntry} entry
 * @returns {Answer}
 */
function answerOf({ decision, reason, what }) {
  if (!decision) return { decline: what.startsWith("declined question") };
  return decision === "allow" ? { kind: "allow_once" } : { kind: "reject_once", message: reason };
}

/** @returns {Promise<Envelope<Resolved>[]>} */
export async function latestEndings() {
  /** @type {AuditEntry[]} */
  const audit = await get("audit?limit=300", AbortSignal.timeout(PATIENCE_MS)).catch(() => []);
  return audit.flatMap((entry) => {
    const { sessionId, agent, seq, ts, requestId, outcome, by, toolCall } = entry;
    if (!requestId || !outcome) return [];
    return { sessionId, agent, seq, ts, event: { kind: "request-resolved", requestId, outcome, by, toolCall, answer: answerOf(entry) } };
  });
}
