// Tells of requests that came or went since the last redraw, on whichever view is open.

/** @import {Request} from "../types.js" */
import { requestTitle } from "../cards/card.js";
import { announce, notify } from "../lib/toast.js";
import { closeNotifications } from "../live/push.js";
import { store } from "../live/store.js";
import { count, verdict } from "../text/format.js";

/** @type {Map<string, Request>} */
let known = new Map();
let endings = 0;

/** @param {Request} request */
function describeEnd({ sessionId, event }) {
  const ending = store.resolved.get(event.requestId);
  return `${sessionId}: ${ending ? verdict(ending.event).text : "No longer waiting"}`;
}

export function tellNews() {
  const came = [...store.requests.values()].filter(({ event }) => !known.has(event.requestId));
  const went = [...known.values()].filter(({ event }) => !store.requests.has(event.requestId));
  known = new Map(store.requests);
  if (went.length > 0) notify(went.length === 1 ? describeEnd(went[0]) : `${count(went.length, "request")} resolved`);
  if (went.length > 0 || store.resolved.size !== endings) closeNotifications((id) => store.resolved.has(id));
  endings = store.resolved.size;
  if (came.length > 0) announce(came.length === 1 ? `${came[0].sessionId} asks: ${requestTitle(came[0])}` : count(came.length, "new request"));
}
