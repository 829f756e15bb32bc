// Reads server-sent events. EventSource would hide why a stream failed, and could not be paced.

/** @import {Envelope} from "../types.js" */
import { ApiError, parse, request } from "./api.js";

// The server pings every 15 seconds.
const SILENCE_MS = 40_000;
const WORK_MS = 12;

/**
 * Follows all sessions until the stream ends, falls silent or is aborted.
 * @param {string} cursor
 * @param {AbortSignal} signal
 * @param {(event: Envelope) => void} take
 */
export async function follow(cursor, signal, take) {
  const silence = new AbortController();
  let watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
  try {
    const response = await request(`events?transcript=true&cursor=${encodeURIComponent(cursor)}`, { signal: AbortSignal.any([signal, silence.signal]) });
    let name = "";
    let restedAt = performance.now();
    for await (const lines of linesOf(response)) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
      for (const line of lines) {
        signal.throwIfAborted();
        if (line === "") name = "";
        else if (line.startsWith("event:")) name = line.slice("event:".length).trim();
        else if (line.startsWith("data:") && name === "failure") throw new ApiError(parse(line.slice("data:".length)));
        else if (line.startsWith("data:") && name === "") take(parse(line.slice("data:".length)));
        if (performance.now() - restedAt < WORK_MS) continue;
        await rest();
        restedAt = performance.now();
      }
    }
  } finally {
    clearTimeout(watchdog);
    silence.abort();
  }
}

/** Lets taps and painting through. A timer would do too, but in a hidden tab it can take a minute. */
function rest() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = () => resolve(port1.close())));
}

/** @param {Response} response */
async function* linesOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines;
  }
}
