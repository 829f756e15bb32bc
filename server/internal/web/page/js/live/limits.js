// How much of its subscription a session's account has used, as its agent last said.

/** @import {Envelope, LimitWindow, Session} from "../types.js" */
import { get, now } from "./api.js";
import { changed } from "./store.js";

// A report further back than this many events is too old to be worth the search.
const RECENT_EVENTS = 2000;

/** @returns {(session: Session) => LimitWindow[]} the periods that are not over, fetched again as the session's state changes */
export function accountLimits() {
  let seen = "";
  /** @type {LimitWindow[]} */
  let windows = [];
  /** @param {Session} session */
  async function fetchLatest({ id, seq }) {
    /** @type {Envelope<{windows: LimitWindow[]}>[]} */
    const [report] = await get(`history?session=${encodeURIComponent(id)}&kinds=account-limits&limit=1&after=${Math.max(0, seq - RECENT_EVENTS)}`).catch(() => []);
    windows = report?.event.windows ?? windows;
    changed();
  }
  return (session) => {
    const version = `${session.state}/${session.turnId}`;
    if (seen !== version) fetchLatest(session);
    seen = version;
    return windows.filter(({ resetsAt }) => !resetsAt || Date.parse(resetsAt) > now());
  };
}
