// The status line: one line a run, which opens onto its agents and their logs.

/** @import {Session, StatusLine} from "../types.js" */
import { avatar, button, sessionLink, stateBadge } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { changed, store } from "../live/store.js";
import { count, spent } from "../text/format.js";
import { logView } from "./log.js";
import { stopButton } from "./stop.js";

const MOST_DOTS = 12;
const MOST_ERRORS = 5;
const QUIET_RUNS = 4;
const AGENTS_A_STEP = 12;

/** @param {Session} first */
function agentView({ id, agent }) {
  const state = el("span");
  const detail = el("p", "agent-detail");
  const review = el("a", { class: "button small review", href: `#/sessions/${encodeURIComponent(id)}` });
  const stop = stopButton(id);
  const log = logView(id);
  const heading = el("div", "agent-title", el("p", "row", sessionLink(id), state), detail);
  const node = el("li", "agent", el("div", "agent-head", avatar(id), heading, review, stop.node), log.node);
  /** @param {Session} session */
  function update(session) {
    show(state, [session.state], () => stateBadge(session.state));
    show(detail, [agent, session.activity, spent(session.usage)].filter(Boolean).join(" · "));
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

function runView() {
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
  const details = el("details", { ontoggle: changed }, el("summary", {}, icon("chevron"), name, dots, text, waiting), agents, more);
  /** @param {StatusLine} line */
  function update(line) {
    const states = line.sessions.slice(0, MOST_DOTS).map(({ state }) => state);
    const hidden = line.errors.length - MOST_ERRORS;
    show(dots, states, () => states.map((state) => el("span", `dot ${state}`)));
    show(name, line.run);
    show(text, line.text, () => lineText(line));
    show(waiting, line.waiting > 0 ? `${line.waiting} waiting` : "");
    show(errors, line.errors, () => [
      line.errors.slice(0, MOST_ERRORS).map((error) => el("li", {}, icon("alert"), el("span", {}, error))),
      hidden > 0 && el("li", {}, `and ${count(hidden, "more error")}`),
    ]);
    showAgents(details.open ? line.sessions.slice(0, most) : []);
    more.hidden = line.sessions.length <= most;
  }
  return { node: el("div", "run", details, errors), update, dispose: () => showAgents([]) };
}

/** @param {StatusLine} line */
const keyOf = ({ sessions: [first] }) => first.run || first.id;

export function statusView() {
  const runs = el("div");
  const showRuns = keyedList(runs, keyOf, runView);
  let all = false;
  const more = button("quiet small more-rows", "", () => {
    all = !all;
    changed();
  });
  const node = el("section", { class: "status panel", "aria-label": "Status", hidden: true }, runs, more);
  /** @type {Set<string>} runs stay once they are shown, so that lines do not come and go with each request */
  let kept = new Set();
  function update() {
    const lines = store.lines.filter((line, i) => i < QUIET_RUNS || line.waiting > 0 || line.errors.length > 0 || kept.has(keyOf(line)));
    kept = new Set(lines.map(keyOf));
    showRuns(all ? store.lines : lines);
    show(more, all ? "Show fewer runs" : `Show ${count(store.lines.length - lines.length, "more run")}`);
    more.hidden = lines.length === store.lines.length;
    node.hidden = store.lines.length === 0;
  }
  return { node, update, dispose: () => showRuns([]) };
}
