// One pending request. Its node lasts until the request ends, so focus and typed text do too.

/** @import {Answer, Child, Request, Resolved, View} from "../types.js" */
import { attempts, avatar, sessionLink } from "../lib/controls.js";
import { el, newId, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { notify } from "../lib/toast.js";
import { obstacle } from "../live/access.js";
import { failedWith, now, send } from "../live/api.js";
import { endingsOf } from "../live/endings.js";
import { isStale, resolveRequest, store, workspaceOf } from "../live/store.js";
import { reconnect } from "../live/sync.js";
import { clock, shortPath, verdict } from "../text/format.js";
import { stopButton } from "../views/stop.js";
import { callView, titleOf } from "./call.js";
import { choicesView } from "./choices.js";
import { questionForm, questionText } from "./question.js";

const URGENT_MS = 60_000;
const ENDING_PATIENCE_MS = 30_000;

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
    // The refusal says who was first, and only the session's events say what they chose.
    const { outcome = "answered", by = "someone else" } = error.problem;
    const found = (await endingsOf([request], ENDING_PATIENCE_MS)).find(({ event }) => event.requestId === requestId);
    const ending = found?.event ?? { kind: "request-resolved", requestId, outcome, by };
    notify(`Already ${verdict(ending).word}; your answer was not used`, "warning");
    ended(ending);
    reconnect(); // the stream has missed this, and so perhaps more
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
  const asksPermission = event.kind === "permission-request";
  const isProtected = asksPermission && event.protected;
  const stale = el("span", "tag warn stale", "May be out of date");
  const title = el("h2", { id: newId() }, requestTitle(request), " ", isProtected && el("span", "tag protected-tag", icon("shield"), "Protected"), stale);
  const parent = event.parent && el("span", "parent", "for ", sessionLink(event.parent.sessionId), ` (${event.parent.agent})`);
  const confined = store.sessions.get(sessionId)?.sandbox && el("span", "folder", icon("shield"), "Sandboxed");
  const place = el("span", "folder");
  const origin = el("p", { class: "origin", id: newId() }, sessionLink(sessionId), el("span", {}, agent), parent, place, confined);
  const body = el("div", { class: "card-body", hidden: !asksPermission });
  const timeLeft = el("span", { class: "time-left", role: "timer" });
  const stop = stopButton(sessionId);
  const actions = el("div", asksPermission ? "actions guarded" : "actions");
  const { problem, run } = attempts();
  const node = el("article",
    { class: isProtected ? "card protected" : "card", id: `request-${event.requestId}`, tabindex: -1, "aria-labelledby": `${title.id} ${origin.id}` },
    el("header", {}, avatar(sessionId), el("div", "card-title", title, origin), el("div", "card-side", timeLeft, stop.node)),
    body,
    actions,
    problem,
  );
  function update() {
    const folder = workspaceOf(sessionId) ?? "";
    show(place, [folder], () => [icon("folder"), el("span", { title: folder }, shortPath(folder))]);
    show(body, [folder], () => asksPermission && callView(event, store.sessions.get(sessionId)));
    stale.hidden = !isStale();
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
