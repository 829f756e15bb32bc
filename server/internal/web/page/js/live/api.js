// Calls to the server. The sign-in cookie goes with each by itself, and is of no use without its key.

/** @import {Problem} from "../types.js" */

const COOKIE_KEY = "Supermux-Cookie-Key";
const PATIENCE_MS = 150_000;
const READ_PATIENCE_MS = 30_000;
// The Date header counts whole seconds, so a smaller difference says nothing about the clocks.
const CLOCK_NOISE_MS = 2500;

let clockOffset = 0;
let answeredAt = 0;

/** @param {number} time by `performance.now` */
export const answeredSince = (time) => answeredAt > time;

/** The time by the server's clock, which is the one that requests expire by. */
export const now = () => Date.now() + clockOffset;

export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 * @returns {error is ApiError}
 */
export const failedWith = (error, code) => error instanceof ApiError && error.problem.code === code;

/**
 * Whether the same call could succeed later, unlike one that was refused.
 * @param {unknown} error
 */
export const mayPass = (error) => ["unreachable", "hub_unavailable", "internal"].some((code) => failedWith(error, code));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Parses JSON. Where the browser can, a number too long for JavaScript keeps its digits:
 * it may be the id of a channel in a call that awaits approval.
 * @template T
 * @param {string} text
 * @returns {T}
 */
export function parse(text) {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(name: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source) || value;
  return JSON.parse(text, keepDigits);
}

/** Other ports of this host are sent the cookie too, but cannot read this page's storage. */
function cookieKey() {
  if (!localStorage.getItem(COOKIE_KEY)) localStorage.setItem(COOKIE_KEY, newKey());
  return localStorage.getItem(COOKIE_KEY) ?? "";
}

/** @returns {never} */
function unreachable() {
  throw new ApiError({ code: "unreachable", message: "The server or its hub did not answer. Check that supermux serve is running, then try again." });
}

/**
 * Gives a response that succeeded, or throws an ApiError.
 * @param {string} path below /v1/
 * @param {RequestInit} options
 */
export async function request(path, options) {
  const headers = { ...options.headers, [COOKIE_KEY]: cookieKey() };
  const response = await fetch(`v1/${path}`, { cache: "no-store", ...options, headers }).catch(unreachable);
  const offset = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  clockOffset = Math.abs(offset) > CLOCK_NOISE_MS ? offset : 0;
  if (response.ok) {
    answeredAt = performance.now();
    return response;
  }
  const problem = await response.json().catch(() => undefined);
  throw new ApiError(problem?.code ? problem : { code: "internal", message: `The server answered with status ${response.status}.` });
}

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  const timeout = AbortSignal.timeout(READ_PATIENCE_MS);
  const response = await request(path, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
  return parse(await response.text().catch(unreachable));
}

/**
 * @template T
 * @param {"POST" | "PUT" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @param {string} [idempotencyKey]
 * @returns {Promise<T>}
 */
export async function send(method, path, body, idempotencyKey) {
  const headers = { "Content-Type": "application/json", ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }) };
  const response = await request(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) });
  return parse((await response.text().catch(unreachable)) || "null");
}

/** @param {string} id */
export const sessionPath = (id) => `sessions/${encodeURIComponent(id)}`;

/** 128 random bits. `randomUUID` would be missing on plain HTTP. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
