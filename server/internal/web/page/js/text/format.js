// Puts the server's values into words.

/** @import {Budget, Call, LimitWindow, Problem, Resolved, Session, Spec, Usage} from "../types.js" */
/** @import {IconName} from "../lib/icons.js" */

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} ms */
export function clock(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${String(seconds % 60).padStart(2, "0")}s`;
  return `${Math.floor(minutes / 60)}h ${String(minutes % 60).padStart(2, "0")}m`;
}

/** @param {number} ms */
export function ago(ms) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** @param {string} time */
export const date = (time) => DATE.format(new Date(time));

/** @param {number} amount */
const dollars = (amount) => `$${amount.toFixed(amount < 1 ? 3 : 2)}`;

/** @param {Usage} usage */
export function spent({ inputTokens, outputTokens, costUsd, estimated }) {
  if (costUsd) return estimated ? `~${dollars(costUsd)} (estimated)` : dollars(costUsd);
  return count(inputTokens + outputTokens, "token");
}

/** @param {Budget} [budget] */
export function describeBudget({ time, tokens, costUsd } = {}) {
  return [costUsd && dollars(costUsd), tokens && count(tokens, "token"), time].filter(Boolean).join(" · ");
}

/**
 * Keeps the first characters of a text, and says how many more there were.
 * @param {string} text
 * @param {number} most
 */
export function cut(text, most) {
  if (text.length <= most) return text;
  const kept = Array.from(text.slice(0, 2 * most)).slice(0, most).join("");
  const rest = text.slice(kept.length).replace(/[\udc00-\udfff]/g, "").length;
  return rest ? `${kept}… (${count(rest, "character")} cut)` : text;
}

/**
 * The last two names of a long path.
 * @param {string} path
 */
export function shortPath(path) {
  const names = path.split("/").filter(Boolean);
  return names.length > 2 ? `…/${names.slice(-2).join("/")}` : path;
}

/**
 * @param {string} path
 * @param {string | undefined} folder
 */
export const relativeTo = (path, folder) => (folder && path.startsWith(`${folder}/`) && !path.includes("..") ? path.slice(folder.length + 1) : path);

/** The tool of a write or a connection that a sandbox holds. */
export const SANDBOX = "sandbox";

/**
 * @param {Call} call
 * @param {string} [folder] the session's, to shorten paths by
 */
export function describeCall(call, folder) {
  // Without the mark it would read as one more call by the agent.
  if (call.tool === SANDBOX && call.title) return `Sandbox: ${call.title}`;
  if (call.command) return call.command;
  const target = call.paths?.map((path) => relativeTo(path, folder)).join(", ") || call.host;
  if (target && call.category !== "mcp") return `${call.category} ${target}`;
  return call.title || call.tool || call.category;
}

/**
 * @param {Problem} problem
 * @param {number} most characters
 */
export function describeProblem({ code, message, attempt, retryAt }, most) {
  return [cut(message || code, most), attempt && `(attempt ${attempt})`, retryAt && `(until ${date(retryAt)})`].filter(Boolean).join(" ");
}

/**
 * To the hub a session is idle also after a failed turn, and while its subagents go on.
 * @param {Session} session
 */
export function stateOf({ state, error, workingOn }) {
  if (state !== "idle") return state;
  return workingOn ? "running" : error ? "failed" : state;
}

const NOTABLE_SILENCE_MS = 30_000;

/**
 * @param {Session} session
 * @param {number} now
 */
export function activityOf({ activity, workingOn, silentSince }, now) {
  const silence = silentSince ? now - Date.parse(silentSince) : 0;
  if (silence >= NOTABLE_SILENCE_MS) return `Silent for ${clock(silence)}`;
  return activity ?? (workingOn ? "Working in the background" : "");
}

/** @param {LimitWindow} window */
export const describeLimit = ({ name, usedPercent, resetsAt }) => `${Math.round(usedPercent)}% of ${name}${resetsAt ? `, resets ${date(resetsAt)}` : ""}`;

/** @param {Spec | null} spec */
export function describeSpec(spec) {
  if (!spec) return "the agent's default";
  const native = [spec.permissionMode, spec.approvalPolicy, spec.sandbox, spec.policy, spec.mode];
  return spec.level ?? `${spec.kind}: ${native.filter(Boolean).join(", ") || "default"}`;
}

/** @typedef {{word: string, text: string, tone: "good" | "bad" | "plain", icon: IconName}} Verdict */

/**
 * How a request ended, and who ended it.
 * @param {Resolved} resolved
 * @returns {Verdict}
 */
export function verdict({ outcome, answer, by }) {
  /** @type {(word: string, tone: Verdict["tone"], icon: IconName) => Verdict} */
  const of = (word, tone, icon) => ({ word, text: capitalised(by ? `${word} by ${by}` : word), tone, icon });
  if (outcome === "expired") return { word: "expired", text: "Expired with no answer", tone: "plain", icon: "clock" };
  if (outcome === "cancelled") return of("cancelled", "plain", "dash");
  if (!answer) return of("answered", "plain", "dash"); // which way is not known
  if (answer.decline) return of("declined", "plain", "dash");
  if (answer.kind?.startsWith("reject")) return of("denied", "bad", "cross");
  return of(answer.kind ? "allowed" : "answered", "good", "check");
}
