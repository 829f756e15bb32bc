// One pending request. Its node lasts until the request ends, so focus and typed text do too.

/** @import {Answer, Child, Request, Resolved, View} from "../types.js" */
import { attempts, avatar, sessionLink } from "../lib/controls.js";
import { el, newId, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { obstacle } from "../live/access.js";
import { failedWith, now, send } from "../live/api.js";
import { resolveRequest, store } from "../live/store.js";
import { reconnect } from "../live/sync.js";
import { clock, shortPath } from "../text/format.js";
import { stopButton } from "../views/stop.js";
import { callView, titleOf } from "./call.js";
import { choicesView } from "./choices.js";
import { questionForm, questionText } from "./question.js";

const URGENT_MS = 60_000;

/** @param {Request} request */
export function requestTitle({ event }) {
  if (event.kind === "permission-request") return titleOf(event);
  return event.questions.length > 1 ? "Answer some questions" : "Answer a question";
}

/**
 * @param {Request} request
 * @param {Answer} answer
 */
async function submit(request, answer) {
  const { requestId } = request.event;
  /** @param {Resolved} event */
  const ended = (event) => store.resolved.has(requestId) || resolveRequest({ ...request, ts: new Date(now()).toISOString(), event });
  try {
    ended(await send("POST", `requests/${encodeURIComponent(requestId)}/answer`, answer));
  } catch (error) {
    if (failedWith(error, "request_not_found") || failedWith(error, "unauthorized")) reconnect();
    if (!failedWith(error, "request_resolved")) throw error;
    ended({ kind: "request-resolved", requestId, outcome: error.problem.outcome ?? "answered", by: error.problem.by ?? "someone else" });
  }
}

/**
 * @param {Request} request
 * @param {string} why it cannot be answered here, or ""
 * @param {(answer: Answer) => void} answer
 * @returns {Child}
 */
function controls({ event }, why, answer) {
  const notice = why && el("p", "notice obstacle", icon("lock"), el("span", {}, why));
  if (event.kind === "permission-request") return notice || choicesView(event, answer);
  return notice ? [questionText(event), notice] : questionForm(event, answer);
}

/**
 * @param {Request} request
 * @returns {View}
 */
export function cardView(request) {
  const { event, sessionId, agent } = request;
  const folder = store.sessions.get(sessionId)?.dir;
  const asksPermission = event.kind === "permission-request";
  const isProtected = asksPermission && event.protected;
  const title = el("h2", { id: newId() }, requestTitle(request), " ", isProtected && el("span", "tag protected-tag", icon("shield"), "Protected"));
  const origin = el("p", { class: "origin", id: newId() }, sessionLink(sessionId), el("span", {}, agent),
    folder && el("span", { class: "folder", title: folder }, icon("folder"), el("span", {}, shortPath(folder))));
  const timeLeft = el("span", { class: "time-left", role: "timer" });
  const stop = stopButton(sessionId);
  const actions = el("div", asksPermission ? "actions guarded" : "actions");
  const { problem, run } = attempts();
  const node = el("article",
    { class: isProtected ? "card protected" : "card", id: `request-${event.requestId}`, tabindex: -1, "aria-labelledby": `${title.id} ${origin.id}` },
    el("header", {}, avatar(sessionId), el("div", "card-title", title, origin), el("div", "card-side", timeLeft, stop.node)),
    asksPermission && el("div", "card-body", callView(event, folder)),
    actions,
    problem,
  );
  function update() {
    const why = obstacle(request);
    show(actions, [why, store.me.role], () => controls(request, why, (answer) => run(() => submit(request, answer))));
    stop.update();
    if (!event.expiresAt) return;
    const left = Date.parse(event.expiresAt) - now();
    timeLeft.classList.toggle("urgent", left < URGENT_MS);
    show(timeLeft, [clock(left)], () => [icon("clock"), `${clock(left)} left`]);
  }
  return { node, update };
}
