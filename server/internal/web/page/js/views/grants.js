// Remembered answers, each of which can be revoked.

/** @import {Grant, View} from "../types.js" */
import { button, emptyNote, pageHeading } from "../lib/controls.js";
import { el, keyedList, show } from "../lib/dom.js";
import { notify } from "../lib/toast.js";
import { isAdmin } from "../live/access.js";
import { messageOf, send } from "../live/api.js";
import { records } from "../live/records.js";
import { changed, store } from "../live/store.js";
import { cut, date, shortPath } from "../text/format.js";
import { exact } from "../text/visible.js";

/** @returns {View} */
export function grantsView() {
  /** @type {ReturnType<typeof records<Grant>>} */
  const grants = records("grants");
  const heading = pageHeading("Grants", el("p", "hint", "What Always has remembered"));

  /** @param {Grant} grant */
  async function revoke({ id, rule }) {
    try {
      await send("DELETE", `grants/${encodeURIComponent(id)}`);
      grants.items = grants.items?.filter((grant) => grant.id !== id);
      heading.querySelector("h1")?.focus({ preventScroll: true });
      notify(`Revoked ${cut(rule, 80)}`);
    } catch (error) {
      notify(messageOf(error), "warning");
    }
    store.decisions++;
    changed();
  }

  /** @param {Grant} grant */
  function row(grant) {
    const where = grant.scope === "run" ? `run ${grant.run || grant.sessionId}` : shortPath(grant.project ?? "");
    const node = el("li", {},
      el("span", grant.decision === "allow" ? "tag decision good" : "tag decision bad", grant.decision),
      el("div", "grow", el("p", "code", exact(grant.rule)), el("p", { class: "hint", title: grant.project }, `${where} · ${grant.by} · ${date(grant.createdAt)}`)),
      isAdmin() && button("small revoke guarded", ["Revoke", el("span", "unseen", ` ${cut(grant.rule, 80)}`)], () => revoke(grant)));
    return { node };
  }

  const rows = el("ul", "rows panel");
  const showRows = keyedList(rows, (/** @type {Grant} */ grant) => grant.id, row);
  const problem = el("p", { class: "problem", role: "alert" });
  const empty = emptyNote("Nothing is remembered", "Choose Always on a card, and its rule is listed here.");
  function update() {
    grants.freshen();
    showRows(grants.items ?? []);
    show(problem, grants.problem);
    empty.hidden = grants.items?.length !== 0 || grants.problem !== "";
  }
  return { node: el("div", {}, heading, problem, rows, empty), update };
}
