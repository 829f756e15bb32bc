// What this browser's token may do. The hub enforces it; the page only avoids offering the rest.

/** @import {Option, Request, Session} from "../types.js" */
import { store } from "./store.js";

export const isAdmin = () => store.me.role === "admin";

export const isApprover = () => isAdmin() || store.me.role === "approver";

/** @param {Session | undefined} session */
export const mayStop = (session) => isApprover() && (session?.state === "running" || session?.state === "waiting");

/** @param {Option} option */
export const mayChoose = (option) => isAdmin() || !option.kind.endsWith("_always");

/**
 * Why a request cannot be answered here, or "" if it can.
 * @param {Request} request
 */
export function obstacle({ sessionId, event }) {
  // The session says what holds now, and the request only what held when it was raised.
  const { owner, localOnly } = store.sessions.get(sessionId) ?? {};
  if (localOnly) return `Approvals are local only. Answer in a terminal on ${event.answerOn ?? "the hub's machine"}.`;
  if (!isApprover()) return "You are signed in as a viewer, who can watch but not answer.";
  if (owner && owner !== store.me.user) return `This session belongs to ${owner}, so only they can answer from a browser.`;
  return "";
}
