// The status line: one line a run, which opens onto its agents and their logs.

/** @import {Session, StatusLine} from "../types.js" */
import { avatar, button, sessionLink, stateBadge } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { now } from "../live/api.js";
import { byFamily, changed, isStale, store } from "../live/store.js";
import { activityOf, count, spent, stateOf } from "../text/format.js";
import { logView } from "./log.js";
import { stopButton } from "./stop.js";

const MOST_DOTS = 12;
const MOST_ERRORS = 5;
const FEW_RUNS = 4;
const MOST_RUNS = 8;
const NARROW = matchMedia("(max-width: 44rem)");
const AGENTS_A_STEP = 12;

/** @param {Session} first */
function agentView({ id, parent }) {
  const state = el("span");
  const detail = el("p", "agent-detail");
  const review = el("a", { class: "button small review", href: `#/sessions/${encodeURIComponent(id)}` });
  const stop = stopButton(id);
  const log = logView(id);
  const heading = el("div", "agent-title", el("p", "row", sessionLink(id), state), detail);
  const node = el("li", "agent", el("div", "agent-head", avatar(id), heading, review, stop.node), log.node);
  /** @param {Session} session */
  function update(session) {
    show(state, [stateOf(session)], () => stateBadge(stateOf(session)));
    show(detail, [session.agent, parent && `for ${parent}`, activityOf(session, now()) || session.title, spent(session.usage)].filter(Boolean).join(" · "));
    show(review, [session.pending], () => ["Review", el("span", "unseen", ` ${count(session.pending, "request")} of ${id}`)]);
    state.hidden = session.pending > 0;
    review.hidden = session.pending === 0;
    stop.update();
    log.update();
  }
  return { node, update, dispose: log.dispose };
}

/**
 * Sets the phase apart, so that it alone is shortened where the line does not fit.
 * @param {StatusLine} line
 */
const lineText = ({ agents, phase, elapsed, spent }) => [`${agents} · `, el("span", "phase", phase), ` · ${elapsed} · ${spent}`];

/** @param {(open: boolean) => void} toggled */
function runView(toggled) {
  const dots = el("span", { class: "dots", "aria-hidden": "true" });
  const name = el("span", "run-name");
  const text = el("span", "run-text");
  const waiting = el("span", "tag warn run-waiting");
  const errors = el("ul", "run-errors");
  const agents = el("ul", "agents");
  const showAgents = keyedList(agents, (/** @type {Session} */ session) => session.id, agentView);
  let most = AGENTS_A_STEP;
  const more = button("quiet small more-rows", "Show more agents", () => {
    most += AGENTS_A_STEP;
    changed();
  });
  function ontoggle() {
    toggled(details.open);
    changed();
  }
  const details = el("details", { ontoggle }, el("summary", {}, icon("chevron"), name, dots, text, waiting), agents, more);
  /** @param {StatusLine} line */
  function update(line) {
    const states = line.sessions.slice(0, MOST_DOTS).map(stateOf);
    const hidden = line.errors.length - MOST_ERRORS;
    show(dots, states, () => states.map((state) => el("span", `dot ${state}`)));
    show(name, line.run);
    show(text, line.text, () => lineText(line));
    show(waiting, line.waiting > 0 ? `${line.waiting} waiting` : "");
    show(errors, line.errors, () => [
      line.errors.slice(0, MOST_ERRORS).map((error) => el("li", {}, icon("alert"), el("span", {}, error))),
      hidden > 0 && el("li", {}, `and ${count(hidden, "more error")}`),
    ]);
    showAgents(details.open ? byFamily(line.sessions).slice(0, most) : []);
    more.hidden = line.sessions.length <= most;
  }
  return { node: el("div", "run", details, errors), update, dispose: () => showAgents([]) };
}

/** @param {StatusLine} line */
const keyOf = ({ sessions: [first] }) => first.run || first.id;

/**
 * Runs that need a person come first, then those at work, then those that failed.
 * @param {StatusLine} line
 */
const rank = ({ waiting, active, errors }) => [waiting > 0, active > 0, errors.length > 0, true].indexOf(true);

/** @param {StatusLine[]} lines */
function totalText(lines) {
  /** @param {(line: StatusLine) => number} figure */
  const sum = (figure) => lines.reduce((total, line) => total + figure(line), 0);
  const waiting = sum((line) => line.waiting);
  const errors = sum((line) => line.errors.length);
  const agents = `${sum((line) => line.active)} of ${count(sum((line) => line.sessions.length), "agent")} active`;
  return [agents, waiting > 0 && `${waiting} waiting`, errors > 0 && count(errors, "error")].filter(Boolean).join(" · ");
}

/** @param {StatusLine[]} lines */
function room(lines) {
  // On a phone the first card has to be on the screen, so the total stands for the runs.
  if (store.requests.size > 0 && NARROW.matches) return lines.length === 1 ? 1 : 0;
  const notable = lines.filter(({ active, errors }) => active > 0 || errors.length > 0).length;
  return Math.max(FEW_RUNS, Math.min(notable, MOST_RUNS));
}

export function statusView() {
  const runs = el("div", "runs");
  /** @type {Set<string>} runs that were opened stay, wherever they come in the order */
  const opened = new Set();
  const showRuns = keyedList(runs, keyOf, (line) => runView((open) => (open ? opened.add(keyOf(line)) : opened.delete(keyOf(line)))));
  let all = false;
  const more = button("quiet small more-runs", "", () => {
    all = !all;
    changed();
  });
  const totals = el("span", "grow");
  const total = el("div", "total", totals, more);
  const stale = el("p", "stale-note", "As last seen, before the connection was lost");
  const node = el("section", { class: "status panel", "aria-label": "Status", hidden: true }, stale, total, runs);
  function update() {
    const ordered = store.lines.toSorted((a, b) => rank(a) - rank(b));
    const most = room(ordered);
    const lines = ordered.filter((line, i) => i < most || opened.has(keyOf(line)));
    showRuns(all ? ordered : lines);
    show(totals, totalText(ordered));
    show(more, all ? "Show fewer" : `Show all ${ordered.length} runs`);
    more.hidden = lines.length === ordered.length;
    total.hidden = ordered.length < 2;
    stale.hidden = !isStale();
    node.hidden = ordered.length === 0;
    node.classList.toggle("above-cards", store.requests.size > 0 && !all);
  }
  return { node, update, dispose: () => showRuns([]) };
}
